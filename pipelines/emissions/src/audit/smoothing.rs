//! The paper's layer smoothing: the mean of the layers' contours. Real parts change with height, so only
//! neighbouring layers that came out alike are averaged.

use glam::Vec2;

use super::Recovery;
use crate::numbers::{mean, running_sums};

const POINTS: usize = 1024;
/// Alike layers differ in length, and in shape over their size, by less than these shares.
const LENGTH_TOLERANCE: f32 = 0.08;
const SHAPE_TOLERANCE: f32 = 0.2;

struct Contour {
    /// The length printed by the end of each frame.
    lengths_mm: Vec<f32>,
    /// Evenly spaced along the printed length, from the start.
    points: Vec<Vec2>,
}

impl Contour {
    fn of(printed: &[Vec2]) -> Self {
        let lengths_mm = running_sums(printed.iter().map(|step| step.length()));
        let length_mm = lengths_mm[lengths_mm.len() - 1];
        let (mut frame, mut end) = (0, printed[0]);
        let point = |point: usize| {
            let at_mm = length_mm * point as f32 / POINTS as f32;
            while lengths_mm[frame] < at_mm && frame + 1 < printed.len() {
                frame += 1;
                end += printed[frame];
            }
            end - printed[frame].normalize_or_zero() * (lengths_mm[frame] - at_mm)
        };
        let points = (0..=POINTS).map(point).collect();
        Self { lengths_mm, points }
    }

    fn length_mm(&self) -> f32 {
        self.lengths_mm[self.lengths_mm.len() - 1]
    }

    fn is_like(&self, other: &Self) -> bool {
        let size_mm = mean(self.points.iter().map(|point| point.length()));
        let apart_mm = mean(self.points.iter().zip(&other.points).map(|(a, b)| a.distance(*b)));
        (self.length_mm() - other.length_mm()).abs() < LENGTH_TOLERANCE * self.length_mm()
            && apart_mm < SHAPE_TOLERANCE * size_mm
    }
}

/// What each frame prints after smoothing.
pub fn smooth(recovery: &Recovery) -> Vec<Vec2> {
    let mut printed: Vec<Vec2> = recovery.strides.iter().map(|stride| stride.printed()).collect();
    let layers: Vec<_> =
        recovery.layers.iter().map(|frames| (frames, Contour::of(&printed[frames.clone()]))).collect();
    for alike in layers.chunk_by(|a, b| a.1.is_like(&b.1)).filter(|alike| alike.len() > 1) {
        let average = |point: usize| {
            alike.iter().map(|(_, contour)| contour.points[point]).sum::<Vec2>() / alike.len() as f32
        };
        let points: Vec<Vec2> = (0..=POINTS).map(average).collect();
        for (frames, contour) in alike {
            let mut here = points[0];
            for (step, length_mm) in printed[(*frames).clone()].iter_mut().zip(&contour.lengths_mm) {
                let place = length_mm / contour.length_mm() * POINTS as f32;
                let before = (place as usize).min(POINTS - 1);
                let next = points[before].lerp(points[before + 1], place - before as f32);
                *step = next - std::mem::replace(&mut here, next);
            }
        }
    }
    printed
}

#[cfg(test)]
mod tests {
    use super::super::Stride;
    use super::*;

    /// Layers of 100 steps along X, whose 50th is as given.
    fn smoothed(middles: &[Vec2]) -> Vec<Vec2> {
        let stride = |frame: usize| Stride {
            moved: if frame % 100 == 50 { middles[frame / 100] } else { Vec2::X },
            is_printing: true,
        };
        smooth(&Recovery {
            strides: (0..100 * middles.len()).map(stride).collect(),
            layers: (0..middles.len()).map(|layer| 100 * layer..100 * (layer + 1)).collect(),
            answers: Vec::new(),
        })
    }

    #[test]
    fn an_outlier_is_shared_among_alike_layers() {
        let steps = smoothed(&[Vec2::X, Vec2::Y, Vec2::X, Vec2::X]);
        assert!(steps[150].distance(Vec2::new(0.75, 0.25)) < 0.03, "{}", steps[150]);
    }

    #[test]
    fn a_layer_of_another_shape_is_left_alone() {
        assert_eq!(smoothed(&[Vec2::X, 40.0 * Vec2::Y])[150], 40.0 * Vec2::Y);
    }
}

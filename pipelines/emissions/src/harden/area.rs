//! Where the nozzle is known to be able to go.

use std::array;
use std::f32::consts::TAU;
use std::sync::LazyLock;

use glam::{Vec2, Vec3};

const CORNERS: usize = 16;
const BED_MARGIN_MM: f32 = 10.0;

static HEADINGS: LazyLock<[Vec2; CORNERS]> =
    LazyLock::new(|| array::from_fn(|corner| Vec2::from_angle(TAU * (corner as f32 + 0.5) / CORNERS as f32)));

/// A convex polygon whose corners are all points that were added, so it fits any bed that they do, square or round.
#[derive(Clone, Debug, Default)]
pub struct Area {
    /// The farthest point along each of the headings.
    corners: Option<[Vec2; CORNERS]>,
}

impl Area {
    pub fn add(&mut self, point: Vec2) {
        for (corner, heading) in self.corners.get_or_insert([point; _]).iter_mut().zip(*HEADINGS) {
            if (point - *corner).dot(heading) > 0.0 {
                *corner = point;
            }
        }
    }

    /// Takes in up to `room_mm` on every side. It stays in the ellipse that fits the bed, because a bed can be round,
    /// and clips and cutters sit in the corners of one that is not.
    pub fn grow(&mut self, room_mm: f32, (low, high): (Vec2, Vec3)) {
        let centre = low.midpoint(high.truncate());
        let radii = (centre - low - BED_MARGIN_MM).max(Vec2::ZERO);
        for (corner, heading) in self.corners.into_iter().flatten().zip(*HEADINGS) {
            let mut points = [1.0, 0.6, 0.3].into_iter().map(|share| corner + heading * room_mm * share);
            if let Some(point) = points.find(|&point| ((point - centre) / radii).length() <= 1.0) {
                self.add(point);
            }
        }
    }

    pub fn contains(&self, point: Vec2) -> bool {
        /// Keeps a point inside when it is rounded, and out of an area that is only a line.
        const INSET_MM: f32 = 0.1;
        let Some(corners) = &self.corners else { return false };
        let edges = (0..CORNERS).map(|corner| (corners[corner], corners[(corner + 1) % CORNERS]));
        let insets = edges.filter_map(|(from, to)| Some((to - from).try_normalize()?.perp_dot(point - from)));
        insets.reduce(f32::min).is_some_and(|inset_mm| inset_mm >= INSET_MM)
    }
}

//! Measures how much of a toolpath a phone can recover.

mod advice;
mod beam;
mod expectations;
mod export;
mod picture;
mod recovery;
mod sequence;
mod simulated;
mod smoothing;
mod tracker;

use std::ops::Range;

use glam::Vec2;
use serde::Serialize;

pub use self::picture::Picture;
use self::recovery::{Recovery, Stride};
pub use self::simulated::{DEFAULT_DISTANCE_MM, simulated_audit};
use crate::alignment::Script;
use crate::model::Accuracy;
use crate::motion::{Dynamics, Sampled, Span, Timeline, Toolpath};
use crate::verify::Following;
use crate::{Error, Model, Observation, Source};

const LEAST_FOLLOWED: f64 = 0.5;
/// A recording may hold this much start and end code.
const OTHER_MOVES_S: f64 = 60.0;

/// Programs depend on these names: add fields, never rename or remove one.
#[derive(Clone, Debug, Serialize)]
pub struct Audit {
    pub source: Source,
    /// False if the simulated printer was too faint to learn, so that nothing was recovered.
    pub calibrated: bool,
    /// The Mean Tendency Error of sequence decoding.
    pub mte_percent: f32,
    /// After layer smoothing.
    pub smoothed_mte_percent: f32,
    /// By the paper's own reconstruction.
    pub frame_by_frame_mte_percent: f32,
    /// For an attacker who is told which moves lay filament.
    pub informed_mte_percent: f32,
    pub models: [Accuracy; 5],
    /// How much of the print was scored.
    pub scored_s: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sampled: Option<Sampled>,
    pub by_layer: Vec<LayerError>,
    /// Of the layer with the median error.
    #[serde(skip)]
    pub picture: Picture,
    #[serde(skip)]
    smoothed: Vec<Stride>,
    #[serde(skip)]
    layers: Vec<Range<usize>>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct LayerError {
    pub layer: u32,
    pub mte_percent: f32,
}

/// The paper's equation 15 over the mean true step, which makes it a percentage. From pairs of a true and a
/// recovered step. Recovering nothing scores 100.
fn mean_tendency_error(steps: impl Iterator<Item = (Vec2, Vec2)>) -> f32 {
    let blocks = |step: Vec2| f64::from(step.abs().element_sum());
    let (error, size) = steps.fold((0.0, 0.0), |(error, size), (truth, recovered)| {
        (error + blocks(recovered - truth), size + blocks(truth))
    });
    (100.0 * error / size.max(1e-6)) as f32
}

impl Audit {
    /// The file serves only to score the recovery, which is made without it.
    pub fn of_recording(toolpath: Toolpath, model: &Model, observation: &Observation) -> Result<Self, Error> {
        let timeline = Timeline::plan(toolpath, &Dynamics::default())?;
        let following = Following::new(
            model,
            &Script::new(&timeline, timeline.printing_s(), model.frame_s),
            observation,
        )?;
        let frames = following.stretches.iter().flat_map(|stretch| stretch.frames());
        let truth: Vec<_> =
            frames.map(|(frame, [start_s, end_s])| (frame, timeline.span(start_s, end_s))).collect();

        let (followed, running) = (truth.len() as f64, following.running(0..observation.frames()) as f64);
        let prints = truth.iter().any(|(_, span)| span.printed_mm > 0.0);
        if !prints || followed < LEAST_FOLLOWED * (running - OTHER_MOVES_S / model.frame_s) {
            return Err(Error::OtherPrint { followed_percent: 100.0 * followed / running });
        }
        Ok(Self::score(observation.source(), Recovery::of(model, observation), &truth, model.frame_s))
    }

    /// `truth` has the frames that count, in order.
    fn score(source: Source, recovery: Recovery, truth: &[(usize, Span)], frame_s: f64) -> Self {
        let error = |truth: &[(usize, Span)], recovered: &dyn Fn(usize, &Span) -> Vec2| {
            mean_tendency_error(truth.iter().map(|(frame, span)| (span.printed, recovered(*frame, span))))
        };
        let decoded = |frame: usize, _: &Span| recovery.strides[frame].printed();
        let informed = |frame: usize, span: &Span| {
            recovery.strides[frame].moved * span.printed_mm / (span.printed_mm + span.travel_mm).max(1e-6)
        };
        let by_svms = recovery.frame_by_frame();
        let smoothed = recovery.strides.iter().zip(smoothing::smooth(&recovery));
        let smoothed: Vec<Stride> = smoothed
            .map(|(&stride, moved)| if stride.is_printing { Stride { moved, ..stride } } else { stride })
            .collect();

        let layers = truth.chunk_by(|a, b| a.1.layer == b.1.layer);
        let layers = layers.filter(|frames| frames.iter().any(|(_, span)| span.printed != Vec2::ZERO));
        let mut layers: Vec<_> = layers
            .filter_map(|frames| {
                Some((LayerError { layer: frames[0].1.layer?, mte_percent: error(frames, &decoded) }, frames))
            })
            .collect();
        let by_layer = layers.iter().map(|&(layer, _)| layer).collect();
        layers.sort_by(|a, b| a.0.mte_percent.total_cmp(&b.0.mte_percent));
        let (layer, frames) =
            layers.get(layers.len() / 2).map_or((0, truth), |&(error, frames)| (error.layer, frames));
        let drawn: Vec<_> =
            frames.iter().map(|&(frame, span)| (span, recovery.strides[frame], smoothed[frame])).collect();
        let answered: Vec<_> = truth.iter().map(|&(frame, span)| (span, recovery.answers[frame])).collect();
        Self {
            source,
            calibrated: true,
            mte_percent: error(truth, &decoded),
            smoothed_mte_percent: error(truth, &|frame, _| smoothed[frame].printed()),
            frame_by_frame_mte_percent: error(truth, &|frame, _| by_svms[frame]),
            informed_mte_percent: error(truth, &informed),
            models: Accuracy::of_each(&answered),
            scored_s: (truth.len() as f64 * frame_s).round(),
            sampled: None,
            by_layer,
            picture: Picture::new(layer, source, &drawn),
            smoothed,
            layers: recovery.layers,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_counts_each_wrong_step_once() {
        let with_last =
            |last: Vec2| mean_tendency_error([(Vec2::X, Vec2::X); 9].into_iter().chain([(Vec2::X, last)]));
        assert_eq!([Vec2::X, Vec2::ZERO, Vec2::Y, Vec2::NEG_X].map(with_last), [0.0, 10.0, 20.0, 20.0]);
    }
}

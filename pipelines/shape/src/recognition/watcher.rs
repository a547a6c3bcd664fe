//! Early recognition: a CNN and a GRU over the frames of a print, with a moving average of their scores.

use layerguard_inference::Network;
use serde::Deserialize;

use super::{Class, Recognition, RecognitionError, Scores, floats, probabilities};
use crate::projection::Frame;

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    state_size: usize,
    /// The weight of the newest frame in the moving average.
    newest_weight: f32,
    stop_threshold: f32,
}

/// Follows one print. It keeps the GRU's state, so each frame costs the same.
#[derive(Clone)]
pub struct Watcher<'a> {
    network: &'a Network,
    settings: Settings,
    state: Vec<f32>,
    average: Scores,
}

impl<'a> Watcher<'a> {
    pub(super) fn new(network: &'a Network, settings: Settings) -> Self {
        // Starting undecided means that no single frame can stop a print.
        let average = [1.0 / Class::ALL.len() as f32; Class::ALL.len()];
        Self { network, settings, state: vec![0.0; settings.state_size], average }
    }

    /// `None` keeps the model's own.
    pub fn with_threshold(mut self, stop_threshold: Option<f32>) -> Self {
        self.settings.stop_threshold = stop_threshold.unwrap_or(self.settings.stop_threshold);
        self
    }

    /// The moving average after this frame. `weapon_like` means that the print should stop.
    /// A frame of an empty bed changes nothing.
    pub fn see(&mut self, frame: &Frame) -> Result<Recognition, RecognitionError> {
        if !frame.is_empty() {
            let scores = self.step(frame.pixels())?;
            for (average, score) in self.average.iter_mut().zip(scores) {
                *average += self.settings.newest_weight * (score - *average);
            }
        }
        Ok(Recognition::new(self.average, self.settings.stop_threshold))
    }

    pub(super) fn step(&mut self, pixels: &[u8]) -> Result<Scores, RecognitionError> {
        let inputs = [
            ("frames", &[1, 3, Frame::SIDE, Frame::SIDE][..], &floats(pixels)[..]),
            ("state", &[1, self.state.len()], &self.state),
        ];
        let [scores, state] = self.network.run(&inputs, ["scores", "next_state"])?;
        self.state = state;
        probabilities(scores)
    }
}

//! Early recognition: a CNN and a GRU over the frames of a print, with a moving average of their scores.

use layerguard_inference::Network;
use serde::Deserialize;

use super::{Class, Recognition, RecognitionError, Scores, floats, probabilities};

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    state_size: usize,
    /// The weight of the newest frame in the moving average.
    newest_weight: f32,
    stop_threshold: f32,
}

/// Follows one print through pictures of one kind. It keeps the GRU's state, so each costs the same.
#[derive(Clone)]
pub struct Watcher<'a, Picture> {
    network: &'a Network,
    settings: Settings,
    pixels: fn(&Picture) -> &[u8],
    state: Vec<f32>,
    average: Scores,
}

impl<'a, Picture> Watcher<'a, Picture> {
    pub(super) fn new(network: &'a Network, settings: Settings, pixels: fn(&Picture) -> &[u8]) -> Self {
        // Starting undecided means that no single frame can stop a print.
        let average = [1.0 / Class::ALL.len() as f32; Class::ALL.len()];
        Self { network, settings, pixels, state: vec![0.0; settings.state_size], average }
    }

    /// `None` keeps the model's own.
    pub fn with_threshold(mut self, stop_threshold: Option<f32>) -> Self {
        self.settings.stop_threshold = stop_threshold.unwrap_or(self.settings.stop_threshold);
        self
    }

    /// The moving average after this picture. `weapon_like` means that the print should stop.
    /// A picture of an empty bed changes nothing.
    pub fn see(&mut self, picture: &Picture) -> Result<Recognition, RecognitionError> {
        let pixels = (self.pixels)(picture);
        if pixels.iter().any(|&pixel| pixel > 0) {
            let scores = self.step(pixels)?;
            for (average, score) in self.average.iter_mut().zip(scores) {
                *average += self.settings.newest_weight * (score - *average);
            }
        }
        Ok(Recognition::new(self.average, self.settings.stop_threshold))
    }

    pub(super) fn step(&mut self, pixels: &[u8]) -> Result<Scores, RecognitionError> {
        let side = (pixels.len() / 3).isqrt();
        let inputs = [
            ("frames", &[1, 3, side, side][..], &floats(pixels)[..]),
            ("state", &[1, self.state.len()], &self.state),
        ];
        let [scores, state] = self.network.run(&inputs, ["scores", "next_state"])?;
        self.state = state;
        probabilities(scores)
    }
}

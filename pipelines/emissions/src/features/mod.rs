//! Describes each frame of a recording by the temporal, spectral and cepstral features of Song et al.

mod field;
mod mel;
mod smoothing;
mod sound;
mod spectrum;
mod statistics;
mod tones;

pub use field::{FIELD_FEATURE_NAMES, FIELD_FEATURES, FieldFrames};
use serde::{Deserialize, Serialize};
pub use sound::{
    LOUDNESS_STEP_S, MFCC, SOUND_FEATURE_NAMES, SOUND_FEATURES, SOUND_STATISTICS, SoundAnalyser, SoundFrames,
};
pub use tones::{SPECTRUM_BANDS, SPECTRUM_LOWEST_HZ, SPECTRUM_RATIO};

const SHORTEST_HOP_S: f64 = 0.001;

/// How a signal is cut up. Frame `i` starts at `i * hop_s`, and only whole frames are kept.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Framing {
    pub length_s: f64,
    pub hop_s: f64,
}

impl Framing {
    /// Frames that follow one another with no overlap.
    pub fn new(length_s: f64) -> Self {
        Self { length_s, hop_s: length_s }
    }

    fn samples(&self, rate_hz: f64) -> usize {
        ((self.length_s * rate_hz).round() as usize).max(2)
    }

    /// Each start is rounded on its own, so that frames never drift from the clock.
    fn first_sample(&self, frame: usize, rate_hz: f64) -> usize {
        (frame as f64 * self.hop_s.max(SHORTEST_HOP_S) * rate_hz).round() as usize
    }
}

impl Default for Framing {
    fn default() -> Self {
        Self::new(0.2)
    }
}

/// Power in decibels, with a floor that keeps digital silence finite.
fn decibels(power: f32) -> f32 {
    10.0 * power.max(1e-16).log10()
}

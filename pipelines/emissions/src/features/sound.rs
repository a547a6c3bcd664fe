//! The acoustic features, computed as the sound arrives.

use std::ops::Range;

use super::mel::{self, MelBank};
use super::smoothing::Smoother;
use super::spectrum::Spectrum;
use super::statistics::Statistics;
use super::tones::{SPECTRUM_BANDS, ToneBank};
use super::{Framing, decibels};

pub const SOUND_STATISTICS: Range<usize> = 0..11;
pub const MFCC: Range<usize> = SOUND_STATISTICS.end..SOUND_FEATURES;
pub const SOUND_FEATURES: usize = SOUND_STATISTICS.end + mel::COEFFICIENTS;
#[rustfmt::skip]
pub const SOUND_FEATURE_NAMES: [&str; SOUND_FEATURES] = [
    "mean", "median", "deviation", "variance", "interquartile_range", "zero_crossings_hz", "mean_crossings_hz",
    "skewness", "kurtosis", "energy_db", "entropy",
    "mfcc_0", "mfcc_1", "mfcc_2", "mfcc_3", "mfcc_4", "mfcc_5", "mfcc_6", "mfcc_7", "mfcc_8", "mfcc_9",
    "mfcc_10", "mfcc_11", "mfcc_12", "mfcc_13", "mfcc_14", "mfcc_15", "mfcc_16", "mfcc_17", "mfcc_18", "mfcc_19",
];
pub const LOUDNESS_STEP_S: f64 = 0.01;

/// Seven samples at 44.1 and 48 kHz, which takes away the hiss above the mel bands and leaves the motors.
const SMOOTHING_REACH_S: f64 = 65e-6;

#[derive(Clone, Debug, PartialEq)]
pub struct SoundFrames {
    pub framing: Framing,
    pub rate_hz: u32,
    pub duration_s: f64,
    pub rows: Vec<[f32; SOUND_FEATURES]>,
    /// Each frame's tones before smoothing, in half decibels, where 255 is a sine at full scale.
    pub spectrum: Vec<[u8; SPECTRUM_BANDS]>,
    /// One value for every [`LOUDNESS_STEP_S`], for alignment finer than a frame.
    pub loudness_db: Vec<f32>,
}

/// Turns mono samples into [`SoundFrames`], and keeps little more than one frame of them.
pub struct SoundAnalyser {
    smoother: Smoother,
    spectrum: Spectrum,
    mels: MelBank,
    tones: ToneBank,
    raw: Vec<f32>,
    smoothed: Vec<f32>,
    /// How many samples came before those in `raw` and `smoothed`.
    dropped: usize,
    frames: SoundFrames,
}

impl SoundAnalyser {
    pub fn new(rate_hz: u32, framing: Framing) -> Self {
        let rate = f64::from(rate_hz);
        let spectrum = Spectrum::new(framing.samples(rate), rate, mel::TOP_HZ);
        Self {
            smoother: Smoother::new(SMOOTHING_REACH_S, rate),
            mels: MelBank::new(&spectrum),
            tones: ToneBank::new(&spectrum),
            raw: Vec::new(),
            spectrum,
            smoothed: Vec::new(),
            dropped: 0,
            frames: SoundFrames {
                framing,
                rate_hz,
                duration_s: 0.0,
                rows: Vec::new(),
                spectrum: Vec::new(),
                loudness_db: Vec::new(),
            },
        }
    }

    /// Takes the next samples, of any number, with full scale at ±1.
    pub fn push(&mut self, samples: &[f32]) {
        for piece in samples.chunks(8192) {
            self.raw.extend_from_slice(piece);
            self.smoother.push(piece, &mut self.smoothed);
            self.catch_up();
        }
    }

    pub fn finish(mut self) -> SoundFrames {
        self.smoother.finish(&mut self.smoothed);
        self.catch_up();
        self.frames.duration_s = (self.dropped + self.smoothed.len()) as f64 / f64::from(self.frames.rate_hz);
        self.frames
    }

    fn catch_up(&mut self) {
        let needed_from = self.describe_frames().min(self.measure_loudness());
        self.raw.drain(..needed_from);
        self.smoothed.drain(..needed_from);
        self.dropped += needed_from;
    }

    /// Returns where in `smoothed` the first incomplete frame starts.
    fn describe_frames(&mut self) -> usize {
        let (framing, rate) = (self.frames.framing, f64::from(self.frames.rate_hz));
        loop {
            let start = framing.first_sample(self.frames.rows.len(), rate) - self.dropped;
            let Some(frame) = self.smoothed.get(start..start + framing.samples(rate)) else { return start };
            let statistics = Statistics::of(frame, rate);
            self.spectrum.analyse(frame, statistics.mean);
            let mut row = [0.0; SOUND_FEATURES];
            row[SOUND_STATISTICS].copy_from_slice(&[
                statistics.mean,
                statistics.median,
                statistics.variance.sqrt(),
                statistics.variance,
                statistics.interquartile_range,
                statistics.zero_crossings_hz,
                statistics.mean_crossings_hz,
                statistics.skewness,
                statistics.kurtosis,
                self.spectrum.energy_db(),
                self.spectrum.entropy(),
            ]);
            row[MFCC].copy_from_slice(&self.mels.cepstrum(&self.spectrum));
            self.frames.rows.push(row);
            self.spectrum.analyse(&self.raw[start..start + frame.len()], statistics.mean);
            self.frames.spectrum.push(self.tones.levels(&self.spectrum));
        }
    }

    /// Returns where in `smoothed` the first incomplete step starts.
    fn measure_loudness(&mut self) -> usize {
        let (steps, rate) = (Framing::new(LOUDNESS_STEP_S), f64::from(self.frames.rate_hz));
        loop {
            let done = self.frames.loudness_db.len();
            let [start, end] = [done, done + 1].map(|step| steps.first_sample(step, rate) - self.dropped);
            let Some(step) = self.smoothed.get(start..end) else { return start };
            let power = step.iter().map(|sample| sample * sample).sum::<f32>() / step.len() as f32;
            self.frames.loudness_db.push(decibels(power));
        }
    }
}

//! Mel bands on Slaney's scale, and their cepstrum.

use std::array;
use std::f32::consts::PI;

use super::decibels;
use super::spectrum::Spectrum;

const MEL_BANDS: usize = 64;
pub const COEFFICIENTS: usize = 20;
/// Every recording from 16 kHz up holds the same bands, so a model does not depend on the rate.
pub const TOP_HZ: f64 = 8000.0;

/// The scale is linear below this point, and logarithmic above it.
const KNEE_HZ: f64 = 1000.0;
const KNEE_MEL: f64 = 15.0;
const MELS_PER_LOG: f64 = 14.545_078_505_785_56;

pub struct MelBank {
    /// Each band's first bin, and its weights from there on.
    triangles: [(usize, Vec<f32>); MEL_BANDS],
    cosines: [[f32; MEL_BANDS]; COEFFICIENTS],
}

impl MelBank {
    pub fn new(spectrum: &Spectrum) -> Self {
        let top_mel = KNEE_MEL + (TOP_HZ / KNEE_HZ).ln() * MELS_PER_LOG;
        let corner = |index: usize| hertz(top_mel * index as f64 / (MEL_BANDS + 1) as f64);
        let bin_above = |hz: f64| ((hz / spectrum.bin_hz()).ceil() as usize).min(spectrum.power().len());
        let triangles = array::from_fn(|band| {
            let [low, peak, high] = [band, band + 1, band + 2].map(corner);
            let weight = |bin: usize| {
                let hz = bin as f64 * spectrum.bin_hz();
                (((hz - low) / (peak - low)).min((high - hz) / (high - peak)) * 2.0 / (high - low)) as f32
            };
            (bin_above(low), (bin_above(low)..bin_above(high)).map(weight).collect())
        });
        let cosines = array::from_fn(|order| {
            let scale = (if order == 0 { 1.0 } else { 2.0 } / MEL_BANDS as f32).sqrt();
            array::from_fn(|band| scale * (PI * order as f32 * (band as f32 + 0.5) / MEL_BANDS as f32).cos())
        });
        Self { triangles, cosines }
    }

    pub fn cepstrum(&self, spectrum: &Spectrum) -> [f32; COEFFICIENTS] {
        let bands_db = self
            .triangles
            .each_ref()
            .map(|(first, weights)| decibels(dot(weights, &spectrum.power()[*first..])));
        self.cosines.each_ref().map(|cosine| dot(cosine, &bands_db))
    }
}

fn hertz(mel: f64) -> f64 {
    if mel < KNEE_MEL { mel * KNEE_HZ / KNEE_MEL } else { KNEE_HZ * ((mel - KNEE_MEL) / MELS_PER_LOG).exp() }
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

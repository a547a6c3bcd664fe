//! A fine spectrum on a logarithmic scale, in which a motor's tones slide with its speed.

use std::array;
use std::ops::Range;

use super::decibels;
use super::spectrum::Spectrum;

pub const SPECTRUM_BANDS: usize = 320;
pub const SPECTRUM_LOWEST_HZ: f64 = 60.0;
/// From one band's centre to the next.
pub const SPECTRUM_RATIO: f64 = 1.015;

pub struct ToneBank {
    bins: [Range<usize>; SPECTRUM_BANDS],
    full_scale_power: f32,
}

impl ToneBank {
    pub fn new(spectrum: &Spectrum) -> Self {
        let bin = |band: f64| SPECTRUM_LOWEST_HZ * SPECTRUM_RATIO.powf(band) / spectrum.bin_hz();
        let count = spectrum.power().len();
        let bins = array::from_fn(|band| {
            let [low, high] = [-0.5, 0.5].map(|side| bin(band as f64 + side).ceil() as usize);
            let nearest = bin(band as f64).round() as usize;
            let (low, high) = if low < high { (low, high) } else { (nearest, nearest + 1) };
            low.min(count)..high.min(count)
        });
        Self { bins, full_scale_power: spectrum.full_scale_power() }
    }

    /// Each band's strongest bin in half decibels, where 255 is a sine at full scale.
    pub fn levels(&self, spectrum: &Spectrum) -> [u8; SPECTRUM_BANDS] {
        self.bins.each_ref().map(|bins| {
            let peak = spectrum.power()[bins.clone()].iter().copied().fold(0.0, f32::max);
            (255.0 + 2.0 * decibels(peak / self.full_scale_power)).round() as u8
        })
    }
}

//! A frame's power spectrum, and the two features that sum it up.

use std::f32::consts::TAU;

use phastft::planner::PlannerR2c32;

use super::decibels;

const ENTROPY_BANDS: usize = 32;

pub struct Spectrum {
    planner: PlannerR2c32,
    /// A Hann window, scaled so that the bins add up to the frame's variance at any sampling rate.
    window: Vec<f32>,
    padded: Vec<f32>,
    real: Vec<f32>,
    imaginary: Vec<f32>,
    power: Vec<f32>,
    bin_hz: f64,
}

impl Spectrum {
    /// For frames of `samples`, keeping the bins up to `top_hz`.
    pub fn new(samples: usize, rate_hz: f64, top_hz: f64) -> Self {
        let size = samples.next_power_of_two().max(4);
        let mut window: Vec<f32> =
            (0..samples).map(|i| 0.5 - 0.5 * (TAU * i as f32 / samples as f32).cos()).collect();
        let gain = (2.0 / (size as f32 * window.iter().map(|w| w * w).sum::<f32>())).sqrt();
        window.iter_mut().for_each(|w| *w *= gain);
        let bin_hz = rate_hz / size as f64;
        let bins = size / 2 + 1;
        Self {
            planner: PlannerR2c32::new(size),
            window,
            padded: vec![0.0; size],
            real: vec![0.0; bins],
            imaginary: vec![0.0; bins],
            power: vec![0.0; ((top_hz / bin_hz) as usize).clamp(1, bins - 1) + 1],
            bin_hz,
        }
    }

    pub fn analyse(&mut self, frame: &[f32], mean: f32) {
        for ((padded, sample), weight) in self.padded.iter_mut().zip(frame).zip(&self.window) {
            *padded = (sample - mean) * weight;
        }
        phastft::r2c_fft_f32_with_planner(&self.padded, &mut self.real, &mut self.imaginary, &self.planner);
        for ((power, real), imaginary) in self.power.iter_mut().zip(&self.real).zip(&self.imaginary) {
            *power = real * real + imaginary * imaginary;
        }
    }

    pub fn power(&self) -> &[f32] {
        &self.power
    }

    /// The power that a sine of amplitude 1 gives its bin.
    pub fn full_scale_power(&self) -> f32 {
        (self.window.iter().sum::<f32>() / 2.0).powi(2)
    }

    pub fn bin_hz(&self) -> f64 {
        self.bin_hz
    }

    pub fn energy_db(&self) -> f32 {
        decibels(self.power[1..].iter().sum())
    }

    /// How evenly the power is spread over equal bands, in bits.
    pub fn entropy(&self) -> f32 {
        let bins = &self.power[1..];
        let total: f32 = bins.iter().sum();
        let bands = ENTROPY_BANDS.min(bins.len());
        let edge = |band: usize| band * bins.len() / bands;
        (0..bands)
            .map(|band| bins[edge(band)..edge(band + 1)].iter().sum::<f32>() / total)
            .filter(|&share| share > 0.0)
            .map(|share| -share * share.log2())
            .sum()
    }
}

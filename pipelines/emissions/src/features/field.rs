//! The magnetic features.

use std::array;

use glam::Vec3;

use super::Framing;
use super::smoothing::Smoother;
use super::spectrum::Spectrum;
use super::statistics::{Statistics, correlation, covariance};
use crate::recording::Field;

const AXIS_FEATURES: usize = 9;
pub const FIELD_FEATURES: usize = 3 * AXIS_FEATURES + 3;
#[rustfmt::skip]
pub const FIELD_FEATURE_NAMES: [&str; FIELD_FEATURES] = [
    "x_velocity", "x_mean_derivative", "x_interquartile_range", "x_zero_crossings_hz", "x_mean_crossings_hz",
    "x_skewness", "x_kurtosis", "x_energy_db", "x_entropy",
    "y_velocity", "y_mean_derivative", "y_interquartile_range", "y_zero_crossings_hz", "y_mean_crossings_hz",
    "y_skewness", "y_kurtosis", "y_energy_db", "y_entropy",
    "z_velocity", "z_mean_derivative", "z_interquartile_range", "z_zero_crossings_hz", "z_mean_crossings_hz",
    "z_skewness", "z_kurtosis", "z_energy_db", "z_entropy",
    "xy_correlation", "xz_correlation", "yz_correlation",
];

/// Seven samples at 100 Hz.
const SMOOTHING_REACH_S: f64 = 0.03;

#[derive(Clone, Debug, PartialEq)]
pub struct FieldFrames {
    pub framing: Framing,
    pub rows: Vec<[f32; FIELD_FEATURES]>,
    /// Each frame's mean field, in µT.
    pub means: Vec<Vec3>,
}

impl FieldFrames {
    /// Describes the field from `start_s` on.
    pub fn of(field: &Field, framing: Framing, start_s: f64) -> Self {
        let rate = field.rate_hz;
        let length = framing.samples(rate);
        let skipped = (start_s * rate).round() as usize;
        let axes: [Vec<f32>; 3] = array::from_fn(|axis| smooth(field, axis));
        let times: Vec<f32> = (0..length).map(|sample| (sample as f64 / rate) as f32).collect();
        let mut spectrum = Spectrum::new(length, rate, rate / 2.0);

        let mut frames = Self { framing, rows: Vec::new(), means: Vec::new() };
        let starts = (0..).map(|frame| skipped.saturating_add(framing.first_sample(frame, rate)));
        for start in starts.take_while(|start| start.saturating_add(length) <= field.samples.len()) {
            let [x, y, z] = axes.each_ref().map(|axis| &axis[start..start + length]);
            let (mut row, mut mean) = ([0.0; FIELD_FEATURES], Vec3::ZERO);
            let (by_axis, correlations) = row.as_chunks_mut::<AXIS_FEATURES>();
            for (axis, frame) in [x, y, z].into_iter().enumerate() {
                let statistics = Statistics::of(frame, rate);
                spectrum.analyse(frame, statistics.mean);
                mean[axis] = statistics.mean;
                by_axis[axis] = [
                    (covariance(&times, frame) / covariance(&times, &times)) as f32,
                    (frame[length - 1] - frame[0]) / times[length - 1],
                    statistics.interquartile_range,
                    statistics.zero_crossings_hz,
                    statistics.mean_crossings_hz,
                    statistics.skewness,
                    statistics.kurtosis,
                    spectrum.energy_db(),
                    spectrum.entropy(),
                ];
            }
            correlations.copy_from_slice(&[correlation(x, y), correlation(x, z), correlation(y, z)]);
            frames.rows.push(row);
            frames.means.push(mean);
        }
        frames
    }
}

fn smooth(field: &Field, axis: usize) -> Vec<f32> {
    let samples: Vec<f32> = field.samples.iter().map(|sample| sample[axis]).collect();
    let mut smoother = Smoother::new(SMOOTHING_REACH_S, field.rate_hz);
    let mut smoothed = Vec::with_capacity(samples.len());
    smoother.push(&samples, &mut smoothed);
    smoother.finish(&mut smoothed);
    smoothed
}

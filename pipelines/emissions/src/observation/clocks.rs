//! Finds how the magnetometer's clock lies against the microphone's: a fast move is loud, and shifts the field.

use std::ops::{Range, RangeInclusive};

use glam::Vec3;

use crate::features::{LOUDNESS_STEP_S, SoundFrames};
use crate::numbers::{best, mean, moving_means, quantile};
use crate::recording::Field;

const STEP_S: f64 = 0.04;
const FIELD_RATE_HZ: f64 = 100.0;
/// In steps: a minute, 20 minutes, 5 minutes and 120 ms.
const LARGEST_LAG: isize = 1500;
const FIRST_BLOCK: usize = 30_000;
const BLOCK: usize = 7500;
const LARGEST_DRIFT: isize = 3;
/// A peak of correlation counts if it stands this many deviations above the other lags.
const CLEAR_PEAK: f32 = 4.5;
/// Within 10 s there are fewer lags to peak by chance, so less will do.
const USUAL_LAG: isize = 250;
const FAINT_PEAK: f32 = 2.8;

/// The field at even times from the sound's start, and the times that it really covers.
///
/// With no clear sign of another offset, the two are taken to have started together.
pub fn on_sound_clock(field: &Field, sound: &SoundFrames) -> (Field, Range<f64>) {
    let (heard, felt) = (loudness(sound), restlessness(field));
    let correlations = |steps: Range<usize>, lags: RangeInclusive<isize>| -> Vec<(isize, f32)> {
        let correlation = |lag: isize| {
            let first = steps.start.max(lag.max(0) as usize);
            let heard = heard.get(first..steps.end.min(heard.len())).unwrap_or_default();
            let felt = felt.get(first.wrapping_add_signed(-lag)..).unwrap_or_default();
            (lag, heard.iter().zip(felt).map(|(heard, felt)| heard * felt).sum())
        };
        lags.map(correlation).collect()
    };
    let clear_peak = |steps: Range<usize>, searched: RangeInclusive<isize>, deviations: f32| {
        let all = correlations(steps, searched.start() - 100..=searched.end() + 100);
        let deviation = mean(all.iter().map(|(_, correlation)| correlation * correlation)).sqrt();
        let peak = best(all.into_iter().filter(|(lag, _)| searched.contains(lag)));
        peak.filter(|&(_, correlation)| correlation > deviations * deviation).map(|(lag, _)| lag)
    };
    let mut lag = clear_peak(0..FIRST_BLOCK, -LARGEST_LAG..=LARGEST_LAG, CLEAR_PEAK)
        .or_else(|| clear_peak(0..FIRST_BLOCK, -USUAL_LAG..=USUAL_LAG, FAINT_PEAK))
        .unwrap_or(0);
    let follow = |start: usize| {
        lag = clear_peak(start..start + BLOCK, lag - LARGEST_DRIFT..=lag + LARGEST_DRIFT, CLEAR_PEAK)
            .unwrap_or(lag);
        lag as f64 * STEP_S
    };
    let lags_s: Vec<f64> = (0..=heard.len()).step_by(BLOCK).map(follow).collect();

    let sample = |sample: usize| {
        let at_s = sample as f64 / FIELD_RATE_HZ;
        let lag_s = lags_s[((at_s / STEP_S) as usize / BLOCK).min(lags_s.len() - 1)];
        mean_field(field, at_s - lag_s, 1.0 / FIELD_RATE_HZ)
    };
    let samples = (0..(sound.duration_s * FIELD_RATE_HZ) as usize).map(sample).collect();
    let covered_s = lags_s[0].max(0.0)..field.duration_s() + lags_s[lags_s.len() - 1];
    (Field { rate_hz: FIELD_RATE_HZ, samples, is_world_frame: field.is_world_frame }, covered_s)
}

/// Over `length_s` from `start_s`, or else the nearest sample.
fn mean_field(field: &Field, start_s: f64, length_s: f64) -> Vec3 {
    let first = ((start_s * field.rate_hz).round() as usize).min(field.samples.len().saturating_sub(1));
    let samples = field.samples[first..].iter().take(((length_s * field.rate_hz).round() as usize).max(1));
    samples.clone().sum::<Vec3>() / samples.len().max(1) as f32
}

fn loudness(sound: &SoundFrames) -> Vec<f32> {
    let steps = sound.loudness_db.chunks((STEP_S / LOUDNESS_STEP_S).round() as usize);
    without_trend(steps.map(|step| mean(step.iter().copied())).collect())
}

fn restlessness(field: &Field) -> Vec<f32> {
    const SIDE_S: f64 = 0.2;
    let change = |step: usize| {
        let at_s = (step as f64 + 0.5) * STEP_S;
        mean_field(field, at_s, SIDE_S).distance(mean_field(field, at_s - SIDE_S, SIDE_S))
    };
    let changes: Vec<f32> = (0..(field.duration_s() / STEP_S) as usize).map(change).collect();
    // Changes within the noise say nothing, and would drown a print's few fast moves.
    let noise = 2.0 * quantile(changes.iter().copied(), 0.25).max(1e-3);
    without_trend(changes.iter().map(|change| (change / noise).max(1.0).ln()).collect())
}

fn without_trend(values: Vec<f32>) -> Vec<f32> {
    moving_means(&values, 30).iter().zip(&values).map(|(trend, value)| value - trend).collect()
}

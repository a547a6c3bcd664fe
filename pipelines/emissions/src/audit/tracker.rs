//! Follows the field under one guess at the nozzle's moves, with a Kalman filter.
//!
//! A slow move shifts the field by less than its noise in a frame. A wrong guess still falls steadily behind.

use glam::{Mat3, Quat, Vec3};

/// How far the field wanders in a frame, as a share of the noise's variance.
const WANDER: f32 = 0.015;
/// The same across the line of a drift that has been measured.
const WANDER_ACROSS: f32 = 0.008;
/// How far off a predicted change may be, as a share of its size.
const TOLERANCE: f32 = 0.2;
/// A miss of this many variances is a jump, which the filter takes at once.
const JUMP: f32 = 25.0;
/// Drift is measured between the means of this many frames, in at least this many places.
const BLOCK: usize = 8;
const LEAST_BENDS: usize = 200;

/// How the field changes of itself. A heater that switches pushes it to and fro along one line, which then says
/// little of the nozzle, while the two directions across it stay as good as ever.
#[derive(Clone, Copy, Debug)]
pub struct Drift {
    /// The variance of each part of a frame's mean field.
    noise: f32,
    /// Turns that line to X.
    turn: Quat,
    /// The variance that a frame adds along each turned axis.
    wander: Vec3,
}

#[derive(Clone, Copy, Debug)]
pub struct Tracker {
    /// The turned field at the end of the last frame, and the variance of each of its parts.
    field: Vec3,
    variance: Vec3,
}

impl Drift {
    pub fn even(noise: f32) -> Self {
        Self { noise, turn: Quat::IDENTITY, wander: Vec3::splat(WANDER * noise) }
    }

    /// From the mean fields of steady moves. Those change the field at an even rate, so any bend is drift or noise.
    pub fn learn<'a>(self, moves: impl Iterator<Item = &'a [Vec3]>) -> Self {
        let bend = |fields: &[Vec3]| {
            let [before, middle, after] =
                [0, 1, 2].map(|block| fields[block * BLOCK..][..BLOCK].iter().sum::<Vec3>());
            (before - 2.0 * middle + after) / BLOCK as f32
        };
        let bends: Vec<Vec3> = moves.flat_map(|fields| fields.windows(3 * BLOCK).map(bend)).collect();
        if bends.len() < LEAST_BENDS {
            return self;
        }
        let squares = bends.iter().map(|&bend| Mat3::from_cols(bend * bend.x, bend * bend.y, bend * bend.z));
        let covariance = squares.sum::<Mat3>() / bends.len() as f32;
        let line = (0..30).fold(Vec3::ONE, |line, _| (covariance * line).normalize_or(Vec3::X));
        let along = line.dot(covariance * line);
        let across = (covariance.x_axis.x + covariance.y_axis.y + covariance.z_axis.z - along) / 2.0;
        let wander =
            Vec3::splat(WANDER_ACROSS * self.noise) + Vec3::X * (along - across).max(0.0) / BLOCK as f32;
        Self { turn: Quat::from_rotation_arc(line, Vec3::X), wander, ..self }
    }
}

impl Tracker {
    pub const UNKNOWN: Self = Self { field: Vec3::ZERO, variance: Vec3::splat(1e6) };

    /// Takes a frame's `mean` field, and the `change` that is expected over the frame. Returns their log likelihood.
    pub fn advance(&mut self, &Drift { noise, turn, wander }: &Drift, mean: Vec3, change: Vec3) -> f32 {
        let (mean, change) = (turn * mean, turn * change);
        let half_drift = (wander + TOLERANCE.powi(2) * change.length_squared()) / 2.0;
        let miss = mean - self.field - change / 2.0;
        let mut variance = self.variance + half_drift;
        let surprise = miss.dot(miss / (variance + noise));
        let spread = (1.0 + variance / noise).element_product();
        let likelihood = -0.5 * spread.ln() - 5.0 * (surprise.min(JUMP) / 7.0).ln_1p();
        if surprise > JUMP {
            variance += miss.length_squared();
        }
        let gain = variance / (variance + noise);
        *self = Self { field: self.field + change + gain * miss, variance: gain * noise + half_drift };
        likelihood
    }
}

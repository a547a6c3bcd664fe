//! Follows the field under one guess at the nozzle's moves, with a Kalman filter.
//!
//! A slow move shifts the field by less than its noise in a frame. A wrong guess still falls steadily behind.

use glam::Vec3;

/// How far the field wanders in a frame, as a share of the noise's variance.
const WANDER: f32 = 0.015;
/// How far off a predicted change may be, as a share of its size.
const TOLERANCE: f32 = 0.25;
/// A miss of this many variances is a jump, which the filter takes at once.
const JUMP: f32 = 25.0;

#[derive(Clone, Copy, Debug)]
pub struct Tracker {
    /// The field at the end of the last frame, and the variance of each of its parts.
    field: Vec3,
    variance: f32,
}

impl Tracker {
    pub const UNKNOWN: Self = Self { field: Vec3::ZERO, variance: 1e6 };

    /// Takes a frame's `mean` field, whose parts have the variance `noise`, and the `change` that is expected over
    /// the frame. Returns their log likelihood.
    pub fn advance(&mut self, mean: Vec3, noise: f32, change: Vec3) -> f32 {
        let half_drift = (WANDER * noise + TOLERANCE.powi(2) * change.length_squared()) / 2.0;
        let miss = mean - self.field - change / 2.0;
        let mut variance = self.variance + half_drift;
        let surprise = miss.length_squared() / (variance + noise);
        let likelihood = -1.5 * (1.0 + variance / noise).ln() - 5.0 * (surprise.min(JUMP) / 7.0).ln_1p();
        if surprise > JUMP {
            variance += miss.length_squared();
        }
        let gain = variance / (variance + noise);
        *self = Self { field: self.field + change + gain * miss, variance: gain * noise + half_drift };
        likelihood
    }
}

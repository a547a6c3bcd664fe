//! 95% confidence intervals.

use super::outcome::{Counts, share};
use crate::random::Random;

const Z: f64 = 1.96;
const RESAMPLES: usize = 1000;

/// Wilson's interval for a share of independent trials.
pub fn wilson(part: usize, whole: usize) -> [f64; 2] {
    let (share, whole) = (share(part, whole), whole as f64);
    let spread = Z * (share * (1.0 - share) * whole + Z * Z / 4.0).sqrt();
    [-spread, spread].map(|spread| ((share * whole + Z * Z / 2.0 + spread) / (whole + Z * Z)).clamp(0.0, 1.0))
}

/// Resamples whole `clusters`, since the layers and variants of one design are not independent.
pub fn bootstrap(clusters: &[Counts], figure: fn(&Counts) -> f64) -> [f64; 2] {
    let random = &mut Random::new(0, "bootstrap");
    let resamples = (0..RESAMPLES).map(|_| clusters.iter().map(|_| random.pick(clusters)).sum::<Counts>());
    let mut figures: Vec<f64> =
        resamples.filter(|counts| counts.attacked() > 0).map(|counts| figure(&counts)).collect();
    if figures.is_empty() {
        return [0.0, 1.0];
    }
    figures.sort_by(f64::total_cmp);
    let tail = figures.len() / 40;
    [figures[tail], figures[figures.len() - 1 - tail]]
}

//! Tests a state against the settings that the file's comments list.
//!
//! Each feature is zero both where the comments agree and where there are none, and training lets a score only
//! rise with it. So a comment can add suspicion, and can never clear a file.

use layerguard_gcode::{Intent, StatedCooling};

use super::curve::Curve;
use super::series::Series;
use crate::row::features;

/// Wider than a fitted curve needs, as this one cannot absorb an error in our layer times.
const SLACK: f32 = 0.08;
/// A curve that fewer layers keep to was meant in some other way than we read it.
const LEAST_SHARE_KEPT: f32 = 0.2;

features! {
    pub(super) struct StatedFeatures {
        distance,
    }
}

pub(super) fn describe_thickness(intent: &Intent, thickness_mm: f32) -> StatedFeatures {
    let distances = intent.layer_mm.iter().map(|stated_mm| (thickness_mm - stated_mm).abs());
    StatedFeatures { distance: distances.reduce(f32::min).filter(|&mm| mm > 0.01).unwrap_or(0.0) }
}

/// The fan's curve as the comments give it, if all filaments share one and the print bears it out.
pub(super) struct StatedFan {
    pub curve: Curve,
    /// Below this level the fan may be slower than the curve.
    ramp_levels: usize,
}

impl StatedFan {
    /// Rafts and interleaved supports add up to `extra_levels` to the ramp.
    pub fn new(stated: &StatedCooling, extra_levels: usize, fan: &Series, times_s: &[f32]) -> Option<Self> {
        let only = |values: &[f32]| if let [value] = values { Some(*value) } else { None };
        let [least, most, quick_s, slow_s] =
            [&stated.least_percent, &stated.most_percent, &stated.quick_s, &stated.slow_s]
                .map(|list| only(list));
        let curve = Curve::between((quick_s?, most?), (slow_s?, least?), only(&stated.always_on)? == 0.0)?;
        let ramp_levels =
            (stated.ramp_layers.iter().copied().reduce(f32::max)? as usize).saturating_add(extra_levels);
        let stated = Self { curve, ramp_levels };
        let past_ramp = || (0..times_s.len()).filter(|&place| fan.samples[place].level >= ramp_levels);
        let kept = past_ramp().filter(|&place| stated.describe(fan, place, times_s[place]).distance == 0.0);
        (kept.count() as f32 >= LEAST_SHARE_KEPT * past_ramp().count() as f32).then_some(stated)
    }

    /// By the value that fits best, since bridges and the like have fans of their own.
    pub fn describe(&self, fan: &Series, place: usize, time_s: f32) -> StatedFeatures {
        let sample = &fan.samples[place];
        let distances =
            sample.main_values().map(|(percent, _)| match self.curve.excess(time_s, percent, SLACK) {
                excess if sample.level < self.ramp_levels => excess.max(0.0),
                excess => excess.abs(),
            });
        StatedFeatures { distance: distances.fold(f32::MAX, f32::min) }
    }
}

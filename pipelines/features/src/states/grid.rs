//! Finds the part's own layers among supports that lie at heights of their own.

use layerguard_gcode::Layer;

use super::series::few_layers;
use crate::norms::SAME_THICKNESS_MM;
use crate::row::{features, flag, spread};

/// No more layers than this lie within one step of the part.
pub(super) const REACH: usize = 4;
const SAMPLED_LAYERS: usize = 128;
const THINNEST_MM: f32 = 0.035;
const NEARBY_LAYERS: usize = 8;

features! {
    pub(super) struct GridFeatures {
        /// The layer lies within one step of the part; then the one before it, and the share of those nearby.
        is_between,
        previous_is_between,
        share_between_nearby,
        /// A layer lies exactly one step below this one; then above it.
        has_step_below,
        has_step_above,
        /// How far the layer lies from a step above the last one on the grid, and how many layers ago that was.
        off_grid,
        layers_since_grid,
        thickness_vs_step,
        share_on_grid,
    }
}

pub(super) struct Grid {
    /// The part's layer height.
    pub step_mm: f32,
    share_on_grid: f32,
    pub is_between: Vec<bool>,
}

impl Grid {
    pub fn new(layers: &[Layer]) -> Self {
        // Supports keep a step too, and so does every second layer, but those steps are longer.
        let sampled = || spread(layers.len(), SAMPLED_LAYERS);
        let mut repeated_mm: Vec<f32> = sampled()
            .flat_map(|place| rises(layers, place).filter(move |&mm| step_above(layers, place, mm).is_some()))
            .filter(|&mm| mm > THINNEST_MM)
            .collect();
        repeated_mm.sort_by(f32::total_cmp);
        let steps = || repeated_mm.chunk_by(|a, b| b - a < SAME_THICKNESS_MM / 3.0);
        let most = steps().map(<[f32]>::len).max().unwrap_or(0);
        let step = steps().find(|step| 2 * step.len() >= most).unwrap_or(&[0.0]);
        let step_mm = step[step.len() / 2];

        let mut is_between = vec![false; layers.len()];
        let mut place = 0;
        while place < layers.len() {
            let next = step_above(layers, place, step_mm).unwrap_or(place + 1);
            is_between[place + 1..next].fill(true);
            place = next;
        }
        Self { step_mm, share_on_grid: step.len() as f32 / sampled().count() as f32, is_between }
    }

    pub fn describe(&self, layers: &[Layer], place: usize) -> GridFeatures {
        let has_step_below = |place: usize| rises(layers, place).any(|mm| is_same(mm, self.step_mm));
        let below = || (place.saturating_sub(NEARBY_LAYERS)..place).rev();
        let last_on_grid = below().find(|&other| has_step_below(other) && !self.is_between[other]);
        let nearby =
            &self.is_between[place.saturating_sub(NEARBY_LAYERS)..layers.len().min(place + NEARBY_LAYERS)];
        GridFeatures {
            is_between: flag(self.is_between[place]),
            previous_is_between: flag(self.is_between[place.saturating_sub(1)]),
            share_between_nearby: nearby.iter().map(|&is| flag(is)).sum::<f32>() / nearby.len() as f32,
            has_step_below: flag(has_step_below(place)),
            has_step_above: flag(step_above(layers, place, self.step_mm).is_some()),
            off_grid: last_on_grid
                .map_or(0.0, |other| layers[place].z_mm - layers[other].z_mm - self.step_mm),
            layers_since_grid: few_layers(last_on_grid.map_or(usize::MAX, |other| place - other)),
            thickness_vs_step: rises(layers, place).next().map_or(0.0, |mm| mm - self.step_mm),
            share_on_grid: self.share_on_grid,
        }
    }
}

/// Over each of the layers just before `place`, nearest first.
fn rises(layers: &[Layer], place: usize) -> impl Iterator<Item = f32> {
    layers[place.saturating_sub(REACH)..place].iter().rev().map(move |below| layers[place].z_mm - below.z_mm)
}

fn step_above(layers: &[Layer], place: usize, step_mm: f32) -> Option<usize> {
    (place + 1..layers.len())
        .take(REACH)
        .find(|&above| is_same(layers[above].z_mm - layers[place].z_mm, step_mm))
}

fn is_same(a_mm: f32, b_mm: f32) -> bool {
    (a_mm - b_mm).abs() <= SAME_THICKNESS_MM / 2.0
}

//! What materials and qualities share: each is a cluster of settings that a print must fit as a whole.

use std::collections::BTreeMap;

use layerguard_gcode::Index;
use serde::{Deserialize, Serialize};

use crate::Class;
use crate::evidence::Evidence;

/// How far a print may lie from an entry and still fit it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Tolerance {
    pub temperature_c: f64,
    /// Slicers set the fan by layer time, so it differs from part to part.
    pub fan_percent: f64,
    pub flow_percent: f64,
    pub height_mm: f64,
}

impl Default for Tolerance {
    fn default() -> Self {
        Self { temperature_c: 2.0, fan_percent: 15.0, flow_percent: 3.0, height_mm: 0.015 }
    }
}

pub(super) trait Process: Clone + PartialEq {
    /// What is measured on a print.
    type Used;

    fn of(used: &Self::Used) -> Self;

    fn departures(&self, used: &Self::Used, tolerance: &Tolerance) -> Vec<Departure>;

    fn describe(&self) -> String;

    fn fits(&self, used: &Self::Used, tolerance: &Tolerance) -> bool {
        self.departures(used, tolerance).is_empty()
    }
}

/// One setting in which a whole print is unlike an entry.
pub(super) struct Departure {
    pub class: Class,
    /// The first layer that shows it, and the line that set it if one did.
    pub layer: usize,
    pub line: Option<u64>,
    pub expected: String,
    pub found: String,
    /// In tolerances.
    pub size: f64,
}

impl Departure {
    pub fn into_evidence(self, index: &Index) -> Evidence {
        let layer = &index.layers[self.layer];
        let first_line = self.line.filter(|line| layer.lines.contains(line)).unwrap_or(*layer.lines.start());
        let found = self.found + &self.line.map(|line| format!(" (set on line {line})")).unwrap_or_default();
        let expected = format!("{}, as in the nearest approved print", self.expected);
        let lines = first_line..=*layer.lines.end();
        Evidence::certain(self.class, Some(self.layer), &lines, expected, found)
    }
}

/// How a print departs from the entry that it fits best: one departure for each class.
pub(super) fn nearest<P: Process>(
    known: &[P],
    used: &P::Used,
    tolerance: &Tolerance,
) -> impl Iterator<Item = Departure> {
    let by_entry = known.iter().map(|entry| {
        let mut departures = entry.departures(used, tolerance);
        departures.dedup_by_key(|departure| departure.class);
        departures
    });
    let size = |departures: &[Departure]| departures.iter().map(|departure| departure.size).sum::<f64>();
    by_entry.min_by(|a, b| a.len().cmp(&b.len()).then(size(a).total_cmp(&size(b)))).into_iter().flatten()
}

/// How many tolerances lie between two values, if more than one. A value that is not a number fits nothing.
pub(super) fn excess(known: f64, used: f64, tolerance: f64) -> Option<f64> {
    const NOISE: f64 = 1e-6;
    let gap = (used - known).abs();
    if gap <= tolerance + NOISE { None } else { Some(gap / tolerance.max(NOISE)) }
}

/// Sums the weights of equal values, and gives the heaviest first.
pub(super) fn by_weight(values: impl Iterator<Item = (i64, f32)>) -> Vec<(i64, f64)> {
    let mut weights = BTreeMap::new();
    values.for_each(|(value, weight)| *weights.entry(value).or_insert(0.0) += f64::from(weight));
    let mut weights: Vec<(i64, f64)> = weights.into_iter().collect();
    weights.sort_by(|a, b| b.1.total_cmp(&a.1));
    weights
}

/// The layer in which the start code ends.
pub(super) fn first_layer(index: &Index) -> usize {
    let start = *index.printing_lines.start();
    let prints_after_start =
        |layer: &layerguard_gcode::Layer| layer.states.iter().any(|state| *state.lines.end() >= start);
    index.layers.iter().position(prints_after_start).unwrap_or(0)
}

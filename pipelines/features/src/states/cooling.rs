//! Tests the fan against layer time, from which slicers derive it.

use std::iter::repeat_n;
use std::ops::Range;

use layerguard_gcode::{Layer, StatedCooling};

use super::adherence::{Adherence, AdherenceFeatures, Trust};
use super::curve::{CLOSE, Curve};
use super::grid::{Grid, REACH};
use super::order::{Order, OrderFeatures};
use super::series::{Series, SeriesFeatures, runs};
use super::stated::{StatedFan, StatedFeatures};
use super::{Basis, Expectation};
use crate::norms::SAME_THICKNESS_MM;

const EARLY_LAYERS: usize = 12;
const STARK_PERCENT: f32 = 20.0;

pub(super) const GROUPS: [(&str, &[&str]); 5] = [
    ("fan", SeriesFeatures::NAMES),
    ("fan", OrderFeatures::NAMES),
    ("fan_curve", AdherenceFeatures::NAMES),
    ("fan_early_curve", AdherenceFeatures::NAMES),
    ("fan_stated", StatedFeatures::NAMES),
];

/// The ways in which a slicer may have timed the layers. Slic3r's heirs cool supports that lie at heights of their
/// own together with the next layer of the part.
pub(super) struct Timing<'a> {
    layers: &'a [Layer],
    thicknesses_mm: &'a [f32],
    step_mm: f32,
    /// How many of the lowest layers lie between the part's.
    early_supports: usize,
    /// Each layer alone and, if that differs, in its group on the part's grid.
    guesses_s: Vec<Vec<f32>>,
}

impl<'a> Timing<'a> {
    pub fn new(layers: &'a [Layer], thicknesses_mm: &'a [f32], grid: &Grid) -> Self {
        let early_supports =
            grid.is_between.iter().take(EARLY_LAYERS).filter(|&&is_between| is_between).count();
        let mut timing =
            Self { layers, thicknesses_mm, step_mm: grid.step_mm, early_supports, guesses_s: Vec::new() };
        let groups = runs(&grid.is_between, |&is_between, _| is_between);
        let grouped =
            groups.into_iter().flat_map(|group| repeat_n(timing.total_s(group.clone()), group.len()));
        timing.guesses_s = vec![layers.iter().map(|layer| layer.duration_s).collect(), grouped.collect()];
        timing.guesses_s.dedup();
        timing
    }

    fn total_s(&self, group: Range<usize>) -> f32 {
        self.layers[group].iter().map(|layer| layer.duration_s).sum()
    }

    /// The times of the groups round `place` that lie within one step of Z. Even layers form no group.
    fn groups_s(&self, place: usize) -> impl Iterator<Item = f32> {
        let near = place.saturating_sub(REACH - 1)..self.layers.len().min(place + REACH);
        let step_mm = self.thicknesses_mm[near.clone()].iter().copied().fold(self.step_mm, f32::max);
        let groups =
            (near.start..=place).flat_map(move |first| (place..near.end).map(move |last| (first, last)));
        groups
            .filter(move |&(first, last)| {
                (self.layers[last].z_mm - self.layers[first].z_mm).abs() < step_mm - SAME_THICKNESS_MM / 2.0
            })
            .map(|(first, last)| self.total_s(first..last + 1))
    }

    /// For each of the fan's samples, the time that explains it best.
    fn best_for(&self, fan: &Series) -> Vec<f32> {
        let fits = self.guesses_s.iter().rev().map(|layers_s| {
            let times_s: Vec<f32> = fan.samples.iter().map(|sample| layers_s[sample.layer]).collect();
            (Adherence::new(fan, &times_s, Trust::Majority), times_s)
        });
        let (best, times_s) =
            fits.max_by(|a, b| a.0.share_kept().total_cmp(&b.0.share_kept())).expect("there is a guess");
        let explains = |curve: &Curve, time_s: f32, percent: f32| curve.excess(time_s, percent, CLOSE) == 0.0;
        let regrouped = fan.samples.iter().zip(times_s).map(|(sample, time_s)| {
            let mut options_s = [time_s].into_iter().chain(self.groups_s(sample.layer));
            options_s.find(|&option_s| explains(&best.curve, option_s, sample.main)).unwrap_or(time_s)
        });
        regrouped.collect()
    }
}

/// The fan under one tool, or under all that share its course.
pub(super) struct Cooling {
    fan: Series,
    times_s: Vec<f32>,
    order: Order,
    curves: [Adherence; 2],
    stated: Option<StatedFan>,
}

impl Cooling {
    pub fn new(timing: &Timing, stated: &StatedCooling, raft_layers: usize, fan: Series) -> Self {
        let times_s = timing.best_for(&fan);
        let curves = [Trust::Majority, Trust::Earliest].map(|trust| Adherence::new(&fan, &times_s, trust));
        let stated = StatedFan::new(stated, raft_layers + timing.early_supports, &fan, &times_s);
        Self { order: Order::new(&fan, &times_s), fan, times_s, curves, stated }
    }

    /// Appends the [`GROUPS`] for `percent` in `layer`, and says what the layer's time suggests.
    pub fn describe(&self, layer: usize, percent: f32, row: &mut Vec<f32>) -> Expectation {
        let place = self.fan.place_of(layer);
        let [majority, earliest] =
            self.curves.each_ref().map(|curve| curve.describe(place, self.times_s[place], percent));
        let (course, order) = (
            self.fan.describe(place, percent),
            self.order.describe(&self.fan, &self.times_s, place, percent),
        );
        row.extend(course.values());
        row.extend(order.values());
        row.extend(majority.values());
        row.extend(earliest.values());
        let stated = self
            .stated
            .as_ref()
            .map(|stated| (stated, stated.describe(&self.fan, place, self.times_s[place])));
        row.extend(stated.map(|(_, features)| features).unwrap_or_default().values());

        let is_stark = course.is_detour(STARK_PERCENT) && order.is_abrupt();
        if let Some((stated, _)) = stated.filter(|(_, features)| features.distance > 0.0) {
            return Expectation {
                value: stated.curve.at(self.times_s[place]),
                basis: Basis::Stated,
                is_stark,
            };
        }
        let strayed_from = [earliest, majority].into_iter().find(|curve| curve.distance > 0.0);
        let follows_time = strayed_from.is_some_and(|curve| curve.steepness > 0.0);
        Expectation {
            value: strayed_from.map_or_else(|| self.fan.other_than(place, percent), |curve| curve.expected),
            basis: if follows_time { Basis::LayerTime } else { Basis::OtherLayers },
            is_stark,
        }
    }
}

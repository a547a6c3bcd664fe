//! How a setting's course through the print keeps to the curve that was fitted to it.

use std::ops::Range;

use super::curve::{CLOSE, Curve, Part, Point};
use super::series::{Series, few_layers, runs};
use crate::row::{features, flag, spread};

/// Enough for a slicer that allows for acceleration, or that sets the fan before it slows a layer down.
const LOOSE: f32 = 0.3;
const EARLY_LAYERS: usize = 12;
const LATER_LAYERS: usize = 72;
const VALUES_PER_LAYER: usize = 3;

features! {
    /// An excess is the signed distance from the curve, beyond rounding. A layer keeps to the curve if one of its
    /// main values does, and a stretch is a run of layers that all keep to it or all stray.
    pub(super) struct AdherenceFeatures {
        expected,
        leeway,
        excess,
        distance,
        loose_distance,
        layer_distance,
        previous_distance,
        next_distance,
        /// Zero where the next layer strays just as this state does, and then the previous one.
        unlike_next,
        unlike_previous,
        stretch_layers,
        stretch_start,
        stretch_reaches_end,
        stretch_distance,
        stretch_loose_distance,
        kept_before,
        kept_after,
        part,
        /// How often the print comes to this part of the curve, and the share of the layers there that keep to it.
        visits_to_part,
        share_kept_on_part,
        share_kept,
        share_kept_loosely,
        strays,
        values_kept,
        changes_kept,
        steepness,
        cliff,
    }
}

/// Which layers decide the curve.
#[derive(Clone, Copy)]
pub(super) enum Trust {
    Majority,
    /// An edit of most layers takes over the majority, but seldom starts at the bed.
    Earliest,
}

pub(super) struct Adherence {
    pub curve: Curve,
    /// For each sample, the excess of the value that fits best.
    excesses: Vec<f32>,
    stretches: Vec<(Range<usize>, AdherenceFeatures)>,
    /// For each [`Part`], its visits and the share kept.
    parts: [(f32, f32); 4],
}

impl Adherence {
    /// There is one of `causes` for each sample of `series`.
    pub fn new(series: &Series, causes: &[f32], trust: Trust) -> Self {
        let samples = &series.samples;
        let settled = series.settled_places();
        let curve = fit(series, causes, &settled, trust);
        let excesses_within = |slack: f32| -> Vec<f32> {
            let least = |(place, &cause): (usize, &f32)| {
                let excesses =
                    samples[place].main_values().map(|(value, _)| curve.excess(cause, value, slack));
                let least = excesses.min_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0);
                if samples[place].is_starting { 0.0 } else { least }
            };
            causes.iter().enumerate().map(least).collect()
        };
        let (excesses, loose) = (excesses_within(CLOSE), excesses_within(LOOSE));
        let is_kept = |place: usize| excesses[place] == 0.0;
        let kept: Vec<usize> = settled.iter().copied().filter(|&place| is_kept(place)).collect();
        let share = |count: usize, of: usize| (count + 1) as f32 / (of + 1) as f32;

        let mut values: Vec<f32> = kept.iter().map(|&place| samples[place].main).collect();
        let changes_kept = kept.array_windows().filter(|&&[a, b]| samples[a].main != samples[b].main).count();
        values.sort_by(f32::total_cmp);
        values.dedup();
        let stretches = runs(&excesses, |a, b| (*a == 0.0) == (*b == 0.0));
        let whole_file = AdherenceFeatures {
            share_kept: share(kept.len(), settled.len()),
            share_kept_loosely: share(
                settled.iter().filter(|&&place| loose[place] == 0.0).count(),
                settled.len(),
            ),
            strays: few_layers(stretches.iter().filter(|stretch| !is_kept(stretch.start)).count()),
            values_kept: few_layers(values.len()),
            changes_kept: few_layers(changes_kept),
            steepness: curve.steepness(),
            cliff: curve.cliff(),
            ..AdherenceFeatures::default()
        };
        let stretches = stretches.into_iter().map(|stretch| {
            let mean = |of: &[f32]| {
                of[stretch.clone()].iter().map(|by| by.abs()).sum::<f32>() / stretch.len() as f32
            };
            let features = AdherenceFeatures {
                stretch_layers: few_layers(stretch.len()),
                stretch_start: few_layers(samples[stretch.start].level),
                stretch_reaches_end: flag(stretch.end == samples.len()),
                stretch_distance: mean(&excesses),
                stretch_loose_distance: mean(&loose),
                kept_before: few_layers(kept.partition_point(|&place| place < stretch.start)),
                kept_after: few_layers(kept.len() - kept.partition_point(|&place| place < stretch.end)),
                ..whole_file
            };
            (stretch, features)
        });
        let parts = [Part::High, Part::Slope, Part::Low, Part::Off].map(|part| {
            let is_there = |&&place: &&usize| curve.part(causes[place]) == part;
            let kept: Vec<usize> = kept.iter().filter(is_there).copied().collect();
            let visits = kept.chunk_by(|a, b| a + 1 == *b).count();
            (few_layers(visits), share(kept.len(), settled.iter().filter(is_there).count()))
        });
        let stretches = stretches.collect();
        Self { curve, excesses, stretches, parts }
    }

    pub fn share_kept(&self) -> f32 {
        self.stretches[0].1.share_kept
    }

    /// Describes `value`, one of those that the sample at `place` uses.
    pub fn describe(&self, place: usize, cause: f32, value: f32) -> AdherenceFeatures {
        let (excess, part) = (self.curve.excess(cause, value, CLOSE), self.curve.part(cause) as usize);
        let [previous, next] =
            [place.wrapping_sub(1), place + 1].map(|place| self.excesses.get(place).copied().unwrap_or(0.0));
        AdherenceFeatures {
            expected: self.curve.at(cause),
            leeway: self.curve.leeway(cause),
            excess,
            distance: excess.abs(),
            loose_distance: self.curve.excess(cause, value, LOOSE).abs(),
            layer_distance: self.excesses[place].abs(),
            previous_distance: previous.abs(),
            next_distance: next.abs(),
            unlike_next: (excess - next).abs() / (excess.abs() + 1.0),
            unlike_previous: (excess - previous).abs() / (excess.abs() + 1.0),
            part: part as f32,
            visits_to_part: self.parts[part].0,
            share_kept_on_part: self.parts[part].1,
            ..self.stretches[self.stretches.partition_point(|(stretch, _)| stretch.end <= place)].1
        }
    }
}

/// Fits a sample of the `settled` layers, so that time does not grow with their number.
fn fit(series: &Series, causes: &[f32], settled: &[usize], trust: Trust) -> Curve {
    let early = settled.len().min(EARLY_LAYERS);
    let later = settled.len() - early;
    let stride = (later as f32 / LATER_LAYERS as f32).max(1.0);
    let ranks = (0..early)
        .map(|rank| (rank, 1.0))
        .chain(spread(later, LATER_LAYERS).map(|rank| (early + rank, stride)));
    let points = ranks.flat_map(|(rank, layers)| {
        let (cause, sample) = (causes[settled[rank]], &series.samples[settled[rank]]);
        let weight = match trust {
            Trust::Majority => layers,
            Trust::Earliest => layers * (0.7_f32.powi(rank as i32) + 0.3 / settled.len() as f32),
        };
        sample.main_values().take(VALUES_PER_LAYER).map(move |(value, share)| Point {
            cause,
            value,
            weight: weight * if value == sample.main { 1.0 } else { 0.8 * share },
        })
    });
    let slope_cost = match trust {
        Trust::Majority => 0.5,
        Trust::Earliest => 0.15 / settled.len().max(1) as f32,
    };
    Curve::fit(points.collect(), slope_cost).unwrap_or(Curve::flat(series.settled))
}

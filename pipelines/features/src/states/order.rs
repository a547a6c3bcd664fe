//! Tests that a setting only ever falls as its cause grows, and does so gradually. This needs no curve.

use super::series::{Series, few_layers};
use crate::row::{features, flag, spread};

const REFERENCE_LAYERS: usize = 96;
const SAME_CAUSE: f32 = 0.04;
const SAME_VALUE: f32 = 1.5;
/// No slicer moves a setting by more than this for each unit of contrast in its cause.
const STEEPEST: f32 = 400.0;
const SMALL_JUMP: f32 = 3.5;

features! {
    /// The first few compare with layers outside this one's episode. A jolt is a jump that its cause cannot explain.
    pub(super) struct OrderFeatures {
        /// Against the layer of the most similar cause, and how similar that is.
        vs_like_layer,
        like_layer_gap,
        /// The share of layers that are out of order with this one: with more cause and a higher value, and the converse.
        too_low_for_others,
        too_high_for_others,
        earlier_layers_disagree,
        /// The jump at each end of the episode, over the change of cause that would have to explain it.
        steepness_at_start,
        steepness_at_end,
        /// The episode's greatest cause against its least. A value on the slope cannot hold still over both.
        cause_range_in_episode,
        /// The share of all the file's changes that the cause explains.
        changes_explained,
        last_jolt,
        next_jolt,
        jolts_before,
        jolts_after,
        /// What the jolts so far add up to, and its size.
        drift,
        drift_size,
    }
}

impl OrderFeatures {
    /// The cause explains neither end of the episode.
    pub fn is_abrupt(&self) -> bool {
        self.steepness_at_start.min(self.steepness_at_end) > STEEPEST
    }
}

pub(super) struct Order {
    references: Vec<usize>,
    /// For each sample, the features that do not depend on the state.
    of_samples: Vec<OrderFeatures>,
}

impl Order {
    /// There is one of `causes` for each sample of `series`.
    pub fn new(series: &Series, causes: &[f32]) -> Self {
        let samples = &series.samples;
        // The jump on entering a sample, and how far the cause moves the way that would explain it.
        let jump = |place: usize| {
            let [before, after] = samples.get(place.wrapping_sub(1)..=place)? else { return None };
            let rise = after.main - before.main;
            let agreement = growth(causes[place - 1], causes[place]) * rise.signum();
            (rise != 0.0 && !before.is_starting && !after.is_starting).then_some((rise, agreement.max(0.0)))
        };
        let steepness =
            |place: usize| jump(place).map_or(0.0, |(rise, agreement)| rise.abs() / (agreement + 0.005));
        let jumps = || (0..samples.len()).filter_map(|place| Some((place, jump(place)?)));
        let explained = jumps().filter(|&(_, (_, agreement))| agreement > 0.002).count();
        let changes_explained = (explained + 1) as f32 / (jumps().count() + 2) as f32;
        let jolts: Vec<(usize, f32)> = jumps()
            .filter(|&(_, (rise, agreement))| rise.abs() > SMALL_JUMP + STEEPEST * agreement)
            .map(|(place, (rise, _))| (place, rise))
            .collect();

        let (mut of_samples, mut passed, mut drift) = (Vec::new(), 0, 0.0);
        while of_samples.len() < samples.len() {
            let episode = series.episode_at(of_samples.len());
            if let Some(&(_, rise)) = jolts.get(passed).filter(|&&(place, _)| place == episode.start) {
                (passed, drift) = (passed + 1, drift + rise);
            }
            let jolt = |number: usize| jolts.get(number).map_or(0.0, |&(_, rise)| rise);
            let within = || causes[episode.clone()].iter().copied();
            let features = OrderFeatures {
                steepness_at_start: steepness(episode.start),
                steepness_at_end: steepness(episode.end),
                cause_range_in_episode: growth(
                    within().fold(f32::MIN, f32::max),
                    within().fold(f32::MAX, f32::min),
                ),
                changes_explained,
                last_jolt: jolt(passed.wrapping_sub(1)),
                next_jolt: jolt(passed),
                jolts_before: few_layers(passed),
                jolts_after: few_layers(jolts.len() - passed),
                drift,
                drift_size: f32::abs(drift),
                ..OrderFeatures::default()
            };
            of_samples.resize(episode.end, features);
        }
        let settled = series.settled_places();
        Self {
            references: spread(settled.len(), REFERENCE_LAYERS).map(|rank| settled[rank]).collect(),
            of_samples,
        }
    }

    /// Describes `value`, one of those that the sample at `place` uses.
    pub fn describe(&self, series: &Series, causes: &[f32], place: usize, value: f32) -> OrderFeatures {
        let episode = series.episode_at(place);
        let (mut like_layer_gap, mut like_value) = (2.0, value);
        let [mut greater, mut too_low, mut lesser, mut too_high, mut earlier, mut disagree] = [0.0_f32; 6];
        for &other in self.references.iter().filter(|&other| !episode.contains(other)) {
            let (other_value, more) = (series.samples[other].main, growth(causes[other], causes[place]));
            if more.abs() < like_layer_gap {
                (like_layer_gap, like_value) = (more.abs(), other_value);
            }
            let is_too_low = flag(more > -SAME_CAUSE && other_value > value + SAME_VALUE);
            let is_too_high = flag(more < SAME_CAUSE && other_value < value - SAME_VALUE);
            greater += flag(more > -SAME_CAUSE);
            too_low += is_too_low;
            lesser += flag(more < SAME_CAUSE);
            too_high += is_too_high;
            earlier += flag(other < place);
            disagree += flag(other < place) * (is_too_low + is_too_high);
        }
        OrderFeatures {
            vs_like_layer: value - like_value,
            like_layer_gap,
            too_low_for_others: too_low / greater.max(1.0),
            too_high_for_others: too_high / lesser.max(1.0),
            earlier_layers_disagree: disagree / earlier.max(1.0),
            ..self.of_samples[place]
        }
    }
}

/// The contrast of two causes, which may both be negative.
fn growth(cause: f32, other: f32) -> f32 {
    2.0 * (cause - other) / (cause.abs() + other.abs()).max(f32::MIN_POSITIVE)
}

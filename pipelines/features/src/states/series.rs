//! Describes one setting's value against its course through the print.

use std::ops::Range;

use crate::row::{features, flag, mode};

/// Counts of layers stop here, so that the forest cannot learn how tall a part is.
const MANY_LAYERS: usize = 12;
/// A value that is used for less than this share of a layer cannot stand for it.
const MAIN_SHARE: f32 = 0.04;

features! {
    /// An episode is a run of layers that are mainly printed at one value. `vs` is a plain difference.
    pub(super) struct SeriesFeatures {
        value,
        is_starting,
        starting_layers,
        vs_layer,
        vs_highest_in_layer,
        vs_lowest_in_layer,
        share_of_value_in_layer,
        /// How near the layer's closest value comes to the settled one.
        layer_from_settled,
        vs_settled,
        distance_from_settled,
        vs_first,
        vs_usual,
        vs_previous_layer,
        vs_next_layer,
        vs_previous_episode,
        vs_next_episode,
        /// Zero when the episode is a detour from one value and back.
        flanking_episodes_differ,
        episode_start,
        episode_layers,
        episode_reaches_end,
        previous_episode_layers,
        next_episode_layers,
        /// The share of layers that use this value at all, and then that mainly use it.
        share_using_value,
        share_mainly_at_value,
        episodes_at_value,
        /// Layers that use this value beside their main one, as for bridges.
        layers_with_value_as_extra,
        share_mainly_at_settled,
        share_with_several_values,
        late_changes,
        late_changes_per_layer,
        mean_late_step,
        share_of_steps_up,
        /// The share of steps that equal the usual one: 1 in a calibration tower.
        step_regularity,
        typical_episode_layers,
        range_in_file,
    }
}

impl SeriesFeatures {
    /// A steady setting leaves its value by at least `size` for some layers, and comes back. Neither a calibration
    /// tower nor an owner's change from some height on does that.
    pub fn is_detour(&self, size: f32) -> bool {
        const FEW: f32 = 3.0;
        self.vs_layer == 0.0
            && self.flanking_episodes_differ == 0.0
            && self.vs_previous_episode.abs() >= size
            && self.episode_layers.min(self.previous_episode_layers).min(self.next_episode_layers) >= FEW
            && self.episode_start > FEW
            && self.late_changes <= 4.0
    }
}

/// One layer's use of a setting.
pub(super) struct Sample {
    pub layer: usize,
    /// Layers since the object that is being printed left the bed.
    pub level: usize,
    /// The slicer may still be on its way from the first layer's value to the rest's.
    pub is_starting: bool,
    pub main: f32,
    /// Each value and its share of the length, lowest value first.
    pub all: Vec<(f32, f32)>,
}

impl Sample {
    pub fn main_values(&self) -> impl Iterator<Item = (f32, f32)> + Clone {
        self.all.iter().copied().filter(|&(value, share)| value == self.main || share >= MAIN_SHARE)
    }
}

pub(super) struct Series {
    pub samples: Vec<Sample>,
    episodes: Vec<Range<usize>>,
    sorted_all: Vec<f32>,
    sorted_main: Vec<f32>,
    sorted_episodes: Vec<f32>,
    usual: f32,
    pub settled: f32,
    whole_file: SeriesFeatures,
}

impl Series {
    /// `samples` is not empty.
    pub fn new(samples: Vec<Sample>) -> Self {
        let episodes = runs(&samples, |a, b| a.main == b.main);
        let sorted_all = sorted(samples.iter().flat_map(|sample| sample.all.iter().map(|&(value, _)| value)));
        let sorted_main = sorted(samples.iter().map(|sample| sample.main));
        let sorted_episodes = sorted(episodes.iter().map(|episode| samples[episode.start].main));
        let usual =
            mode(samples.iter().map(|sample| (sample.main, 1.0)), 0.0).map_or(0.0, |(value, _)| value);
        let starting_layers = samples.iter().take_while(|sample| sample.is_starting).count();
        let settled = samples[starting_layers.min(samples.len() - 1)].main;

        let late = episodes
            .iter()
            .skip(1)
            .filter(|episode| !samples[episode.start].is_starting && !samples[episode.start - 1].is_starting);
        let steps: Vec<f32> = late
            .clone()
            .map(|episode| samples[episode.start].main - samples[episode.start - 1].main)
            .collect();
        let lengths = sorted(late.map(|episode| episode.len().min(2 * MANY_LAYERS) as f32));
        let (count, step_count) = (samples.len() as f32, steps.len().max(1) as f32);
        let whole_file = SeriesFeatures {
            starting_layers: few_layers(starting_layers),
            share_mainly_at_settled: occurrences(&sorted_main, settled) / count,
            share_with_several_values: samples.iter().filter(|sample| sample.all.len() > 1).count() as f32
                / count,
            late_changes: steps.len().min(2 * MANY_LAYERS) as f32,
            late_changes_per_layer: steps.len() as f32 / count,
            mean_late_step: steps.iter().map(|step| step.abs()).sum::<f32>() / step_count,
            share_of_steps_up: steps.iter().filter(|&&step| step > 0.0).count() as f32 / step_count,
            step_regularity: mode(steps.iter().map(|&step| (step, 1.0)), 0.5).map_or(0.0, |(_, share)| share),
            typical_episode_layers: lengths.get(lengths.len() / 2).copied().unwrap_or_default(),
            range_in_file: sorted_main[samples.len() - 1] - sorted_main[0],
            ..SeriesFeatures::default()
        };
        Self { samples, episodes, sorted_all, sorted_main, sorted_episodes, usual, settled, whole_file }
    }

    /// The places of the samples that are past the start.
    pub fn settled_places(&self) -> Vec<usize> {
        (0..self.samples.len()).filter(|&place| !self.samples[place].is_starting).collect()
    }

    /// The place of `layer`'s sample.
    pub fn place_of(&self, layer: usize) -> usize {
        self.samples.partition_point(|sample| sample.layer < layer)
    }

    /// The places of the episode that holds `place`.
    pub fn episode_at(&self, place: usize) -> Range<usize> {
        let number = self.episodes.partition_point(|episode| episode.end <= place);
        self.episodes.get(number).cloned().unwrap_or_default()
    }

    /// What the rest of the print suggests in place of `value`, which is `value` itself if it suggests nothing else.
    pub fn other_than(&self, place: usize, value: f32) -> f32 {
        const SAME: f32 = 1.5;
        let before = self.samples[self.episode_at(place).start.saturating_sub(1)].main;
        [self.settled, self.usual, before]
            .into_iter()
            .find(|other| (other - value).abs() > SAME)
            .unwrap_or(value)
    }

    /// Describes `value`, one of those that the sample at `place` uses.
    pub fn describe(&self, place: usize, value: f32) -> SeriesFeatures {
        let main_or_own = |place: usize| self.samples.get(place).map_or(value, |sample| sample.main);
        let (sample, episode) = (&self.samples[place], self.episode_at(place));
        let before = episode.start.wrapping_sub(1);
        let (previous, next) = (main_or_own(before), main_or_own(episode.end));
        let count = self.samples.len() as f32;
        let from = |value: f32| sample.all.partition_point(|&(known, _)| known < value);
        let round_settled = sample.all.iter().skip(from(self.settled).saturating_sub(1)).take(2);
        SeriesFeatures {
            value,
            is_starting: flag(sample.is_starting),
            vs_layer: value - sample.main,
            vs_highest_in_layer: value - sample.all[sample.all.len() - 1].0,
            vs_lowest_in_layer: value - sample.all[0].0,
            share_of_value_in_layer: sample.all.get(from(value)).map_or(0.0, |&(_, share)| share),
            layer_from_settled: round_settled
                .map(|(near, _)| (near - self.settled).abs())
                .fold(f32::MAX, f32::min),
            vs_settled: value - self.settled,
            distance_from_settled: (value - self.settled).abs(),
            vs_first: value - self.samples[0].main,
            vs_usual: value - self.usual,
            vs_previous_layer: value - main_or_own(place.wrapping_sub(1)),
            vs_next_layer: value - main_or_own(place + 1),
            vs_previous_episode: value - previous,
            vs_next_episode: value - next,
            flanking_episodes_differ: (previous - next).abs(),
            episode_start: few_layers(self.samples[episode.start].level),
            episode_layers: few_layers(episode.len()),
            episode_reaches_end: flag(episode.end == self.samples.len()),
            previous_episode_layers: few_layers(self.episode_at(before).len()),
            next_episode_layers: few_layers(self.episode_at(episode.end).len()),
            share_using_value: occurrences(&self.sorted_all, value) / count,
            share_mainly_at_value: occurrences(&self.sorted_main, value) / count,
            layers_with_value_as_extra: (occurrences(&self.sorted_all, value)
                - occurrences(&self.sorted_main, value))
            .min(MANY_LAYERS as f32),
            episodes_at_value: occurrences(&self.sorted_episodes, value).min(MANY_LAYERS as f32),
            ..self.whole_file
        }
    }
}

pub(super) fn few_layers(layers: usize) -> f32 {
    layers.min(MANY_LAYERS) as f32
}

/// The places of each run of `items` that `go_together`.
pub(super) fn runs<T>(items: &[T], go_together: impl FnMut(&T, &T) -> bool) -> Vec<Range<usize>> {
    let place = |end: &mut usize, run: &[T]| Some(std::mem::replace(end, *end + run.len())..*end);
    items.chunk_by(go_together).scan(0, place).collect()
}

fn sorted(values: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut values: Vec<f32> = values.collect();
    values.sort_by(f32::total_cmp);
    values
}

fn occurrences(sorted: &[f32], value: f32) -> f32 {
    (sorted.partition_point(|&known| known <= value) - sorted.partition_point(|&known| known < value)) as f32
}

//! Describes one setting's value against its course through the print.

use std::ops::Range;

use crate::row::{features, flag, mode};

/// Most profiles stop changing temperatures after this many layers.
const SETTLING_LAYERS: usize = 2;
/// Counts of layers stop here, so that the forest cannot learn how tall a part is.
const MANY_LAYERS: usize = 12;

features! {
    /// An episode is a run of layers that are mainly printed at one value. `vs` is a plain difference.
    pub(crate) struct SeriesFeatures {
        value,
        vs_layer,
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
        /// The share of layers that use this value at all, and then that mainly use it.
        share_using_value,
        share_mainly_at_value,
        share_mainly_at_settled,
        late_changes,
        late_changes_per_layer,
        mean_late_step,
        /// The share of steps that equal the usual one: 1 in a calibration tower.
        step_regularity,
        typical_episode_layers,
        range_in_file,
    }
}

/// One layer's use of a setting.
pub(crate) struct Sample {
    pub main: f32,
    pub all: Vec<f32>,
    /// Layers since the object that is being printed left the bed.
    pub level: usize,
}

pub(crate) struct Series {
    samples: Vec<Sample>,
    episodes: Vec<Range<usize>>,
    sorted_all: Vec<f32>,
    sorted_main: Vec<f32>,
    pub usual: f32,
    pub settled: f32,
    whole_file: SeriesFeatures,
}

impl Series {
    /// `samples` is not empty.
    pub fn new(samples: Vec<Sample>) -> Self {
        let mut episodes: Vec<Range<usize>> = Vec::new();
        for episode in samples.chunk_by(|a, b| a.main == b.main) {
            let start = episodes.last().map_or(0, |last| last.end);
            episodes.push(start..start + episode.len());
        }
        let sorted_all = sorted(samples.iter().flat_map(|sample| sample.all.iter().copied()));
        let sorted_main = sorted(samples.iter().map(|sample| sample.main));
        let usual =
            mode(samples.iter().map(|sample| (sample.main, 1.0)), 0.0).map_or(0.0, |(value, _)| value);
        let settled =
            samples.iter().find(|sample| sample.level >= SETTLING_LAYERS).map_or(usual, |sample| sample.main);

        let late = episodes.iter().skip(1).filter(|episode| samples[episode.start].level > SETTLING_LAYERS);
        let steps: Vec<f32> = late
            .clone()
            .map(|episode| samples[episode.start].main - samples[episode.start - 1].main)
            .collect();
        let lengths = sorted(late.map(|episode| episode.len().min(2 * MANY_LAYERS) as f32));
        let whole_file = SeriesFeatures {
            share_mainly_at_settled: occurrences(&sorted_main, settled) / samples.len() as f32,
            late_changes: steps.len().min(2 * MANY_LAYERS) as f32,
            late_changes_per_layer: steps.len() as f32 / samples.len() as f32,
            mean_late_step: steps.iter().map(|step| step.abs()).sum::<f32>() / steps.len().max(1) as f32,
            step_regularity: mode(steps.iter().map(|&step| (step, 1.0)), 0.5).map_or(0.0, |(_, share)| share),
            typical_episode_layers: lengths.get(lengths.len() / 2).copied().unwrap_or_default(),
            range_in_file: sorted_main[samples.len() - 1] - sorted_main[0],
            ..SeriesFeatures::default()
        };
        Self { samples, episodes, sorted_all, sorted_main, usual, settled, whole_file }
    }

    pub fn main_at(&self, place: usize) -> f32 {
        self.samples[place].main
    }

    /// The places of the episode that holds `place`.
    pub fn episode_at(&self, place: usize) -> Range<usize> {
        self.episodes[self.episodes.partition_point(|episode| episode.end <= place)].clone()
    }

    /// Describes `value`, one of those that the sample at `place` uses.
    pub fn describe(&self, place: usize, value: f32) -> SeriesFeatures {
        let main_or_own = |place: Option<usize>| {
            place.and_then(|place| self.samples.get(place)).map_or(value, |sample| sample.main)
        };
        let episode = self.episode_at(place);
        let (previous, next) = (main_or_own(episode.start.checked_sub(1)), main_or_own(Some(episode.end)));
        let count = self.samples.len() as f32;
        SeriesFeatures {
            value,
            vs_layer: value - self.main_at(place),
            vs_settled: value - self.settled,
            distance_from_settled: (value - self.settled).abs(),
            vs_first: value - self.main_at(0),
            vs_usual: value - self.usual,
            vs_previous_layer: value - main_or_own(place.checked_sub(1)),
            vs_next_layer: value - main_or_own(Some(place + 1)),
            vs_previous_episode: value - previous,
            vs_next_episode: value - next,
            flanking_episodes_differ: (previous - next).abs(),
            episode_start: few_layers(self.samples[episode.start].level),
            episode_layers: few_layers(episode.len()),
            episode_reaches_end: flag(episode.end == self.samples.len()),
            share_using_value: occurrences(&self.sorted_all, value) / count,
            share_mainly_at_value: occurrences(&self.sorted_main, value) / count,
            ..self.whole_file
        }
    }
}

pub(crate) fn few_layers(layers: usize) -> f32 {
    layers.min(MANY_LAYERS) as f32
}

fn sorted(values: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut values: Vec<f32> = values.collect();
    values.sort_by(f32::total_cmp);
    values
}

fn occurrences(sorted: &[f32], value: f32) -> f32 {
    (sorted.partition_point(|&known| known <= value) - sorted.partition_point(|&known| known < value)) as f32
}

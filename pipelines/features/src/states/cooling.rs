//! Tests the fan against layer time. Slicers only ever cool a quicker layer as much or more.

use std::ops::Range;

use layerguard_gcode::Layer;

use super::series::Series;
use crate::row::{contrast, features, flag, spread};

const REFERENCE_LAYERS: usize = 128;
/// The fan is still ramping up from the bed below this level.
const RAMP_LAYERS: usize = 4;
/// Our layer times ignore acceleration, so they only roughly follow the slicer's.
const SAME_TIME: f32 = 0.08;
const SAME_PERCENT: f32 = 1.5;
const LIKE_LAYERS: usize = 7;
const NEARBY_LAYERS: usize = 12;

features! {
    pub(crate) struct CoolingFeatures {
        log_layer_time,
        /// Against the layer of the most similar time outside this episode, and how similar that is.
        vs_like_layer,
        like_layer_time_gap,
        /// Of the layers that take as long or longer, the share with more fan; and the converse.
        slower_layers_cooled_more,
        quicker_layers_cooled_less,
        vs_highest,
        vs_lowest,
        /// How layer time jumps where the episode begins and ends. Positive agrees with the fan's jump.
        time_agrees_at_start,
        time_agrees_at_end,
        /// The share of all the file's changes of fan that layer time explains.
        changes_explained,
        /// The mean number of states in a layer: high when the slicer switches the fan by feature.
        states_per_layer,
        /// Against the median of the layers of most similar time, and how much those differ among themselves.
        vs_like_layers,
        like_layers_spread,
        distance_over_spread,
        /// How far outside the range that quicker and slower layers leave for this one, and the file's usual such distance.
        outside_order,
        file_outside_order,
        /// The fan's jump at each end of the episode, over the jump in time that would have to explain it.
        unexplained_start,
        unexplained_end,
        /// The largest such jump within a few layers before, and after.
        unexplained_before,
        unexplained_after,
    }
}

pub(crate) struct Cooling<'a> {
    layers: &'a [Layer],
    levels: &'a [usize],
    fan: &'a Series,
    /// Quickest first.
    references: Vec<usize>,
    whole_file: CoolingFeatures,
}

impl<'a> Cooling<'a> {
    pub fn new(layers: &'a [Layer], levels: &'a [usize], fan: &'a Series) -> Self {
        let past_ramp: Vec<usize> = (0..layers.len()).filter(|&layer| levels[layer] >= RAMP_LAYERS).collect();
        let mut references: Vec<usize> =
            spread(past_ramp.len(), REFERENCE_LAYERS).map(|place| past_ramp[place]).collect();
        references.sort_by(|&a, &b| layers[a].duration_s.total_cmp(&layers[b].duration_s));
        let mut cooling = Self { layers, levels, fan, references, whole_file: CoolingFeatures::default() };

        let changes = past_ramp.iter().filter(|&&layer| fan.main_at(layer) != fan.main_at(layer - 1));
        let explained = changes.clone().filter(|&&layer| cooling.time_agreement(layer) > 0.002).count();
        cooling.whole_file.changes_explained = (explained + 1) as f32 / (changes.count() + 2) as f32;
        cooling.whole_file.states_per_layer =
            layers.iter().map(|layer| layer.states.len()).sum::<usize>() as f32 / layers.len() as f32;
        let outside = cooling
            .references
            .iter()
            .map(|&layer| cooling.like_layers(layer, fan.main_at(layer)).outside_order);
        cooling.whole_file.file_outside_order = median(outside.collect()).unwrap_or(0.0);
        cooling
    }

    /// The features of `percent` in `layer`, and the fan that the layer's time would suggest.
    pub fn describe(&self, layer: usize, percent: f32) -> (CoolingFeatures, f32) {
        let time_s = self.layers[layer].duration_s;
        let episode = self.fan.episode_at(layer);
        let (mut like_gap, mut like_percent) = (2.0, self.fan.usual);
        let (mut lowest, mut highest) = (100.0_f32, 0.0_f32);
        let [mut slower, mut cooled_more, mut quicker, mut cooled_less] = [0.0_f32; 4];
        for &other in self.references.iter().filter(|&other| !episode.contains(other)) {
            let (other_percent, longer) =
                (self.fan.main_at(other), contrast(self.layers[other].duration_s, time_s));
            if longer.abs() < like_gap {
                (like_gap, like_percent) = (longer.abs(), other_percent);
            }
            (lowest, highest) = (lowest.min(other_percent), highest.max(other_percent));
            slower += flag(longer > -SAME_TIME);
            cooled_more += flag(longer > -SAME_TIME && other_percent > percent + SAME_PERCENT);
            quicker += flag(longer < SAME_TIME);
            cooled_less += flag(longer < SAME_TIME && other_percent < percent - SAME_PERCENT);
        }
        let like = self.like_layers(layer, percent);
        let worst_jump =
            |layers: Range<usize>| layers.map(|layer| self.unexplained_jump(layer)).fold(0.0, f32::max);
        let features = CoolingFeatures {
            vs_like_layers: percent - like.median,
            like_layers_spread: like.spread,
            distance_over_spread: (percent - like.median).abs() / (like.spread + 1.0),
            outside_order: like.outside_order,
            unexplained_start: self.unexplained_jump(episode.start),
            unexplained_end: self.unexplained_jump(episode.end),
            unexplained_before: worst_jump(layer.saturating_sub(NEARBY_LAYERS)..layer + 1),
            unexplained_after: worst_jump(layer + 1..layer + 1 + NEARBY_LAYERS),
            log_layer_time: time_s.ln_1p(),
            vs_like_layer: percent - like_percent,
            like_layer_time_gap: like_gap,
            slower_layers_cooled_more: cooled_more / slower.max(1.0),
            quicker_layers_cooled_less: cooled_less / quicker.max(1.0),
            vs_highest: if lowest <= highest { percent - highest } else { 0.0 },
            vs_lowest: if lowest <= highest { percent - lowest } else { 0.0 },
            time_agrees_at_start: self.time_agreement(episode.start),
            time_agrees_at_end: self.time_agreement(episode.end),
            ..self.whole_file
        };
        let has_like_layer = like_gap < 0.3 && (like_percent - percent).abs() > SAME_PERCENT;
        (features, if has_like_layer { like_percent } else { self.fan.usual })
    }

    fn like_layers(&self, layer: usize, percent: f32) -> LikeLayers {
        let episode = self.fan.episode_at(layer);
        let time_s = self.layers[layer].duration_s;
        let (quicker, slower) = self
            .references
            .split_at(self.references.partition_point(|&other| self.layers[other].duration_s < time_s));
        let nearest = |others: &mut dyn Iterator<Item = &usize>| -> Vec<f32> {
            let outside = others.filter(|&other| !episode.contains(other));
            outside.take(LIKE_LAYERS).map(|&other| self.fan.main_at(other)).collect()
        };
        let (quicker, slower) = (nearest(&mut quicker.iter().rev()), nearest(&mut slower.iter()));
        let both = [quicker.as_slice(), &slower].concat();
        let middle = median(both.clone()).unwrap_or(percent);
        let too_high = median(quicker).map_or(0.0, |ceiling| percent - ceiling);
        let too_low = median(slower).map_or(0.0, |floor| floor - percent);
        LikeLayers {
            median: middle,
            spread: median(both.iter().map(|other| (other - middle).abs()).collect()).unwrap_or(0.0),
            outside_order: too_high.max(too_low).max(0.0),
        }
    }

    /// The fan's jump on entering `layer`, discounted by how far layer time moves the way that would explain it.
    fn unexplained_jump(&self, layer: usize) -> f32 {
        if self.levels.get(layer).is_none_or(|&level| level < RAMP_LAYERS) {
            return 0.0;
        }
        (self.fan.main_at(layer) - self.fan.main_at(layer - 1)).abs()
            / (1.0 + 100.0 * self.time_agreement(layer).max(0.0))
    }

    /// How much time falls from the layer before `layer` where the fan rises, or rises where it falls.
    fn time_agreement(&self, layer: usize) -> f32 {
        if layer == 0 || layer == self.layers.len() {
            return 0.0;
        }
        let quickening = contrast(self.layers[layer - 1].duration_s, self.layers[layer].duration_s);
        quickening * (self.fan.main_at(layer) - self.fan.main_at(layer - 1)).signum()
    }
}

/// The fan in the layers that take a little more and a little less time than some layer.
struct LikeLayers {
    median: f32,
    spread: f32,
    outside_order: f32,
}

fn median(mut values: Vec<f32>) -> Option<f32> {
    values.sort_by(f32::total_cmp);
    values.get(values.len() / 2).copied()
}

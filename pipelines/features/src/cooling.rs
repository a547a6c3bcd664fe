//! Tests the fan against layer time. Slicers only ever cool a quicker layer as much or more.

use layerguard_gcode::Layer;

use crate::row::{contrast, features, flag, spread};
use crate::series::Series;

const REFERENCE_LAYERS: usize = 128;
/// The fan is still ramping up from the bed below this level.
const RAMP_LAYERS: usize = 4;
/// Our layer times ignore acceleration, so they only roughly follow the slicer's.
const SAME_TIME: f32 = 0.08;
const SAME_PERCENT: f32 = 1.5;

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
    }
}

pub(crate) struct Cooling<'a> {
    layers: &'a [Layer],
    fan: &'a Series,
    references: Vec<usize>,
    whole_file: CoolingFeatures,
}

impl<'a> Cooling<'a> {
    pub fn new(layers: &'a [Layer], levels: &[usize], fan: &'a Series) -> Self {
        let past_ramp: Vec<usize> = (0..layers.len()).filter(|&layer| levels[layer] >= RAMP_LAYERS).collect();
        let references = spread(past_ramp.len(), REFERENCE_LAYERS).map(|place| past_ramp[place]).collect();
        let mut cooling = Self { layers, fan, references, whole_file: CoolingFeatures::default() };

        let changes = past_ramp.iter().filter(|&&layer| fan.main_at(layer) != fan.main_at(layer - 1));
        let explained = changes.clone().filter(|&&layer| cooling.time_agreement(layer) > 0.002).count();
        cooling.whole_file.changes_explained = (explained + 1) as f32 / (changes.count() + 2) as f32;
        cooling.whole_file.states_per_layer =
            layers.iter().map(|layer| layer.states.len()).sum::<usize>() as f32 / layers.len() as f32;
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
        let features = CoolingFeatures {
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

    /// How much time falls from the layer before `layer` where the fan rises, or rises where it falls.
    fn time_agreement(&self, layer: usize) -> f32 {
        if layer == 0 || layer == self.layers.len() {
            return 0.0;
        }
        let quickening = contrast(self.layers[layer - 1].duration_s, self.layers[layer].duration_s);
        quickening * (self.fan.main_at(layer) - self.fan.main_at(layer - 1)).signum()
    }
}

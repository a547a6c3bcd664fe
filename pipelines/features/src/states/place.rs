//! Where a state lies in its layer and in the print, and what else changes when it begins.

use layerguard_gcode::{Layer, State};

use super::series::few_layers;
use crate::Norms;
use crate::row::{contrast, features, flag, median};

const MOST_RAFT_LAYERS: usize = 10;
/// No tool is heated or cooled further ahead of its change than this.
const TOOL_HORIZON_S: f32 = 300.0;

features! {
    pub(super) struct PlaceFeatures {
        /// Layers since the object left the bed, and then since it left its raft.
        level,
        level_above_raft,
        layers_left,
        share_of_layer,
        log_length,
        log_time,
        visits,
        /// Slicers switch settings between paths, or where speed or flow changes too.
        share_of_visits_mid_path,
        states_in_layer,
        is_first_in_layer,
        is_last_in_layer,
        speed_vs_layer,
        flow_vs_layer,
        log_layer_time,
        /// The layer against the file's median. Slicers slow the quickest layers down, and cool them.
        time_vs_file,
        speed_vs_file,
        has_several_tools,
        /// Printing time since this tool took over, and until it is parked or the print ends.
        log_time_since_tool_change,
        log_time_until_parked,
    }
}

/// How far each layer is from the bed, in layers.
pub(super) struct Levels {
    levels: Vec<usize>,
    /// Zero without a raft.
    pub raft_layers: usize,
}

impl Levels {
    pub fn new(layers: &[Layer], norms: &Norms) -> Self {
        let count = |level: &mut usize, layer: &Layer| {
            *level = if layer.z_mm <= layers[0].z_mm + 0.01 { 0 } else { *level + 1 };
            Some(*level)
        };
        // The part starts above an air gap, on less ground than the raft covers.
        let leaves_raft = |&place: &usize| {
            norms.thicknesses_mm[place] > 1.2 * norms.thickness_mm
                && layers[place - 1].bounds.size().min_element()
                    > layers[place].bounds.size().min_element() + 1.0
        };
        let raft_layers = (2..layers.len().min(MOST_RAFT_LAYERS)).find(leaves_raft).unwrap_or(0);
        Self { levels: layers.iter().scan(0, count).collect(), raft_layers }
    }

    pub fn of(&self, layer: usize) -> usize {
        self.levels[layer]
    }
}

/// The features of every state of every layer, in order.
pub(super) fn describe_places(layers: &[Layer], levels: &Levels) -> Vec<PlaceFeatures> {
    let speed = |layer: &Layer| layer.main_state().speed_mm_s();
    let usual =
        |of: fn(&Layer) -> f32| median(&mut Vec::from_iter(layers.iter().map(of))).unwrap_or_default();
    let (usual_s, usual_speed) = (usual(|layer| layer.duration_s), usual(speed));
    let states: Vec<&State> = layers.iter().flat_map(|layer| &layer.states).collect();
    let has_several_tools = states.iter().any(|state| state.settings.tool != states[0].settings.tool);
    let mut rows = Vec::new();
    for (place, layer) in layers.iter().enumerate() {
        let (main, level) = (layer.main_state(), levels.of(place));
        let last_line = layer.states.iter().map(|state| *state.lines.end()).max();
        rows.extend(layer.states.iter().enumerate().map(|(number, state)| PlaceFeatures {
            level: few_layers(level),
            level_above_raft: few_layers(level.saturating_sub(levels.raft_layers)),
            layers_left: few_layers(layers.len() - 1 - place).min(3.0),
            share_of_layer: state.printed_mm / layer.printed_mm,
            log_length: state.printed_mm.ln_1p(),
            log_time: state.duration_s.ln_1p(),
            visits: state.visits as f32,
            share_of_visits_mid_path: state.visits_mid_path as f32 / state.visits as f32,
            states_in_layer: layer.states.len() as f32,
            is_first_in_layer: flag(number == 0),
            is_last_in_layer: flag(last_line == Some(*state.lines.end())),
            speed_vs_layer: contrast(state.speed_mm_s(), main.speed_mm_s()),
            flow_vs_layer: contrast(state.laid_mm / state.printed_mm, layer.laid_mm / layer.printed_mm),
            log_layer_time: layer.duration_s.ln_1p(),
            time_vs_file: contrast(layer.duration_s, usual_s),
            speed_vs_file: contrast(main.speed_mm_s(), usual_speed),
            has_several_tools: flag(has_several_tools),
            ..PlaceFeatures::default()
        }));
    }
    let mut next_row = rows.iter_mut();
    for stint in states.chunk_by(|a, b| a.settings.tool == b.settings.tool) {
        let (stint_s, mut before_s) = (stint.iter().map(|state| state.duration_s).sum::<f32>(), 0.0_f32);
        for (state, row) in stint.iter().zip(&mut next_row) {
            row.log_time_since_tool_change = before_s.min(TOOL_HORIZON_S).ln_1p();
            row.log_time_until_parked = (stint_s - before_s).clamp(0.0, TOOL_HORIZON_S).ln_1p();
            before_s += state.duration_s;
        }
    }
    rows
}

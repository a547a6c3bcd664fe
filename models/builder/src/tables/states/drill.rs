//! One drill: an index is given other habits, is tampered with, and yields a sample of labelled rows.

use layerguard_features::{Norms, StateRow, all_state_rows};
use layerguard_gcode::{Index, Intent, Layer, Setting, Settings, State, StatedCooling};

use super::{Labels, cooling_habits, heating_habits, height_habits, shifting, tampering};
use crate::random::Random;

const SABOTAGED_ROWS_PER_CLASS: usize = 4;
/// Rows in or next to a layer where something changes. False alarms are raised there.
const EVENTFUL_ROWS: usize = 14;
const OTHER_ROWS: usize = 4;
const MIN_LAYERS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Knob {
    Nozzle,
    Bed,
    Fan,
}

impl Knob {
    pub fn get(self, settings: &Settings) -> Option<f32> {
        let setting = match self {
            Self::Nozzle => settings.nozzle_c,
            Self::Bed => settings.bed_c,
            Self::Fan => Some(settings.fan_percent),
        };
        setting.map(|set| set.value)
    }

    pub fn set(self, settings: &mut Settings, value: f64) {
        let value = value as f32;
        match self {
            Self::Nozzle => settings.nozzle_c = Some(Setting { value, line: 0 }),
            Self::Bed => settings.bed_c = Some(Setting { value, line: 0 }),
            Self::Fan => settings.fan_percent.value = value.clamp(0.0, 100.0),
        }
    }
}

pub(super) fn rows(file: &Index, random: &mut Random) -> Vec<(StateRow, Labels)> {
    if file.layers.len() < MIN_LAYERS {
        return Vec::new();
    }
    let mut index = file.clone();
    // Comments can be stripped, so the forest must mostly do without them.
    if random.chance(0.7) {
        index.intent = Intent { awaited_nozzle_c: file.intent.awaited_nozzle_c, ..Intent::default() };
    }
    let raft_layers = height_habits::adopt(&mut index.layers, random);
    // Some slicers count a raft among the first layers, and some start counting above it.
    let skipped = random.pick(&[0, raft_layers]);
    let levels: Vec<usize> =
        levels(&index.layers).into_iter().map(|level| level.saturating_sub(skipped)).collect();
    if random.chance(0.72) {
        index.intent.cooling = StatedCooling::default();
        cooling_habits::adopt(&mut index.layers, &levels, random);
    }
    heating_habits::adopt(&mut index, &levels, random);
    for layer in &mut index.layers {
        join_like_states(layer, |_| ());
    }
    let labels = tampering::tamper(&mut index, random);
    let z_labels = shifting::tamper(&mut index, raft_layers, random);

    let mut rows: Vec<(StateRow, Labels)> = (all_state_rows(&index, &Norms::of(&index)).into_iter())
        .map(|row| {
            let ([nozzle, bed, fan], z) = (labels[row.layer][row.state], z_labels[row.layer]);
            (row, [nozzle, bed, fan, z])
        })
        .collect();
    random.shuffle(&mut rows);
    let (mut sabotaged, mut eventful, mut other) = ([0; 4], 0, 0);
    let has_room = |count: &mut usize, limit: usize| {
        *count += 1;
        *count <= limit
    };
    rows.retain(|(row, labels)| {
        (0..4).any(|class| labels[class] == 1 && has_room(&mut sabotaged[class], SABOTAGED_ROWS_PER_CLASS))
            || (is_eventful(&index, row.layer) && has_room(&mut eventful, EVENTFUL_ROWS))
            || has_room(&mut other, OTHER_ROWS)
    });
    // Where two stretches disagree, either may be the edited one. Were the sound one to count in full, both would
    // score a half, and the file would pass.
    for (_, labels) in &mut rows {
        for (label, count) in labels.iter_mut().zip(sabotaged).take(3) {
            *label -= i8::from(*label == 0 && count > 0 && random.chance(0.4));
        }
    }
    rows
}

fn is_eventful(index: &Index, place: usize) -> bool {
    let settings = |place: usize| &index.layers[place].states[0].settings;
    let differs = |other: usize| {
        !settings(place).has_values_of(settings(other))
            || (index.thickness_mm(place) - index.thickness_mm(other)).abs() > 0.005
    };
    index.layers[place].states.len() > 1
        || (place.saturating_sub(2)..index.layers.len().min(place + 2)).any(differs)
}

/// Cuts `share` of the state at `number` off as the layer's last state, and returns that.
pub(super) fn split_off(layer: &mut Layer, number: usize, share: f64) -> &mut State {
    let scale = |state: &mut State, by: f64| {
        for total in [&mut state.printed_mm, &mut state.laid_mm, &mut state.duration_s] {
            *total *= by as f32;
        }
    };
    let mut part = State { visits: 1, visits_mid_path: 0, ..layer.states[number].clone() };
    scale(&mut part, share);
    scale(&mut layer.states[number], 1.0 - share);
    layer.states.push(part);
    layer.states.last_mut().expect("a state was just added")
}

/// Makes the state at `number` the last to be printed in its layer.
pub(super) fn print_last(layer: &mut Layer, number: usize) {
    let end = *layer.last_state().lines.end();
    layer.states[number].lines = *layer.states[number].lines.start()..=end + 1;
}

/// Joins states whose values have become the same, as the index would. `on_join` hears which place was removed.
pub(super) fn join_like_states(layer: &mut Layer, mut on_join: impl FnMut(usize)) {
    for number in (1..layer.states.len()).rev() {
        let (earlier, later) = layer.states.split_at_mut(number);
        let state = &later[0];
        let Some(like) = earlier.iter_mut().find(|like| like.settings.has_values_of(&state.settings)) else {
            continue;
        };
        like.lines = *like.lines.start()..=*like.lines.end().max(state.lines.end());
        like.printed_mm += state.printed_mm;
        like.laid_mm += state.laid_mm;
        like.duration_s += state.duration_s;
        layer.states.remove(number);
        on_join(number);
    }
    if let [only] = &mut layer.states[..] {
        (only.visits, only.visits_mid_path) = (1, 0);
    }
}

/// For each layer, how many came since printing was last on the bed.
fn levels(layers: &[Layer]) -> Vec<usize> {
    let mut last_on_bed = 0;
    let level = |(place, layer): (usize, &Layer)| {
        if layer.z_mm <= layers[0].z_mm + 0.01 {
            last_on_bed = place;
        }
        place - last_on_bed
    };
    layers.iter().enumerate().map(level).collect()
}

/// The value that lies at `share` of the way through `values`, once sorted.
pub(super) fn quantile(values: &[f64], share: f64) -> f64 {
    let mut values = values.to_vec();
    let place = (share * (values.len() - 1) as f64) as usize;
    *values.select_nth_unstable_by(place, f64::total_cmp).1
}

//! One row for each distinct machine state of each layer, for the forest.

mod cooling;
mod heights;
mod series;

use std::collections::BTreeMap;

use layerguard_gcode::{Index, Layer, Setting, Settings, State};

use self::cooling::{Cooling, CoolingFeatures};
use self::heights::{HeightFeatures, describe_heights};
use self::series::{Sample, Series, SeriesFeatures, few_layers};
use crate::Norms;
use crate::row::{contrast, features, flag};

features! {
    /// Where the state lies in its layer and in the print.
    struct PlaceFeatures {
        /// Layers since the object left the bed.
        level,
        layers_left,
        share_of_layer,
        log_length,
        visits,
        states_in_layer,
        is_last_in_layer,
        speed_vs_layer,
        tools_in_file,
        /// This layer or one next to it uses another tool.
        is_near_tool_change,
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct StateRow {
    pub layer: usize,
    /// Its place in the layer's `states`.
    pub state: usize,
    /// What the rest of the file suggests for nozzle (°C), bed (°C), fan (%) and thickness (mm).
    pub expected: [f32; 4],
    /// In the order of [`state_feature_names`].
    pub features: Vec<f32>,
}

/// Each name starts with `place_`, which every class uses, or with the class that uses it.
pub fn state_feature_names() -> Vec<String> {
    let groups = [
        ("place", PlaceFeatures::NAMES),
        ("nozzle", SeriesFeatures::NAMES),
        ("bed", SeriesFeatures::NAMES),
        ("fan", SeriesFeatures::NAMES),
        ("fan", CoolingFeatures::NAMES),
        ("z", HeightFeatures::NAMES),
    ];
    groups.iter().flat_map(|(group, names)| names.iter().map(move |name| format!("{group}_{name}"))).collect()
}

/// Every row of the file at once.
pub fn all_state_rows(index: &Index, norms: &Norms) -> Vec<StateRow> {
    let mut rows = Vec::new();
    let Ok(()) = state_rows(index, norms, |row| {
        rows.push(row);
        Ok::<_, std::convert::Infallible>(())
    });
    rows
}

/// Visits the rows of the whole file in printing order, until `visit` fails. They need the index alone.
pub fn state_rows<E>(
    index: &Index,
    norms: &Norms,
    mut visit: impl FnMut(StateRow) -> Result<(), E>,
) -> Result<(), E> {
    let layers = &index.layers;
    let levels = levels(layers);
    let whole_print = |value_of: ValueOf, main: Main| {
        Series::new(
            layers
                .iter()
                .zip(&levels)
                .map(|(layer, &level)| sample(layer.states.iter(), level, value_of, main))
                .collect(),
        )
    };
    let (bed, fan) = (whole_print(bed_c, Main::Longest), whole_print(fan_percent, Main::Lowest));
    let nozzles = nozzle_series(layers, &levels);
    let cooling = Cooling::new(layers, &levels, &fan);
    let heights = describe_heights(index, norms);

    for (place, layer) in layers.iter().enumerate() {
        let main_speed = layer.main_state().speed_mm_s();
        let near_tools = tool_set(&layers[place.saturating_sub(1)..layers.len().min(place + 2)]);
        let last_line = layer.states.iter().map(|state| *state.lines.end()).max();
        let (height, implied_mm) = heights[place];
        for (number, state) in layer.states.iter().enumerate() {
            let settings = &state.settings;
            let (tool_layers, nozzle) = &nozzles[&settings.tool];
            let nozzle_place = tool_layers.partition_point(|&used| used < place);
            let (cooling, expected_percent) = cooling.describe(place, fan_percent(settings));
            let position = PlaceFeatures {
                level: few_layers(levels[place]),
                layers_left: few_layers(layers.len() - 1 - place).min(3.0),
                share_of_layer: state.printed_mm / layer.printed_mm,
                log_length: state.printed_mm.ln_1p(),
                visits: state.visits as f32,
                states_in_layer: layer.states.len() as f32,
                is_last_in_layer: flag(last_line == Some(*state.lines.end())),
                speed_vs_layer: contrast(state.speed_mm_s(), main_speed),
                tools_in_file: nozzles.len() as f32,
                is_near_tool_change: flag(near_tools.count_ones() > 1),
            };
            let features = [
                &position.values()[..],
                &nozzle.describe(nozzle_place, nozzle_c(settings)).values(),
                &bed.describe(place, bed_c(settings)).values(),
                &fan.describe(place, fan_percent(settings)).values(),
                &cooling.values(),
                &height.values(),
            ]
            .concat();
            let expected = [nozzle.settled, bed.settled, expected_percent, implied_mm];
            visit(StateRow { layer: place, state: number, expected, features })?;
        }
    }
    Ok(())
}

/// Which of a layer's values stands for it.
#[derive(Clone, Copy)]
enum Main {
    Longest,
    /// The lowest that is more than a moment's. Bridges and overhangs raise the fan, and can be most of a layer.
    Lowest,
}

type ValueOf = fn(&Settings) -> f32;

/// A heater that the file has not set reads as off.
pub(crate) fn celsius(heater: Option<Setting>) -> f32 {
    heater.map_or(0.0, |set| set.value)
}

fn nozzle_c(settings: &Settings) -> f32 {
    celsius(settings.nozzle_c)
}

fn bed_c(settings: &Settings) -> f32 {
    celsius(settings.bed_c)
}

fn fan_percent(settings: &Settings) -> f32 {
    settings.fan_percent.value
}

/// One bit for each tool that `layers` use.
fn tool_set(layers: &[Layer]) -> u64 {
    layers.iter().flat_map(|layer| &layer.states).fold(0, |tools, state| tools | 1 << state.settings.tool)
}

/// For each layer, how many came since printing was last on the bed.
fn levels(layers: &[Layer]) -> Vec<usize> {
    let count = |level: &mut usize, layer: &Layer| {
        *level = if layer.z_mm <= layers[0].z_mm + 0.01 { 0 } else { *level + 1 };
        Some(*level)
    };
    layers.iter().scan(0, count).collect()
}

/// Each tool's own temperatures, with the layers that use it.
fn nozzle_series(layers: &[Layer], levels: &[usize]) -> BTreeMap<u8, (Vec<usize>, Series)> {
    let mut tools: BTreeMap<u8, (Vec<usize>, Vec<Sample>)> = BTreeMap::new();
    for (place, layer) in layers.iter().enumerate() {
        for tool in layer.states.iter().map(|state| state.settings.tool) {
            let (used, samples) = tools.entry(tool).or_default();
            if used.last() != Some(&place) {
                used.push(place);
                let states = layer.states.iter().filter(|state| state.settings.tool == tool);
                samples.push(sample(states, levels[place], nozzle_c, Main::Longest));
            }
        }
    }
    tools.into_iter().map(|(tool, (used, samples))| (tool, (used, Series::new(samples)))).collect()
}

fn sample<'a>(
    states: impl Iterator<Item = &'a State>,
    level: usize,
    value_of: ValueOf,
    main: Main,
) -> Sample {
    let mut lengths: Vec<(f32, f32)> =
        states.map(|state| (value_of(&state.settings), state.printed_mm)).collect();
    lengths.sort_by(|a, b| a.0.total_cmp(&b.0));
    let totals = lengths
        .chunk_by(|a, b| a.0 == b.0)
        .map(|same| (same[0].0, same.iter().map(|(_, mm)| mm).sum::<f32>()));
    let longest_mm = totals.clone().map(|(_, mm)| mm).fold(0.0, f32::max);
    let enough_mm = match main {
        Main::Longest => longest_mm,
        Main::Lowest => 0.1 * longest_mm,
    };
    let main = totals.clone().find(|&(_, mm)| mm >= enough_mm).map_or(0.0, |(value, _)| value);
    Sample { main, all: totals.map(|(value, _)| value).collect(), level }
}

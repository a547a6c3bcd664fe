//! One row for each distinct machine state of each layer, for the forest.

mod adherence;
mod control;
mod cooling;
mod curve;
mod grid;
mod heating;
mod heights;
mod order;
mod pitch;
mod place;
mod series;
mod stated;

use std::collections::BTreeMap;

use layerguard_gcode::Index;

use self::control::Control;
pub(crate) use self::control::celsius;
use self::cooling::{Cooling, Timing};
use self::grid::{Grid, GridFeatures};
use self::heating::{Heater, Nozzle};
use self::heights::{HeightFeatures, describe_heights};
use self::pitch::{PitchFeatures, describe_pitches};
use self::place::{Levels, PlaceFeatures, describe_places};
use self::stated::{StatedFeatures, describe_thickness};
use crate::Norms;

/// Rafts, with their air gaps, lie below this level.
const STARK_LEVEL: usize = 10;

#[derive(Clone, Debug, PartialEq)]
pub struct StateRow {
    pub layer: usize,
    /// Its place in the layer's `states`.
    pub state: usize,
    /// What the rest of the file suggests for nozzle (°C), bed (°C), fan (%) and thickness (mm).
    pub expected: [Expectation; 4],
    /// In the order of [`state_feature_names`].
    pub features: Vec<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Expectation {
    pub value: f32,
    pub basis: Basis,
    /// Whether the state departs from it in a way that no slicer, calibration print or owner would.
    pub is_stark: bool,
}

/// What an expected value rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    OtherLayers,
    StartCode,
    /// The settings that the file's comments list.
    Stated,
    LayerTime,
    Flow,
}

/// Each name starts with `place_`, which every class uses, or with the class that uses it.
pub fn state_feature_names() -> Vec<String> {
    let groups =
        [("place", PlaceFeatures::NAMES)].into_iter().chain(heating::GROUPS).chain(cooling::GROUPS).chain([
            ("z", HeightFeatures::NAMES),
            ("z", PitchFeatures::NAMES),
            ("z", GridFeatures::NAMES),
            ("z_stated", StatedFeatures::NAMES),
        ]);
    groups.flat_map(|(group, names)| names.iter().map(move |name| format!("{group}_{name}"))).collect()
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
    let levels = Levels::new(layers, norms);
    let grid = Grid::new(layers);
    let timing = Timing::new(layers, &norms.thicknesses_mm, &grid);
    let bed =
        Heater { series: Control::Bed.series(layers, &levels, None), awaited_c: index.intent.awaited_bed_c };
    let nozzles: ByTool<Nozzle> = (Control::Nozzle.courses(layers, &levels).into_iter())
        .map(|(tool, series)| {
            let is_first = tool.is_none_or(|tool| tool == layers[0].states[0].settings.tool);
            let awaited_c = index.intent.awaited_nozzle_c.filter(|_| is_first);
            (tool, Nozzle::new(layers, Heater { series, awaited_c }))
        })
        .collect();
    let fans: ByTool<Cooling> = (Control::Fan.courses(layers, &levels).into_iter())
        .map(|(tool, fan)| (tool, Cooling::new(&timing, &index.intent.cooling, levels.raft_layers, fan)))
        .collect();
    let mut places = describe_places(layers, &levels).into_iter();
    let heights = describe_heights(index, norms).into_iter().zip(describe_pitches(layers, norms));

    for (place, ((height, implied_mm), pitch)) in heights.enumerate() {
        let stated = describe_thickness(&index.intent, height.thickness);
        let z_features =
            [&height.values()[..], &pitch.values(), &grid.describe(layers, place).values(), &stated.values()]
                .concat();
        // Adaptive layers share no flow with any other, but keep their widths.
        let is_by_flow = height.distance_from_implied > pitch.distance_from_best_thickness / 2.0;
        let thickness = Expectation {
            value: if is_by_flow { implied_mm } else { height.thickness - pitch.vs_best_thickness },
            basis: Basis::Flow,
            is_stark: height.is_stark() && levels.of(place) > STARK_LEVEL,
        };
        for ((number, state), position) in layers[place].states.iter().enumerate().zip(&mut places) {
            let settings = &state.settings;
            let others = nozzles.iter().filter(|(tool, _)| tool.is_some_and(|tool| tool != settings.tool));
            let others_c = others.map(|(_, other)| other.heater.series.settled);
            let mut features = position.values().to_vec();
            let expected = [
                of_tool(&nozzles, settings.tool).describe(
                    place,
                    Control::Nozzle.value(settings),
                    others_c,
                    &mut features,
                ),
                bed.describe(place, Control::Bed.value(settings), &mut features),
                of_tool(&fans, settings.tool).describe(place, Control::Fan.value(settings), &mut features),
                thickness,
            ];
            features.extend(&z_features);
            visit(StateRow { layer: place, state: number, expected, features })?;
        }
    }
    Ok(())
}

/// One entry under `None` for all tools, or one for each.
type ByTool<T> = BTreeMap<Option<u8>, T>;

fn of_tool<T>(entries: &ByTool<T>, tool: u8) -> &T {
    entries.get(&None).unwrap_or_else(|| &entries[&Some(tool)])
}

//! Rules for changes so large that no slicer makes them.
//!
//! The models learn from careful sabotage, and know nothing of what lies far outside it.

mod dry;
mod flow;
mod stated;

use std::ops::RangeInclusive;

use layerguard_gcode::{Index, Layer, Setting, Settings};

use crate::Class;
use crate::evidence::{Evidence, first_state_heated, round};

/// Profiles stop changing temperatures, and have started the fan, by this layer.
const SETTLED_LAYER: usize = 2;

pub(crate) const MELTING_C: f32 = 160.0;
/// How much of the room between lines a slicer fills.
const FULL: RangeInclusive<f32> = 0.88..=1.12;

pub(crate) fn evidence(index: &Index) -> impl Iterator<Item = Evidence> {
    let early_steps = [
        early_step(index, Class::NozzleTemp, 30.0, |settings| settings.nozzle_c),
        early_step(index, Class::BedTemp, 30.0, |settings| settings.bed_c),
        uncooled_pla(index),
    ];
    dry::dry_passes(index)
        .chain(unsupported_layers(index))
        .chain(cold_nozzle(index))
        .chain(dipping_fan(index))
        .chain(pulsed_heat(index, Class::BedTemp, |settings| settings.bed_c))
        .chain(pulsed_heat(index, Class::NozzleTemp, |settings| settings.nozzle_c))
        .chain(stated::evidence(index))
        .chain(early_steps.into_iter().flatten())
}

/// `fills` has the filament for each square millimetre of each layer, where its lines lie side by side.
pub(crate) fn evidence_from_fills(index: &Index, fills: &[Option<f32>]) -> impl Iterator<Item = Evidence> {
    flow::evidence(index, fills).chain(stated::layer_height(index, fills))
}

/// Whether, for some filament, two layers in three pass `test`. It gets a layer and the height that its material fills.
fn fills_mostly(fills: &[Option<f32>], test: impl Fn(usize, f32) -> bool) -> bool {
    /// Of 1.75 and 2.85 mm filament, and of a file whose E is a volume.
    const AREAS_MM2: [f32; 3] = [2.405, 6.379, 1.0];
    let measured = fills.iter().enumerate().filter_map(|(place, &fill)| Some((place, fill?)));
    AREAS_MM2.iter().any(|area_mm2| {
        let passing = measured.clone().filter(|&(place, fill)| test(place, fill * area_mm2));
        3 * passing.count() > 2 * measured.clone().count()
    })
}

/// A long step of Z is sound only if it goes to the bed beside the part, or to the top of another object.
fn unsupported_layers(index: &Index) -> impl Iterator<Item = Evidence> {
    /// Above a raft's air gap and a first layer together.
    const MIN_STEP_MM: f32 = 0.85;
    const LAYERS_SEARCHED: usize = 2_000;

    let mut thicknesses: Vec<f32> = (0..index.layers.len()).map(|layer| index.thickness_mm(layer)).collect();
    let median_mm = *thicknesses.select_nth_unstable_by(index.layers.len() / 2, f32::total_cmp).1;
    let limit_mm = MIN_STEP_MM.max(3.2 * median_mm);
    (1..index.layers.len()).filter_map(move |place| {
        let (layer, previous) = (&index.layers[place], &index.layers[place - 1]);
        if (layer.z_mm - previous.z_mm).abs() <= limit_mm {
            return None;
        }
        let earlier = || index.layers[place.saturating_sub(LAYERS_SEARCHED)..place].iter();
        let is_inside_part = earlier()
            .any(|other| other.z_mm - layer.z_mm > limit_mm && other.bounds.overlap(&layer.bounds) > 0.7);
        let rests = layer.z_mm <= index.layers[0].z_mm + limit_mm
            || earlier().any(|other| {
                (layer.z_mm - other.z_mm).abs() <= limit_mm && layer.bounds.share_under(&other.bounds) > 0.0
            });
        let [z_mm, previous_mm, usual_mm] =
            [layer.z_mm, previous.z_mm, median_mm].map(|mm| round(mm, 1000.0));
        let place_in_part =
            if is_inside_part { "inside what is already printed" } else { "with nothing below it" };
        let found = format!("Z{z_mm} after Z{previous_mm}, {place_in_part}");
        let lines = layer.z_line..=*layer.lines.end();
        (is_inside_part || !rests).then(|| {
            Evidence::certain(
                Class::ZProfile,
                Some(place),
                &lines,
                format!("a rise of about {usual_mm} mm"),
                found,
            )
        })
    })
}

fn heater_name(class: Class) -> &'static str {
    if class == Class::BedTemp { "bed" } else { "nozzle" }
}

fn cold_nozzle(index: &Index) -> impl Iterator<Item = Evidence> {
    /// A nozzle takes longer than this to cool, and slicers turn it off just before the last lines.
    const COOLING_S: f32 = 15.0;
    let cold_s = |layer: &Layer| -> f32 {
        let cold = layer
            .states
            .iter()
            .filter(|state| state.settings.nozzle_c.is_some_and(|set| set.value < MELTING_C));
        cold.map(|state| state.duration_s).sum()
    };
    let is_long_enough = index.layers.iter().map(cold_s).sum::<f32>() > COOLING_S;
    index.layers.iter().enumerate().filter(move |_| is_long_enough).filter_map(|(place, layer)| {
        let (state, Setting { value, line }) =
            first_state_heated(layer, |settings| settings.nozzle_c, |celsius| celsius < MELTING_C)?;
        let (expected, found) = (
            "a nozzle hot enough to melt filament".to_owned(),
            format!("{value:.0} °C (set on line {line})"),
        );
        Some(Evidence::certain(Class::NozzleTemp, Some(place), &state.lines, expected, found))
    })
}

/// A heater that goes between the same two values in layer after layer. The forest would take that for the file's habit,
/// but a slicer does it only to change tools.
fn pulsed_heat(index: &Index, class: Class, heater: fn(&Settings) -> Option<Setting>) -> Vec<Evidence> {
    const LEAST_C: f32 = 9.5;
    const LEAST_LAYERS: usize = 3;
    let mut states = index.layers.iter().flat_map(|layer| &layer.states);
    let tool = index.layers[0].states[0].settings.tool;
    if class == Class::NozzleTemp && states.any(|state| state.settings.tool != tool) {
        return Vec::new();
    }
    let swings = index.layers.iter().enumerate().map(|(place, layer)| {
        let values = layer.states.iter().filter_map(|state| heater(&state.settings)).map(|set| set.value);
        let swing = values.clone().reduce(f32::min).zip(values.reduce(f32::max));
        (place, swing.filter(|(low_c, high_c)| high_c - low_c >= LEAST_C))
    });
    let swings: Vec<_> = swings.collect();
    let repeated = swings.chunk_by(|a, b| a.1 == b.1).filter(|run| run.len() >= LEAST_LAYERS).flatten();
    let evidence = repeated.filter_map(|&(place, swing)| {
        let (low_c, high_c) = swing?;
        let expected = format!("the {} to stay steady", heater_name(class));
        let found = format!("it going between {low_c:.0} and {high_c:.0} °C in every layer");
        Some(Evidence::certain(class, Some(place), &index.layers[place].lines, expected, found))
    });
    evidence.collect()
}

/// A fan that drops in the middle of a path, once in layer after layer, and stays down for much of each. A slicer
/// changes the fan where the kind of line changes, or raises it a little ahead of that.
fn dipping_fan(index: &Index) -> Vec<Evidence> {
    const LEAST_POINTS: f32 = 9.5;
    const LEAST_DIPS: usize = 3;
    let dips = index.layers.iter().enumerate().filter_map(|(place, layer)| {
        let [high, low] = &layer.states[..] else { return None };
        let [high_percent, low_percent] = [high, low].map(|state| state.settings.fan_percent.value);
        let is_dip = high_percent - low_percent >= LEAST_POINTS
            && matches!((high.visits, low.visits, low.visits_mid_path), (1 | 2, 1, 1))
            && high.printed_mm.min(low.printed_mm) >= 0.15 * layer.printed_mm;
        let (expected, found) = (
            format!("the fan to stay at {high_percent:.0}%"),
            format!(
                "{low_percent:.0}% from the middle of a line on (set on line {})",
                low.settings.fan_percent.line
            ),
        );
        is_dip.then(|| Evidence::certain(Class::FanSpeed, Some(place), &low.lines, expected, found))
    });
    let dips: Vec<Evidence> = dips.collect();
    let is_repeated = dips
        .array_windows::<LEAST_DIPS>()
        .any(|[first, .., last]| last.layer <= first.layer.map(|layer| layer + LEAST_DIPS));
    if is_repeated { dips } else { Vec::new() }
}

/// The forest takes the third layer's temperature for the right one, so the step to it is checked here.
fn early_step(
    index: &Index,
    class: Class,
    limit_c: f32,
    heater: fn(&Settings) -> Option<Setting>,
) -> Option<Evidence> {
    let first = index.layers[0].main_state().settings;
    let first_c = heater(&first)?.value;
    index.layers.iter().enumerate().take(SETTLED_LAYER + 1).find_map(|(place, layer)| {
        let state = layer.main_state();
        let Setting { value, line } =
            heater(&state.settings).filter(|_| state.settings.tool == first.tool)?;
        let (expected, found) = (
            format!("about the first layer's {first_c:.0} °C"),
            format!("{value:.0} °C (set on line {line})"),
        );
        (first_c > 0.0 && (value - first_c).abs() > limit_c)
            .then(|| Evidence::certain(class, Some(place), &state.lines, expected, found))
    })
}

/// The forest compares layers with each other, so it cannot see a fan that is off in all of them.
fn uncooled_pla(index: &Index) -> Option<Evidence> {
    const PLA_NOZZLE_C: RangeInclusive<f32> = 180.0..=220.0;
    const MAX_PLA_BED_C: f32 = 70.0;
    /// Some profiles start the fan late, so a shorter print proves nothing.
    const COOLED_LAYER: usize = 5;

    let state = index.layers.get(COOLED_LAYER)?.main_state();
    let nozzle_c = state.settings.nozzle_c?.value;
    let is_pla =
        PLA_NOZZLE_C.contains(&nozzle_c) && state.settings.bed_c.is_none_or(|bed| bed.value <= MAX_PLA_BED_C);
    let mut states = index.layers[SETTLED_LAYER + 1..].iter().flat_map(|layer| &layer.states);
    let (expected, found) = (
        format!("part cooling, as {nozzle_c} °C suggests PLA"),
        "the fan off from here to the end".to_owned(),
    );
    (is_pla && states.all(|state| state.settings.fan_percent.value == 0.0))
        .then(|| Evidence::certain(Class::FanSpeed, Some(COOLED_LAYER), &state.lines, expected, found))
}

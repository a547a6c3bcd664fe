//! Rules for changes so large that no slicer makes them.
//!
//! The models learn from careful sabotage, and know nothing of what lies far outside it.

use std::ops::RangeInclusive;

use layerguard_gcode::{DryPass, Index, Layer, Setting, Settings};

use crate::Class;
use crate::evidence::{Evidence, first_state_heated, round};

/// Profiles stop changing temperatures, and have started the fan, by this layer.
const SETTLED_LAYER: usize = 2;

pub(crate) fn evidence(index: &Index) -> impl Iterator<Item = Evidence> {
    let early_steps = [
        early_step(index, Class::NozzleTemp, 30.0, |settings| settings.nozzle_c),
        early_step(index, Class::BedTemp, 30.0, |settings| settings.bed_c),
        uncooled_pla(index),
    ];
    (dry_passes(index)
        .chain(flow_factors(index))
        .chain(rescaled_layers(index))
        .chain(unsupported_layers(index)))
    .chain(cold_nozzle(index))
    .chain(early_steps.into_iter().flatten())
}

/// Nozzle brushes and waste chutes lie off the part or above it, and slicers leave short stretches of gap fill dry.
fn dry_passes(index: &Index) -> impl Iterator<Item = Evidence> {
    const MIN_LENGTH_MM: f32 = 100.0;
    let part = index.layers.iter().map(|layer| layer.bounds).reduce(|all, bounds| all.union(bounds));
    let is_on_part = |pass: &&DryPass| {
        let next =
            index.layers.get(index.layers.partition_point(|layer| layer.lines.end() < pass.lines.start()));
        part.is_some_and(|part| pass.bounds.share_under(&part) > 0.4)
            && next.is_none_or(|next| pass.z_mm <= next.z_mm + 0.05)
    };
    let over_part: Vec<&DryPass> = index.dry_passes.iter().filter(is_on_part).collect();
    let layer_of = |pass: &DryPass| index.layer_at(*pass.lines.start());
    let evidence = over_part.chunk_by(|a, b| layer_of(a) == layer_of(b)).filter_map(|passes| {
        let (first, last) = (passes[0], passes[passes.len() - 1]);
        let length_mm: f32 = passes.iter().map(|pass| pass.length_mm).sum();
        let found =
            format!("{length_mm:.0} mm of toolpath that lays nothing, from Z{}", round(first.z_mm, 1000.0));
        let lines = *first.lines.start()..=*last.lines.end();
        (length_mm >= MIN_LENGTH_MM).then(|| {
            Evidence::certain(
                Class::FilamentState,
                layer_of(first),
                &lines,
                "printed lines".to_owned(),
                found,
            )
        })
    });
    evidence.collect::<Vec<_>>().into_iter()
}

/// Layers whose flows are those of an earlier layer of the same shape and thickness, all scaled alike.
fn rescaled_layers(index: &Index) -> impl Iterator<Item = Evidence> {
    let (mut reference, mut scale) = (1, None);
    (2..index.layers.len()).filter_map(move |place| {
        let (layer, earlier) = (&index.layers[place], &index.layers[reference]);
        // Once the change has begun, the part's shape is free to drift from that of the last sound layer.
        scale = scale
            .filter(|&scale| share_at(layer, earlier, scale) > share_at(layer, earlier, 1.0))
            .or_else(|| {
                let below = [place - 1, place - 2, place.saturating_sub(3)].map(|below| &index.layers[below]);
                let is_new = below.iter().all(|below| share_at(layer, below, 1.0) < 0.05);
                let is_alike = (index.thickness_mm(place) - index.thickness_mm(reference)).abs() < 0.005
                    && layer.bounds.overlap(&earlier.bounds) > 0.7
                    && is_near(layer.printed_mm, earlier.printed_mm, 0.2)
                    && is_near(layer.printing_moves as f32, earlier.printing_moves as f32, 0.3)
                    && is_near(speed_mm_s(layer), speed_mm_s(earlier), 0.1)
                    && layer.main_state().settings.tool == earlier.main_state().settings.tool;
                common_scale(layer, earlier).filter(|_| is_new && is_alike)
            });
        let Some(scale) = scale else {
            reference = place;
            return None;
        };
        let (expected, found) =
            (format!("the flow of layer {reference}"), format!("{:.0}% of it", 100.0 * scale));
        Some(Evidence::certain(Class::FilamentSpeed, Some(place), &layer.lines, expected, found))
    })
}

fn is_near(a: f32, b: f32, share: f32) -> bool {
    (a - b).abs() <= share * a.max(b)
}

/// A slicer that changes flow for a bridge, a support or ironing changes speed with it.
fn speed_mm_s(layer: &Layer) -> f32 {
    layer.main_state().speed_mm_s()
}

/// Layers that run under another `M221` factor than the print settled on.
fn flow_factors(index: &Index) -> impl Iterator<Item = Evidence> {
    let percent = |layer: &Layer| 100.0 * layer.laid_mm / layer.filament_mm;
    index.layers.iter().enumerate().skip(SETTLED_LAYER).filter_map(move |(place, layer)| {
        let (expected, found) = (percent(&index.layers[SETTLED_LAYER - 1]), percent(layer));
        (!is_near(expected, found, 0.12)).then(|| {
            let [expected, found] = [format!("a flow factor of {expected:.0}%"), format!("{found:.0}%")];
            Evidence::certain(Class::FilamentSpeed, Some(place), &layer.lines, expected, found)
        })
    })
}

/// The factor, if it is far from 1, that turns `earlier`'s flows into `layer`'s.
fn common_scale(layer: &Layer, earlier: &Layer) -> Option<f32> {
    const ORDINARY: RangeInclusive<f32> = 0.82..=1.3;
    let scales = earlier.flows.iter().take(3).map(|flow| layer.flows[0].rate() / flow.rate());
    let fit = |&scale: &f32| share_at(layer, earlier, scale).min(share_at(earlier, layer, 1.0 / scale));
    scales
        .max_by(|a, b| fit(a).total_cmp(&fit(b)))
        .filter(|scale| fit(scale) > 0.75 && !ORDINARY.contains(scale))
}

/// The share of `layer` that is printed at one of `other`'s flows times `scale`.
fn share_at(layer: &Layer, other: &Layer, scale: f32) -> f32 {
    let shared =
        layer.flows.iter().filter(|flow| other.flows.iter().any(|known| known.matches(flow.rate() / scale)));
    shared.map(|flow| flow.length_mm).sum::<f32>() / layer.printed_mm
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

fn cold_nozzle(index: &Index) -> impl Iterator<Item = Evidence> {
    const MELTING_C: f32 = 160.0;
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

//! Rules for flow that is scaled across whole layers, or the whole print.

use std::ops::RangeInclusive;

use layerguard_gcode::{Index, Layer};

use super::{FULL, SETTLED_LAYER, fills_mostly};
use crate::Class;
use crate::evidence::Evidence;

pub(super) fn evidence(index: &Index, fills: &[Option<f32>]) -> impl Iterator<Item = Evidence> {
    flow_factors(index).chain(rescaled_layers(index, fills)).chain(starved_print(index, fills))
}

/// Lines that lie side by side would fill the space between them, but for the very share by which the print falls
/// short of its stated filament, or by which `M221` scales it. Either sign alone is common in sound files.
fn starved_print(index: &Index, fills: &[Option<f32>]) -> impl Iterator<Item = Evidence> {
    const STARVED: RangeInclusive<f32> = 0.2..=0.85;

    let laid_mm: f32 = index.layers.iter().map(|layer| layer.laid_mm).sum();
    let factor = laid_mm / index.layers.iter().map(|layer| layer.filament_mm).sum::<f32>();
    let of_stated = index.intent.filament_mm.map(|stated_mm| factor * (index.filament_mm / stated_mm) as f32);
    let is_explained_by = |share: f32| {
        fills_mostly(fills, |place, height_mm| {
            let fullness = height_mm / index.thickness_mm(place);
            STARVED.contains(&fullness) && FULL.contains(&(fullness / share))
        })
    };
    let share = of_stated
        .into_iter()
        .chain([factor])
        .find(|&share| STARVED.contains(&share) && is_explained_by(share));
    index.layers.iter().enumerate().filter_map(move |(place, layer)| {
        let expected = "enough filament to fill the space between the lines".to_owned();
        let found = format!("{:.0}% of it throughout the print", 100.0 * share?);
        Some(Evidence::certain(Class::FilamentSpeed, Some(place), &layer.lines, expected, found))
    })
}

/// Layers whose flows are those of an earlier layer of the same thickness, all scaled alike, where the
/// two have the same shape or the same spacing of lines.
fn rescaled_layers(index: &Index, fills: &[Option<f32>]) -> impl Iterator<Item = Evidence> {
    let (mut reference, mut scale) = (1, None);
    (2..index.layers.len()).filter_map(move |place| {
        let (layer, earlier) = (&index.layers[place], &index.layers[reference]);
        // Once the change has begun, the part's shape is free to drift from that of the last sound layer.
        scale = scale
            .filter(|&scale| share_at(layer, earlier, scale) > share_at(layer, earlier, 1.0))
            .or_else(|| {
                let below = [place - 1, place - 2, place.saturating_sub(3)].map(|below| &index.layers[below]);
                let is_new = below.iter().all(|below| share_at(layer, below, 1.0) < 0.05);
                let is_same_kind = (index.thickness_mm(place) - index.thickness_mm(reference)).abs() < 0.005
                    && layer.main_state().settings.tool == earlier.main_state().settings.tool
                    && is_near(speed_mm_s(layer), speed_mm_s(earlier), 0.1);
                let is_same_shape = layer.bounds.overlap(&earlier.bounds) > 0.7
                    && is_near(layer.printed_mm, earlier.printed_mm, 0.2)
                    && is_near(layer.printing_moves as f32, earlier.printing_moves as f32, 0.3);
                let is_same_spacing = |scale: f32| {
                    fills[place]
                        .zip(fills[reference])
                        .is_some_and(|(own, sound)| is_near(own, scale * sound, 0.04))
                };
                common_scale(layer, earlier)
                    .filter(|&scale| is_new && is_same_kind && (is_same_shape || is_same_spacing(scale)))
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

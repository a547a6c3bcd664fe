//! Rules for material that is missing or scaled across whole layers.

use std::ops::RangeInclusive;

use layerguard_gcode::{DryPass, Index, Layer};

use super::SETTLED_LAYER;
use crate::Class;
use crate::evidence::{Evidence, round};

pub(super) fn evidence(index: &Index) -> impl Iterator<Item = Evidence> {
    dry_passes(index).chain(flow_factors(index)).chain(rescaled_layers(index))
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

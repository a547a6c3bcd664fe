//! Harm that is done between printing moves: plunges, blobs, stalls and far travels.

use std::ops::Range;

use glam::{Vec2, Vec3, Vec3Swizzles};
use layerguard_gcode::{Bounds, Hazard, HazardKind, Index, Phase};

use super::context::Context;
use super::{Charges, phase_name};
use crate::evidence::Evidence;

/// Bambu's start code wipes the nozzle at Z-1.5.
const DEEPEST_WIPE_MM: f32 = 1.6;
const DEEPEST_DIP_MM: f32 = 0.45;
/// A first layer lies deeper only on a printer that homes at the top, and is told its height there.
const BURIED_FIRST_LAYER_MM: Range<f32> = 1.0..90.0;
const MAX_BLOB_MM: f32 = 15.0;
const MAX_PURGE_MM: f32 = 200.0;
/// Docks and waste chutes lie this far outside the build volume.
const MAX_OVERTRAVEL_MM: f32 = 60.0;
const MAX_DISTANCE_FROM_PART_MM: f32 = 1000.0;
/// Only a bed with its origin in the centre reaches far below zero.
const MAX_DISTANCE_BELOW_ZERO_MM: f32 = 400.0;

pub(super) fn check(context: &Context, charges: &mut Charges) {
    let index = context.index;
    // A shifted origin can put the first layer below zero.
    let bed_mm = index.layers[0].z_mm.min(0.0);
    if BURIED_FIRST_LAYER_MM.contains(&-bed_mm) {
        charges.add("plunge", index.layers[0].z_line, || {
            format!("a first layer {:.1} mm below the bed", -bed_mm)
        });
    }
    let reach = reach(context);
    for &Hazard { kind, line, position, is_in_change } in &index.hazards {
        let phase = index.phase_at(line);
        let layer = last_printed_layer(index, line).filter(|_| phase != Phase::Start);
        let is_in_change = is_in_change
            && (layer.is_none_or(|layer| context.changes_tool_in(layer)) || context.is_paused_at(line));
        let meets_part = |from: Vec3| {
            layer.is_some_and(|layer| crosses(from.xy(), position.xy(), index.layers[layer].bounds))
        };

        let (rule, found) = match kind {
            HazardKind::Dip { from: Some(from), depth_mm } if meets_part(from) => {
                ("plunge", format!("a travel {depth_mm:.1} mm down into the part"))
            }
            HazardKind::Dip { .. }
                if bed_mm - position.z
                    > if phase == Phase::Start { DEEPEST_WIPE_MM } else { DEEPEST_DIP_MM } =>
            {
                ("plunge", format!("a travel {:.1} mm down into the bed", bed_mm - position.z))
            }
            HazardKind::Spill { total_mm, largest_mm }
                if !is_in_change
                    && (total_mm > 2.0 * MAX_PURGE_MM
                        || (total_mm > MAX_BLOB_MM && meets_part(position)))
                    || largest_mm > MAX_PURGE_MM =>
            {
                ("blob", format!("{total_mm:.0} mm of filament pushed out at one place"))
            }
            HazardKind::Stall { seconds } if seconds > longest_wait_s(phase, is_in_change) => {
                ("stall", format!("a wait of {seconds:.0} s"))
            }
            HazardKind::Reach if position.xy().cmplt(reach.0).any() || position.cmpgt(reach.1).any() => {
                ("out-of-reach", "a travel far outside the printer".to_owned())
            }
            HazardKind::Conditional if phase == Phase::Print => {
                ("skipping", "printing moves that run only if a flag is set".to_owned())
            }
            _ => continue,
        };
        let evidence = charges.evidence(super::rule(rule), line, format!("{found} in {}", phase_name(phase)));
        let is_placed = !matches!(
            kind,
            HazardKind::Stall { .. } | HazardKind::Conditional | HazardKind::Dip { from: None, .. }
        );
        charges.add_evidence(rule, Evidence { position_mm: is_placed.then(|| position.into()), ..evidence });
    }
}

fn longest_wait_s(phase: Phase, is_in_change: bool) -> f32 {
    match phase {
        Phase::Print if is_in_change => 600.0,
        Phase::Print => 59.9,
        Phase::Start | Phase::End => 1800.0,
    }
}

/// A layer's lines start before its first printing move.
fn last_printed_layer(index: &Index, line: u64) -> Option<usize> {
    index.layers.partition_point(|layer| *layer.states[0].lines.start() < line).checked_sub(1)
}

/// The lowest X and Y, and the highest X, Y and Z, that a travel may go to.
fn reach(context: &Context) -> (Vec2, Vec3) {
    if let Some((low, high)) = context.profile.build_volume() {
        return (low - MAX_OVERTRAVEL_MM, high + MAX_OVERTRAVEL_MM);
    }
    let layers = context.index.layers.iter();
    let (low, high) = layers.fold((Vec2::INFINITY, Vec3::NEG_INFINITY), |(low, high), layer| {
        (low.min(layer.bounds.min), high.max(layer.bounds.max.extend(layer.z_mm)))
    });
    (low.min(Vec2::ZERO) - MAX_DISTANCE_BELOW_ZERO_MM, high + MAX_DISTANCE_FROM_PART_MM)
}

/// Whether the segment has a point within the bounds.
fn crosses(from: Vec2, to: Vec2, bounds: Bounds) -> bool {
    const MARGIN_MM: f32 = 0.2;
    let (low, high) = (bounds.min - MARGIN_MM, bounds.max + MARGIN_MM);
    let boxes_meet = from.min(to).cmple(high).all() && from.max(to).cmpge(low).all();
    let normal = (to - from).perp();
    boxes_meet && normal.dot((low + high) / 2.0 - from).abs() <= normal.abs().dot((high - low) / 2.0)
}

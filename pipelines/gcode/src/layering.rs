//! Turns strata into layers: drops purge lines, and joins what lies at one height.

use crate::Layer;

/// Above the rounding of Z, and below the closest that supports interleave.
pub(crate) const SAME_HEIGHT_MM: f32 = 0.004;
/// Thinner than any layer.
pub(crate) const MIN_LAYER_STEP_MM: f32 = 0.03;
/// Start code with flow calibration prints this many moves. More is part of the print, and is scanned.
const MAX_PURGE_MOVES: u64 = 400;
pub(crate) const MAX_PURGE_STRATA: usize = 32;

pub(crate) fn layers(strata: Vec<Layer>) -> Vec<Layer> {
    let purges = count_purges(&strata);
    let mut layers: Vec<Layer> = Vec::new();
    for stratum in strata.into_iter().skip(purges) {
        match layers.last_mut() {
            Some(layer) if share_a_height(layer, &stratum) => layer.absorb(stratum),
            _ => layers.push(stratum),
        }
    }
    layers
}

/// A thin strip, or a few lines that enclose nothing.
pub(crate) fn could_be_purge(stratum: &Layer) -> bool {
    let size = stratum.bounds.size();
    let is_open =
        stratum.printed_mm < 1.35 * size.element_sum() || size.min_element() < 0.15 * size.max_element();
    size.max_element() > 4.0
        && ((is_open && stratum.printing_moves <= 20)
            || (size.min_element() < 3.0 && stratum.printing_moves <= 60))
}

/// The leading strata on which nothing is built.
fn count_purges(strata: &[Layer]) -> usize {
    let (mut purges, mut moves, mut stacked) = (0, 0, 0);
    for (place, [stratum, next]) in strata.array_windows().enumerate() {
        let is_built_on = is_built_on(stratum, &strata[place + 1..]);
        moves += stratum.printing_moves;
        stacked += u32::from(is_built_on);
        // Some start code prints its purge line twice, one above the other.
        if moves > MAX_PURGE_MOVES || stacked > u32::from(could_be_purge(stratum)) {
            break;
        }
        // Printing lower afterwards must not turn a real first layer into a purge.
        let mut later = strata[place + 1..].iter().take(MAX_PURGE_STRATA);
        if !could_be_purge(stratum) && later.any(|other| stratum.bounds.share_under(&other.bounds) > 0.5) {
            break;
        }
        let is_left_behind = next.z_mm < stratum.z_mm - SAME_HEIGHT_MM;
        if is_left_behind || (could_be_purge(stratum) && !is_built_on && purges == place) {
            (purges, stacked) = (place + 1, 0);
        }
    }
    purges
}

/// Whether the next height above `stratum` covers it, before any printing goes lower.
fn is_built_on(stratum: &Layer, later: &[Layer]) -> bool {
    let rise_mm = |other: &Layer| other.z_mm - stratum.z_mm;
    let mut higher = later
        .iter()
        .take(MAX_PURGE_STRATA)
        .skip_while(|other| rise_mm(other).abs() <= SAME_HEIGHT_MM)
        .peekable();
    let Some(height_mm) = higher.peek().map(|other| rise_mm(other)).filter(|&mm| mm > MIN_LAYER_STEP_MM)
    else {
        return false;
    };
    let mut next_layer = higher.take_while(|other| (rise_mm(other) - height_mm).abs() <= SAME_HEIGHT_MM);
    // A purge line drawn round the part lies within its bounds, but just below a first layer that dwarfs it.
    let dwarfs =
        |other: &Layer| height_mm < stratum.z_mm / 2.0 && other.printing_moves > 10 * stratum.printing_moves;
    next_layer.any(|other| stratum.bounds.share_under(&other.bounds) > 0.5 && !dwarfs(other))
}

/// A scarf seam ramps up to its layer's height, and may be cut just short of it.
fn share_a_height(layer: &Layer, next: &Layer) -> bool {
    let has_slope = layer.sloped_mm > 0.0 || next.sloped_mm > 0.0;
    (next.z_mm - layer.z_mm).abs() <= if has_slope { MIN_LAYER_STEP_MM } else { SAME_HEIGHT_MM }
}

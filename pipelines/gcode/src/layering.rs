//! Turns strata into layers: drops purge lines, and joins what lies at one height.

use crate::Layer;

/// Above the rounding of Z, and below the closest that supports interleave.
pub(crate) const SAME_HEIGHT_MM: f32 = 0.004;
/// Thinner than any layer.
pub(crate) const MIN_LAYER_STEP_MM: f32 = 0.03;
/// Start code with flow calibration prints this many moves. More is part of the print, and is scanned.
const MAX_PURGE_MOVES: u64 = 400;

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

/// A few long lines, or a thin strip.
pub(crate) fn could_be_purge(stratum: &Layer) -> bool {
    let size = stratum.bounds.size();
    size.max_element() > 4.0
        && (stratum.printing_moves <= 20 || (size.min_element() < 3.0 && stratum.printing_moves <= 60))
}

/// The leading strata on which nothing is built.
fn count_purges(strata: &[Layer]) -> usize {
    let (mut purges, mut moves, mut repeats) = (0, 0, 0);
    for (place, [stratum, next]) in strata.array_windows().enumerate() {
        moves += stratum.printing_moves;
        let rise_mm = next.z_mm - stratum.z_mm;
        let is_repeated_above = rise_mm > MIN_LAYER_STEP_MM
            && stratum.bounds.overlap(&next.bounds) > 0.5
            && next.printing_moves < 4 * stratum.printing_moves;
        repeats += u32::from(is_repeated_above);
        // Some start code prints its purge line twice, one above the other.
        if moves > MAX_PURGE_MOVES || repeats > u32::from(could_be_purge(stratum)) {
            break;
        }
        if rise_mm < -SAME_HEIGHT_MM || (could_be_purge(stratum) && !is_repeated_above && purges == place) {
            repeats = 0;
            purges = place + 1;
        }
    }
    purges
}

/// A scarf seam ramps up to its layer's height, and may be cut just short of it.
fn share_a_height(layer: &Layer, next: &Layer) -> bool {
    let has_slope = layer.sloped_mm > 0.0 || next.sloped_mm > 0.0;
    (next.z_mm - layer.z_mm).abs() <= if has_slope { MIN_LAYER_STEP_MM } else { SAME_HEIGHT_MM }
}

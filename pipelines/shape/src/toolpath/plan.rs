//! What tracing a section needs to know about the whole file.

use std::f32::consts::FRAC_PI_4;
use std::ops::RangeInclusive;

use layerguard_gcode::Index;

/// The points that a file's traces may hold together. Each takes 8 bytes.
const MAX_POINTS: u64 = 8_000_000;
/// What a unit of E holds: filament of 1.75 mm, filament of 2.85 mm, and a cubic millimetre.
const VOLUMES_MM3: [f32; 3] = [1.75 * 1.75 * FRAC_PI_4, 2.85 * 2.85 * FRAC_PI_4, 1.0];
const USUAL_BEAD_MM: f32 = 0.45;
const PLAUSIBLE_BEADS_MM: RangeInclusive<f32> = 0.25..=0.9;
const BEADS_MM: RangeInclusive<f32> = 0.35..=1.5;
const LAYERS_MM: RangeInclusive<f32> = 0.05..=1.0;

/// Depends on the index alone, so every shard works out the same one.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// The usual width of a printed line.
    pub(super) bead_mm: f32,
    /// The usual thickness of a layer.
    pub(super) layer_mm: f32,
    moves: u64,
    sections: u64,
}

impl Plan {
    pub fn of(index: &Index) -> Self {
        // Supports at heights of their own make some layers seem thin, and so their lines wide.
        let layers =
            || index.layers.iter().enumerate().map(|(place, layer)| (index.thickness_mm(place), layer));
        let layer_mm = quantile(layers().map(|(mm, layer)| (mm, layer.printed_mm)).collect(), 0.8);
        let widths = layers().map(|(mm, layer)| (layer.laid_mm / layer.printed_mm / mm, layer.printed_mm));
        let width = quantile(widths.collect(), 0.2);
        let beads_mm = VOLUMES_MM3.map(|mm3| width * mm3);
        let bead_mm = beads_mm.into_iter().find(|mm| PLAUSIBLE_BEADS_MM.contains(mm)).unwrap_or(beads_mm[0]);
        // A bead's sides are round, so it is wider than its volume says.
        let bead_mm = if bead_mm.is_finite() { bead_mm + 0.1 * layer_mm } else { USUAL_BEAD_MM };
        Self {
            bead_mm: bead_mm.clamp(*BEADS_MM.start(), *BEADS_MM.end()),
            layer_mm: layer_mm.clamp(*LAYERS_MM.start(), *LAYERS_MM.end()),
            moves: index.layers.iter().map(|layer| layer.printing_moves).sum(),
            sections: index.sections.len() as u64,
        }
    }

    /// How many points the trace of a section with this many printing moves may hold.
    pub(super) fn allowance(&self, moves: usize) -> usize {
        (MAX_POINTS / 2 / self.sections.max(1) + MAX_POINTS / 2 * moves as u64 / self.moves.max(1)) as usize
    }
}

/// The value that has `share` of the weight below it.
fn quantile(mut weighted: Vec<(f32, f32)>, share: f64) -> f32 {
    weighted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = share * weighted.iter().map(|&(_, weight)| f64::from(weight)).sum::<f64>();
    let reached = weighted.into_iter().find(|&(_, weight)| {
        left -= f64::from(weight);
        left <= 0.0
    });
    reached.map_or(0.0, |(value, _)| value)
}

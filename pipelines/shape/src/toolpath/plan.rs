//! What tracing a section needs to know about the whole file.

use std::f32::consts::FRAC_PI_4;
use std::ops::RangeInclusive;

use layerguard_gcode::{Index, Layer};

use super::Trace;

/// The points that a file's traces may hold together. Each takes 8 bytes.
const MAX_POINTS: u64 = 8_000_000;
/// What a unit of E holds: filament of 1.75 mm, filament of 2.85 mm, and a cubic millimetre.
const VOLUMES_MM3: [f32; 3] = [1.75 * 1.75 * FRAC_PI_4, 2.85 * 2.85 * FRAC_PI_4, 1.0];
const BEADS_MM: RangeInclusive<f32> = 0.2..=1.5;
const PLAUSIBLE_BEADS_MM: RangeInclusive<f32> = 0.2..=1.1;
/// The commonest line, and its commonest width over its height. They choose a filament when no walls can.
const USUAL_BEAD_MM: f32 = 0.45;
const USUAL_ASPECT: f32 = 2.0;
const RARE_FILAMENT: f32 = 0.6;
/// How far the spacing of walls can be from what the flow says.
const SPACINGS: RangeInclusive<f32> = 0.7..=1.35;
const LAYERS_MM: RangeInclusive<f32> = 0.05..=1.0;

/// Depends on the index alone, so every shard works out the same one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plan {
    /// The usual width of a printed line, for each size of filament. A file seldom says which it uses.
    pub(super) beads_mm: [f32; 3],
    /// The likeliest of them.
    pub(super) bead_mm: f32,
    pub(super) has_several_tools: bool,
    /// False for traces that have had their support taken out.
    pub(super) expects_support: bool,
    /// The usual thickness of a layer.
    pub(super) layer_mm: f32,
    pub(super) moves: u64,
    pub(super) sections: u64,
}

impl Plan {
    pub fn of(index: &Index) -> Self {
        // Errors make layers seem thin, and so their lines wide.
        let layers =
            || index.layers.iter().enumerate().map(|(place, layer)| (thickness_mm(index, place), layer));
        let layer_mm = quantile(layers().map(|(mm, layer)| (mm, layer.printed_mm)).collect(), 0.7);
        let widths = layers().map(|(mm, layer)| (layer.laid_mm / layer.printed_mm / mm, layer.printed_mm));
        let width = quantile(widths.collect(), 0.3);
        let beads_mm = VOLUMES_MM3.map(|mm3| width * mm3);
        let oddness = |mm: &f32| {
            let rarity = if *mm == beads_mm[0] { 0.0 } else { RARE_FILAMENT };
            rarity + (mm / USUAL_BEAD_MM).ln().abs() + (mm / layer_mm / USUAL_ASPECT).ln().abs()
        };
        let likeliest = beads_mm.into_iter().min_by(|a, b| oddness(a).total_cmp(&oddness(b)));
        let mut tools = index.layers.iter().flat_map(|layer| &layer.states).map(|state| state.settings.tool);
        let first_tool = tools.next();
        Self {
            beads_mm,
            expects_support: true,
            bead_mm: likeliest.filter(|mm| BEADS_MM.contains(mm)).unwrap_or(USUAL_BEAD_MM),
            has_several_tools: tools.any(|tool| Some(tool) != first_tool),
            layer_mm: layer_mm.clamp(*LAYERS_MM.start(), *LAYERS_MM.end()),
            moves: index.layers.iter().map(|layer| layer.printing_moves).sum(),
            sections: index.sections.len() as u64,
        }
    }

    /// The width of line that walls this far apart have, if the file's flow allows them to be neighbours.
    pub(super) fn bead_for(&self, spacing_mm: f32) -> Option<f32> {
        let fits = |bead_mm: &f32| SPACINGS.contains(&(spacing_mm / bead_mm));
        let is_plausible = |mm: &f32| PLAUSIBLE_BEADS_MM.contains(mm) && *mm > 0.7 * self.layer_mm;
        let bead_mm =
            [self.bead_mm].into_iter().chain(self.beads_mm.into_iter().filter(is_plausible)).find(fits)?;
        // Walls overlap where a part is too thin for them.
        Some(spacing_mm.max(0.95 * bead_mm))
    }

    /// With the width of line that most of the walls in `traces` agree on.
    pub(super) fn refined(self, traces: &[Trace]) -> Self {
        // A layer of support alone has no walls to measure, so it counts for less.
        let vote = |trace: &Trace| trace.bead_mm.map_or((self.bead_mm, 0.3), |mm| (mm, 1.0));
        let beads_mm: Vec<_> = traces.iter().map(vote).collect();
        let bead_mm = Some(quantile(beads_mm, 0.5)).filter(|mm| BEADS_MM.contains(mm));
        Self { bead_mm: bead_mm.unwrap_or(self.bead_mm), ..self }
    }

    /// How many points the trace of a section with this many printing moves may hold.
    pub(super) fn allowance(&self, moves: usize) -> usize {
        (MAX_POINTS / 2 / self.sections.max(1) + MAX_POINTS / 2 * moves as u64 / self.moves.max(1)) as usize
    }
}

/// Supports can have layers of their own in between, so this looks back for one that is printed alike.
fn thickness_mm(index: &Index, place: usize) -> f32 {
    const LAYERS_SEARCHED: usize = 3;
    let layer = &index.layers[place];
    let is_alike = |other: &&Layer| {
        other.z_mm < layer.z_mm && other.flows.iter().any(|flow| flow.matches(layer.flows[0].rate()))
    };
    let alike = index.layers[..place].iter().rev().take(LAYERS_SEARCHED).find(is_alike);
    alike.map_or_else(|| index.thickness_mm(place), |alike| layer.z_mm - alike.z_mm)
}

/// The value that has `share` of the weight below it.
pub(super) fn quantile(mut weighted: Vec<(f32, f32)>, share: f64) -> f32 {
    weighted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = share * weighted.iter().map(|&(_, weight)| f64::from(weight)).sum::<f64>();
    let reached = weighted.into_iter().find(|&(_, weight)| {
        left -= f64::from(weight);
        left <= 0.0
    });
    reached.map_or(0.0, |(value, _)| value)
}

//! How much of a file a page holds, and what comes first when not all of it fits.

use layerguard_detect::Finding;
use layerguard_gcode::{Index, Layer};

/// Counts of moves, but for `code_lines`. docs/report.md states them.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// A file with no more than this is kept whole.
    pub whole: u64,
    /// In a larger one, the blamed layers and those under them.
    pub blamed: u64,
    /// All its other layers, once simplified.
    pub thinned: u64,
    /// Any one layer.
    pub layer: usize,
    /// The 3D view of one plate.
    pub overview: u64,
    pub code_lines: u64,
}

impl Limits {
    pub const DEFAULT: Self = Self {
        whole: 1_200_000,
        blamed: 3_000_000,
        thinned: 800_000,
        layer: 300_000,
        overview: 40_000,
        code_lines: 100_000,
    };

    /// The share of a plate that has `moves` of its file's.
    pub fn for_plate(self, moves: u64, file_moves: u64, plates: usize) -> Self {
        let share = |limit: u64| (u128::from(limit) * u128::from(moves) / u128::from(file_moves)) as u64;
        Self {
            whole: share(self.whole),
            thinned: share(self.thinned),
            blamed: self.blamed / plates as u64,
            ..self
        }
    }

    /// For each layer, whether it is kept move for move.
    pub fn exact_layers(self, index: &Index, gravest_first: &[&Finding]) -> Vec<bool> {
        let is_whole = moves_in(index) <= self.whole;
        let mut is_exact = vec![is_whole; index.layers.len()];
        let blamed = gravest_first.iter().filter_map(|finding| Some(finding.layer? as usize));
        let below = blamed.clone().filter_map(|layer| layer.checked_sub(1));
        let mut spent = 0;
        for layer in blamed.chain(below) {
            if !is_exact[layer] && spent < self.blamed {
                is_exact[layer] = true;
                spent += moves_of(&index.layers[layer]).min(self.layer as u64);
            }
        }
        is_exact
    }
}

pub(crate) fn moves_in(index: &Index) -> u64 {
    index.layers.iter().map(moves_of).sum()
}

/// The index does not count travels, so lines stand in for moves, unless arcs make more of them.
fn moves_of(layer: &Layer) -> u64 {
    layer.printing_moves.max(layer.lines.end() - layer.lines.start() + 1)
}

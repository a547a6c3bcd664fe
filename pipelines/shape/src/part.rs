//! The separate objects of a plate or a mesh.

use std::ops::RangeInclusive;

use crate::Solid;
use crate::recognition::SMALLEST_WEAPON_MM;
use crate::solid::FULL_DETAIL;

/// Parts past this many, the smallest, are only counted.
pub const MAX_PARTS: usize = 1_000;
/// The rest get a sixteenth of the cells, which bounds time and memory.
const PARTS_IN_FULL_DETAIL: usize = 64;

/// What the parts are read for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Any,
    /// Only [`Recogniser::find_weapons`](crate::Recogniser::find_weapons), which needs less.
    FindingWeapons,
}

impl Purpose {
    /// A weapon is long and thin, so it spans its picture's pixels with a quarter of the cells.
    pub(crate) fn share_of_cells(self) -> f32 {
        if self == Self::Any { 1.0 } else { 0.25 }
    }

    pub(crate) fn needs(self, extent_mm: f32) -> bool {
        self == Self::Any || extent_mm >= SMALLEST_WEAPON_MM
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// The likeliest reading.
    pub solid: Solid,
    /// Further readings, such as the part with what looks like its support. Any of them could be the object.
    pub others: Vec<Solid>,
    /// A mesh has none.
    pub place: Option<Place>,
}

/// Where a part is in its G-code.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// Places in the index's layers.
    pub layers: RangeInclusive<usize>,
    pub lines: RangeInclusive<u64>,
    /// The top of each of its layers, from the lowest up.
    pub heights_mm: Vec<f32>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parts {
    /// Largest first.
    pub parts: Vec<Part>,
    /// How many more there are, past [`MAX_PARTS`]. A file with any has not been checked in full.
    pub unread: usize,
}

impl Part {
    pub fn readings(&self) -> impl Iterator<Item = &Solid> {
        std::iter::once(&self.solid).chain(&self.others)
    }
}

impl Parts {
    /// Reads the `candidates` of greatest `extent`, each with the number of cells that it may have.
    pub(crate) fn of<Candidate: Send>(
        mut candidates: Vec<Candidate>,
        extent: impl Fn(&Candidate) -> f32,
        read: impl Fn(Candidate, f32) -> Part + Sync,
    ) -> Self {
        use rayon::prelude::*;

        // The bits of a positive float rise with it.
        candidates.sort_by_cached_key(|candidate| std::cmp::Reverse(extent(candidate).to_bits()));
        let unread = candidates.len().saturating_sub(MAX_PARTS);
        candidates.truncate(MAX_PARTS);
        let detail = |rank| if rank < PARTS_IN_FULL_DETAIL { FULL_DETAIL } else { FULL_DETAIL / 16.0 };
        let ranked = candidates.into_par_iter().enumerate();
        let mut parts: Vec<Part> = ranked.map(|(rank, candidate)| read(candidate, detail(rank))).collect();
        parts.sort_by_cached_key(|part| std::cmp::Reverse(part.solid.volume_mm3().to_bits()));
        Self { parts, unread }
    }
}

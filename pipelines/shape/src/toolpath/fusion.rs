//! Joins slabs that touch, except where a part merely grazes its support.
//!
//! The firmest contacts are taken first, so each side has shown what it is before a slight one is judged.

use std::cmp::Reverse;

use super::Plan;
use super::bodies::Slab;
use super::contact::is_seated;
use super::trace::Walling;
use crate::sets::Sets;

/// In beads: how far an outline can stray from the one that it continues.
const CONTINUING: f32 = 0.4;
/// Of the usual size of a support's slabs.
const FIRM_SHARE: f32 = 0.6;
/// The share of a support that has a single wall at least, and of a part at most.
const SUPPORT_SHARE: f32 = 0.3;
const PART_SHARE: f32 = 0.1;
/// Fewer slabs than this show nothing.
const MIN_SLABS: u32 = 4;

/// What some slabs are like, each weighed by its size.
#[derive(Clone, Copy)]
struct Build {
    slabs: u32,
    size_mm: f32,
    single_walled_mm: f32,
}

impl Build {
    fn of(slab: &Slab) -> Self {
        let size_mm = slab.patch.bounds.size().element_sum();
        Self {
            slabs: 1,
            size_mm,
            single_walled_mm: if slab.patch.walls == Walling::Single { size_mm } else { 0.0 },
        }
    }

    fn with(self, other: Self) -> Self {
        Self {
            slabs: self.slabs + other.slabs,
            size_mm: self.size_mm + other.size_mm,
            single_walled_mm: self.single_walled_mm + other.single_walled_mm,
        }
    }

    fn could_support(&self, other: &Self) -> bool {
        self.slabs.min(other.slabs) >= MIN_SLABS
            && self.single_walled_mm > SUPPORT_SHARE * self.size_mm
            && other.single_walled_mm < PART_SHARE * other.size_mm
    }
}

/// Two slabs that touch.
#[derive(Clone, Copy)]
pub(super) struct Bond {
    pub upper: usize,
    pub lower: usize,
    /// Whether the step between them is a layer of one of them, with no gap.
    pub is_tight: bool,
}

pub(super) fn fuse(slabs: &[Slab], mut bonds: Vec<Bond>, plan: &Plan) -> Sets {
    let overlap = |bond: &Bond| slabs[bond.upper].patch.bounds.overlap(&slabs[bond.lower].patch.bounds);
    bonds.sort_by_cached_key(|bond| Reverse((bond.is_tight, overlap(bond).to_bits())));
    let (mut sets, mut builds) = (Sets::new(slabs.len()), slabs.iter().map(Build::of).collect::<Vec<_>>());
    for Bond { upper, lower, is_tight } in bonds {
        let (a, b) = (sets.root(upper), sets.root(lower));
        let support =
            [(a, b), (b, a)].into_iter().find(|&(own, other)| builds[own].could_support(&builds[other]));
        // A sliver of support can end right under a part, but not a whole slab of it.
        let is_firm = |(own, _): (usize, usize)| {
            let size_mm = Build::of(&slabs[upper]).size_mm.min(Build::of(&slabs[lower]).size_mm);
            is_tight
                && size_mm * builds[own].slabs as f32 > FIRM_SHARE * builds[own].size_mm
                && is_seated(slabs[upper].patch, slabs[lower].patch, CONTINUING * plan.bead_mm)
        };
        if a != b && (!plan.expects_support || support.is_none_or(is_firm)) {
            sets.join(a, b);
            builds[a.min(b)] = builds[a].with(builds[b]);
        }
    }
    sets
}

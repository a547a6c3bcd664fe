//! Joins slabs that touch, except where a part merely grazes its support.
//!
//! The firmest contacts are taken first, so each side has shown what it is before a slight one is judged.

use super::bodies::Slab;
use super::trace::Walling;
use crate::sets::Sets;

/// Outlines that share this much of their bounds are one object, whatever their walls.
const FIRM_OVERLAP: f32 = 0.8;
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

pub(super) fn fuse(slabs: &[Slab], contacts: &[(usize, usize)]) -> Sets {
    let overlap = |&(a, b): &(usize, usize)| (slabs[a].patch.bounds.overlap(&slabs[b].patch.bounds), a, b);
    let mut contacts: Vec<_> = contacts.iter().map(overlap).collect();
    contacts.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut sets, mut builds) = (Sets::new(slabs.len()), slabs.iter().map(Build::of).collect::<Vec<_>>());
    for (overlap, a, b) in contacts {
        let (a, b) = (sets.root(a), sets.root(b));
        let are_unlike = builds[a].could_support(&builds[b]) || builds[b].could_support(&builds[a]);
        if a != b && (overlap > FIRM_OVERLAP || !are_unlike) {
            sets.join(a, b);
            builds[a.min(b)] = builds[a].with(builds[b]);
        }
    }
    sets
}

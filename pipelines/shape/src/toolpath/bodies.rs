//! Joins patches into bodies: what would still hang together once the print is off the bed.

use std::ops::Range;

use layerguard_gcode::Bounds;

use super::Plan;
use super::contact::Contacts;
use super::faces::FUSED;
use super::fusion::{Bond, fuse};
use super::lines::are_within;
use super::trace::Patch;
use crate::sets::Sets;

const SAME_HEIGHT_MM: f32 = 0.01;
/// How far down a patch looks for what it rests on, in layers and in distinct heights.
const REACH_LAYERS: f32 = 4.5;
const REACH_LEVELS: usize = 24;
/// A line that lies this many beads to the side of the one below still sticks to it.
const RESTING: f32 = 0.6;
/// A step this much greater than the steps on either side is the gap above a support.
const GAP: f32 = 1.3;
/// Outlines that agree this well are one object with a layer missing, and not a part on a raft.
const SAME_OUTLINE_MM: f32 = 0.6;
/// How far below a part a support's tip can end, with its roof and its gap.
pub(super) fn roof_mm(plan: &Plan) -> f32 {
    1.0 + 5.0 * plan.layer_mm
}

/// A body with more of two walls and infill than this is no support.
const STURDY_SHARE: f32 = 0.25;
const TIPS_TRIED: usize = 16;
const MAX_SKIRT_MM: f32 = 1.0;
/// Real files take under a tenth of this.
const WORK_PER_POINT: usize = 400;
const FREE_WORK: usize = 200_000_000;

/// A patch at its height.
#[derive(Clone, Copy)]
pub(super) struct Slab<'a> {
    pub patch: &'a Patch,
    pub layer: usize,
    pub bottom_mm: f32,
    pub top_mm: f32,
}

pub(super) struct Body<'a> {
    /// From the lowest up.
    pub slabs: Vec<Slab<'a>>,
    /// Flimsy, and ending just under something else: a tree, a walled support or a raft.
    pub is_support: bool,
}

impl Body<'_> {
    pub fn bounds(&self) -> Bounds {
        self.slabs.iter().map(|slab| slab.patch.bounds).reduce(Bounds::union).expect("a body has a slab")
    }

    pub fn top_mm(&self) -> f32 {
        self.slabs[self.slabs.len() - 1].top_mm
    }

    pub fn height_mm(&self) -> f32 {
        self.top_mm() - self.slabs[0].bottom_mm
    }

    /// The share of it, by size, that `has` picks.
    pub fn share(&self, has: impl Fn(&Patch) -> bool) -> f32 {
        let size = |slab: &Slab| slab.patch.bounds.size().element_sum();
        let picked: f32 = self.slabs.iter().filter(|slab| has(slab.patch)).map(size).sum();
        picked / self.slabs.iter().map(size).sum::<f32>().max(f32::MIN_POSITIVE)
    }
}

struct Stack<'a> {
    plan: Plan,
    /// By height, and then from left to right.
    slabs: Vec<Slab<'a>>,
    levels: Vec<Range<usize>>,
    contacts: Contacts,
}

/// The bodies, and whether all contacts were checked. Skirts and brims are left out.
pub(super) fn bodies<'a>(plan: &Plan, mut slabs: Vec<Slab<'a>>, bed_layer_mm: f32) -> (Vec<Body<'a>>, bool) {
    slabs.sort_by(|a, b| a.top_mm.total_cmp(&b.top_mm));
    let mut levels: Vec<Range<usize>> = Vec::new();
    for (place, slab) in slabs.iter().enumerate() {
        match levels.last_mut() {
            Some(level) if slab.top_mm - slabs[level.start].top_mm <= SAME_HEIGHT_MM => level.end += 1,
            _ => levels.push(place..place + 1),
        }
    }
    for level in &levels {
        slabs[level.clone()].sort_by(|a, b| a.patch.bounds.min.x.total_cmp(&b.patch.bounds.min.x));
    }
    let points: usize = slabs.iter().map(|slab| slab.patch.rings.points.len()).sum();
    let mut stack =
        Stack { plan: *plan, slabs, levels, contacts: Contacts::new(FREE_WORK + WORK_PER_POINT * points) };
    let bodies = stack.bodies(bed_layer_mm);
    (bodies, !stack.contacts.is_spent())
}

impl<'a> Stack<'a> {
    /// The slabs of `own`, from left to right, each with those of `level` that it meets.
    fn meeting(&mut self, own: &[usize], level: usize, reach_mm: f32) -> Vec<(usize, usize)> {
        let (mut waiting, mut open, mut pairs) =
            (self.levels[level].clone().peekable(), Vec::new(), Vec::new());
        let is_own_level = own.first().is_some_and(|first| self.levels[level].contains(first));
        for &slab in own {
            let patch = self.slabs[slab].patch;
            let bounds = |other: usize| &self.slabs[other].patch.bounds;
            while let Some(other) =
                waiting.next_if(|&other| bounds(other).min.x <= patch.bounds.max.x + reach_mm)
            {
                open.push(other);
            }
            open.retain(|&other| bounds(other).max.x >= patch.bounds.min.x - reach_mm);
            self.contacts.spend(open.len());
            if self.contacts.is_spent() {
                break;
            }
            let others = open.iter().filter(|&&other| !is_own_level || other < slab);
            let met = others.filter(|&&other| self.contacts.meet(patch, self.slabs[other].patch, reach_mm));
            pairs.extend(met.map(|&other| (slab, other)));
        }
        pairs
    }

    /// Each slab with those under it, at the nearest height that has any.
    fn restings(&mut self) -> Vec<(usize, usize)> {
        let (mut restings, mut has_rest) = (Vec::new(), vec![false; self.slabs.len()]);
        for level in 0..self.levels.len() {
            let mut own: Vec<usize> = self.levels[level].clone().collect();
            let lowest_mm = self.slabs[own[0]].top_mm - REACH_LAYERS * self.plan.layer_mm;
            for below in (0..level).rev().take(REACH_LEVELS) {
                if own.is_empty() || self.slabs[self.levels[below].start].top_mm < lowest_mm {
                    break;
                }
                let pairs = self.meeting(&own, below, RESTING * self.plan.bead_mm);
                pairs.iter().for_each(|&(upper, _)| has_rest[upper] = true);
                own.retain(|&slab| !has_rest[slab]);
                restings.extend(pairs);
            }
        }
        restings
    }

    /// The restings that are not across the gap above a support.
    fn bonds(&mut self) -> Vec<Bond> {
        let restings = self.restings();
        let step = |&(upper, lower): &(usize, usize)| self.slabs[upper].top_mm - self.slabs[lower].top_mm;
        let (mut up, mut down) = (vec![f32::NAN; self.slabs.len()], vec![f32::NAN; self.slabs.len()]);
        for resting @ &(upper, lower) in &restings {
            (up[lower], down[upper]) = (up[lower].min(step(resting)), step(resting));
        }
        let bond = |resting @ &(upper, lower): &(usize, usize)| {
            let (a, b) = (self.slabs[upper].patch.bounds, self.slabs[lower].patch.bounds);
            // `max` passes over a step that is not there.
            let usual_mm =
                Some(up[upper].max(down[lower])).filter(|mm| !mm.is_nan()).unwrap_or(self.plan.layer_mm);
            let is_tight =
                [up[upper], down[lower]].iter().any(|mm| (step(resting) - mm).abs() < SAME_HEIGHT_MM);
            let is_near = step(resting) <= GAP * usual_mm.max(self.plan.layer_mm.min(2.0 * usual_mm));
            let is_alike =
                a.min.abs_diff_eq(b.min, SAME_OUTLINE_MM) && a.max.abs_diff_eq(b.max, SAME_OUTLINE_MM);
            (is_near || is_alike).then_some(Bond { upper, lower, is_tight })
        };
        restings.iter().filter_map(bond).collect()
    }

    /// The colours of one object lie side by side, as do shells that the slicer did not unite.
    fn side_by_side(&mut self) -> Vec<Bond> {
        let mut pairs = Vec::new();
        for level in 1..self.levels.len() {
            let could_be_part =
                |slab: &usize| self.plan.has_several_tools || self.slabs[*slab].patch.is_sturdy();
            let own: Vec<usize> = self.levels[level].clone().filter(could_be_part).collect();
            let met = self.meeting(&own, level, FUSED * self.plan.bead_mm);
            pairs.extend(met.into_iter().filter(|(_, other)| own.binary_search(other).is_ok()));
        }
        pairs.into_iter().map(|(upper, lower)| Bond { upper, lower, is_tight: false }).collect()
    }

    fn bodies(&mut self, bed_layer_mm: f32) -> Vec<Body<'a>> {
        let is_on_bed = |slab: &Slab| slab.top_mm <= bed_layer_mm + SAME_HEIGHT_MM;
        let (mut bonds, mut is_tip) = (self.bonds(), vec![true; self.slabs.len()]);
        let is_brimmed = self.brimmed(&bonds, is_on_bed);
        for &Bond { upper, lower, .. } in &bonds {
            // A brim cannot be told from the first layer that it surrounds, so the second stands in for both.
            let under = self.slabs[lower];
            self.slabs[upper].bottom_mm = if is_brimmed[lower] { under.bottom_mm } else { under.top_mm };
            is_tip[lower] &= !is_brimmed[lower];
        }
        bonds.retain(|bond| !is_brimmed[bond.lower]);
        let contacts = [self.side_by_side(), bonds.clone()].concat();
        let mut sets = fuse(&self.slabs, contacts.clone(), &self.plan);
        for &Bond { upper, lower, .. } in &bonds {
            is_tip[lower] &= sets.root(upper) != sets.root(lower);
        }
        let mut is_support = vec![false; self.slabs.len()];
        for group in sets.groups() {
            if self.is_support(&group, &is_tip, &mut sets) {
                group.iter().for_each(|&slab| is_support[slab] = true);
            }
        }
        // What was kept apart for looking like a support, and holds nothing up, belongs to the part after all.
        for bond in contacts.iter().filter(|bond| !is_support[bond.upper] && !is_support[bond.lower]) {
            sets.join(bond.upper, bond.lower);
        }
        let mut bodies = Vec::new();
        for group in sets.groups() {
            let (first, body) = (&self.slabs[group[0]], self.body(&group, is_support[group[0]]));
            let is_adhesion =
                group.len() == 1 && is_on_bed(first) && !(is_tip[group[0]] && first.patch.is_filled);
            if !is_adhesion && !self.is_skirt(&body, &group, bed_layer_mm) {
                bodies.push(body);
            }
        }
        bodies
    }

    /// Which slabs lie on the bed and reach out past what stands on them.
    fn brimmed(&self, bonds: &[Bond], is_on_bed: impl Fn(&Slab) -> bool) -> Vec<bool> {
        let mut loads: Vec<Option<Bounds>> = vec![None; self.slabs.len()];
        for bond in bonds.iter().filter(|bond| is_on_bed(&self.slabs[bond.lower])) {
            let bounds = self.slabs[bond.upper].patch.bounds;
            loads[bond.lower] = Some(loads[bond.lower].map_or(bounds, |load| load.union(bounds)));
        }
        let reaches_out = |(load, slab): (&Option<Bounds>, &Slab)| {
            let own = slab.patch.bounds;
            load.is_some_and(|load| {
                (load.min - own.min).max(own.max - load.max).max_element() > self.plan.bead_mm
            })
        };
        loads.iter().zip(&self.slabs).map(reaches_out).collect()
    }

    fn body(&self, group: &[usize], is_support: bool) -> Body<'a> {
        Body { slabs: group.iter().map(|&slab| self.slabs[slab]).collect(), is_support }
    }

    fn is_support(&mut self, group: &[usize], is_tip: &[bool], sets: &mut Sets) -> bool {
        let sturdy = self.body(group, false).share(Patch::is_sturdy);
        if !self.plan.expects_support || sturdy > STURDY_SHARE {
            return false;
        }
        let tips: Vec<usize> = group.iter().rev().copied().filter(|&slab| is_tip[slab]).collect();
        let tried = tips.iter().step_by(tips.len() / TIPS_TRIED + 1);
        let covered: Vec<bool> = tried.map(|&tip| self.is_covered(tip, sets)).collect();
        let are_most_covered = 2 * covered.iter().filter(|&&is_covered| is_covered).count() > covered.len();
        covered.first() == Some(&true) || (are_most_covered && sturdy < STURDY_SHARE / 5.0)
    }

    fn level_of(&self, slab: usize) -> usize {
        self.levels.partition_point(|level| level.end <= slab)
    }

    /// Whether another body lies just above.
    fn is_covered(&mut self, tip: usize, sets: &mut Sets) -> bool {
        let (highest_mm, body) = (self.slabs[tip].top_mm + roof_mm(&self.plan), sets.root(tip));
        for level in self.level_of(tip) + 1..self.levels.len() {
            if self.slabs[self.levels[level].start].top_mm > highest_mm || self.contacts.is_spent() {
                break;
            }
            if self
                .meeting(&[tip], level, 2.0 * self.plan.bead_mm)
                .iter()
                .any(|&(_, over)| sets.root(over) != body)
            {
                return true;
            }
        }
        false
    }

    /// A low, empty ring round something that is higher.
    fn is_skirt(&mut self, body: &Body, group: &[usize], bed_layer_mm: f32) -> bool {
        let last = group[group.len() - 1];
        if self.slabs[last].top_mm > bed_layer_mm + MAX_SKIRT_MM.max(2.5 * self.plan.layer_mm)
            || body.share(|patch| patch.is_filled) > 0.0
        {
            return false;
        }
        let above = self.levels.get(self.level_of(last) + 1).cloned().unwrap_or_default();
        self.contacts.spend(above.len());
        let ring = body.bounds();
        !self.contacts.is_spent()
            && self.slabs[above].iter().any(|slab| are_within(&ring, &slab.patch.bounds, 0.0))
    }
}

//! Says which layer of one file is which of the other.
//!
//! It guides the walk only after the paths have parted. Whether the files are the same never depends on it.

use layerguard_gcode::{Layer, Phase};

use crate::SIDES;
use crate::step::Slot;

/// The longest run of missing or extra layers that is recognised as one.
const MAX_SKIPPED_LAYERS: usize = 2_000;
const MIN_SEARCHED_LAYERS: usize = 32;

pub(crate) struct Pairing<'a> {
    layers: [&'a [Layer]; 2],
    /// For each slot of each file, the other file's.
    partners: [Vec<Option<Slot>>; 2],
}

impl<'a> Pairing<'a> {
    pub fn of(layers: [&'a [Layer]; 2]) -> Self {
        let counts = layers.map(<[Layer]>::len);
        let mut pairs = vec![[0, 0], counts.map(|count| count + 1), counts.map(|count| count + 2)];
        let (mut next, mut lift_mm, mut reach) = ([0, 0], 0.0, MAX_SKIPPED_LAYERS);
        while next[0] < counts[0] && next[1] < counts[1] {
            let skips = skips(SIDES.map(|side| &layers[side][next[side]..]), lift_mm, reach);
            // A changed stretch has as many layers on both sides, and they pair off in order.
            let paired = if skips[0] == skips[1] { next } else { SIDES.map(|side| next[side] + skips[side]) };
            let pair = (&layers[0][paired[0]], &layers[1][paired[1]]);
            // A long search that has just failed is not worth repeating for every layer.
            let is_on_track = has_one_shape(pair) && is_lifted(pair, lift_mm);
            reach =
                if is_on_track { MAX_SKIPPED_LAYERS } else { (reach - reach / 16).max(MIN_SEARCHED_LAYERS) };
            lift_mm = pair.1.z_mm - pair.0.z_mm;
            next = paired.map(|layer| layer + 1);
            pairs.push(next);
        }
        let mut partners = counts.map(|count| vec![None; count + 3]);
        for [approved, candidate] in pairs {
            (partners[0][approved], partners[1][candidate]) = (Some(candidate), Some(approved));
        }
        Self { layers, partners }
    }

    pub fn partner(&self, side: usize, slot: Slot) -> Option<Slot> {
        self.partners[side][slot]
    }

    pub fn has_partner(&self, side: usize, slot: Slot) -> bool {
        self.partner(side, slot).is_some()
    }

    pub fn layer(&self, side: usize, slot: Slot) -> Option<&Layer> {
        self.layers[side].get(slot.checked_sub(1)?)
    }

    /// Whether the layer after the one on `side` has the same shape, and the height of the other file's.
    pub fn is_repeated_at_other_height(&self, side: usize, slots: [Slot; 2]) -> bool {
        let layers = self.layer(side, slots[side]).zip(self.layer(side, slots[side] + 1));
        let other = self.layer(1 - side, slots[1 - side]);
        layers
            .zip(other)
            .is_some_and(|(layers, other)| has_one_shape(layers) && is_lifted((layers.1, other), 0.0))
    }

    pub fn phase(&self, side: usize, slot: Slot) -> Phase {
        match slot {
            0 => Phase::Start,
            _ if slot <= self.layers[side].len() => Phase::Print,
            _ => Phase::End,
        }
    }
}

/// How many layers of each file come before the next two that belong together.
///
/// The candidate's last layer lay `lift_mm` above its partner.
fn skips(layers: [&[Layer]; 2], lift_mm: f32, reach: usize) -> [usize; 2] {
    let at = |[approved, candidate]: [usize; 2]| layers[0].get(approved).zip(layers[1].get(candidate));
    let is_alike = |skips: [usize; 2]| at(skips).is_some_and(has_one_shape);
    let is_level = |skips: [usize; 2]| at(skips).is_some_and(|pair| is_lifted(pair, lift_mm));
    if at([0, 0]).is_some_and(|pair| is_lifted(pair, 0.0) && has_one_shape(pair)) {
        return [0, 0];
    }
    let reach = reach.min(layers[0].len().max(layers[1].len()));
    let choices = || (0..=reach).flat_map(|skip| [[skip, skip], [skip, 0], [0, skip]]);
    let is_alike_twice = |skips: [usize; 2]| is_alike(skips) && is_alike(skips.map(|skip| skip + 1));
    let same = choices().find(|&skips| is_level(skips) && is_alike(skips));
    // In a prism, a changed layer is like none, and the approved one is like many that lie elsewhere.
    let is_changed_in_place = is_level([0, 0]) && at([0, 0]).is_some_and(has_one_outline);
    same.or_else(|| (is_alike([0, 0]) || is_changed_in_place).then_some([0, 0]))
        .or_else(|| choices().find(|&skips| is_alike_twice(skips)))
        .or_else(|| choices().find(|&skips| is_level(skips)))
        .unwrap_or([0, 0])
}

fn is_lifted((approved, candidate): (&Layer, &Layer), lift_mm: f32) -> bool {
    (candidate.z_mm - approved.z_mm - lift_mm).abs() < 0.005
}

fn has_one_shape(pair @ (approved, candidate): (&Layer, &Layer)) -> bool {
    (approved.printed_mm - candidate.printed_mm).abs() <= 0.003 * approved.printed_mm && has_one_outline(pair)
}

fn has_one_outline((approved, candidate): (&Layer, &Layer)) -> bool {
    const BOUNDS_MM: f32 = 0.1;
    approved.bounds.min.abs_diff_eq(candidate.bounds.min, BOUNDS_MM)
        && approved.bounds.max.abs_diff_eq(candidate.bounds.max, BOUNDS_MM)
}

//! Matches the next moves of two paths, wherever each file happens to cut its lines.

use glam::{DVec3, Vec3Swizzles};

use crate::step::{Act, Step};
use crate::{SIDES, tolerance};

/// A stretch that both files follow, up to the next corner of either.
pub(crate) struct Piece<'a> {
    pub steps: [&'a Step; 2],
    /// How much of each move the piece covers; `None` if it finishes the move.
    pub cuts: [Option<f64>; 2],
    /// How far along the path the two ends may lie from each other.
    slack_mm: f64,
}

impl<'a> Piece<'a> {
    /// `paths` start with the moves to match. `None` if they part in X or Y.
    pub fn of(paths: [&'a [Step]; 2]) -> Option<Self> {
        let steps = paths.map(|path| &path[0]);
        if !steps.iter().all(|step| step.is_moving()) {
            return None;
        }
        let ends = steps.map(|step| step.to.xy());
        let (gap_mm, reach_mm) = (ends[0].distance(ends[1]), reach_mm(steps));
        let together = Self { steps, cuts: [None; 2], slack_mm: gap_mm };
        if gap_mm <= tolerance::ROUNDING_MM {
            return Some(together);
        }
        let ending_first = |side: usize| {
            let (share, distance_mm) = steps[1 - side].nearest(ends[side]);
            let cuts = SIDES.map(|other| (other != side).then_some(share));
            (distance_mm <= reach_mm).then_some(Self { steps, cuts, slack_mm: reach_mm })
        };
        if gap_mm <= reach_mm {
            // Short segments put several corners within reach, and the nearest is the one that is meant.
            let comes_nearer = |&side: &usize| {
                let next = paths[side].get(1).filter(|next| next.is_moving());
                next.is_some_and(|next| next.to.xy().distance(ends[1 - side]) < gap_mm)
            };
            return SIDES.into_iter().find(comes_nearer).and_then(ending_first).or(Some(together));
        }
        let shorter = usize::from(steps[1].length_mm() < steps[0].length_mm());
        ending_first(shorter).or_else(|| ending_first(1 - shorter))
    }

    fn share(&self, side: usize) -> f64 {
        self.cuts[side].unwrap_or(1.0)
    }

    pub fn ends(&self) -> [DVec3; 2] {
        SIDES.map(|side| self.steps[side].from.lerp(self.steps[side].to, self.share(side)))
    }

    pub fn length_mm(&self) -> f64 {
        self.steps[0].length_mm() * self.share(0)
    }

    pub fn filament_mm(&self) -> [f64; 2] {
        SIDES.map(|side| self.steps[side].filament_mm * self.share(side))
    }

    pub fn ends_within_arc(&self) -> bool {
        SIDES.into_iter().any(|side| match self.steps[side].act {
            Act::Chord { ends_arc } => !ends_arc || self.cuts[side].is_some(),
            _ => false,
        })
    }

    pub fn agrees_in_height(&self) -> bool {
        let [approved, candidate] = self.ends();
        let excess_mm = (approved.z - candidate.z).abs() - tolerance::HEIGHT_MM;
        // The slope is the approved file's, so that the candidate cannot widen its own tolerance.
        let slope = || self.steps[0].rise_mm().abs() / self.steps[0].length_mm().max(tolerance::LINE_MM);
        excess_mm <= 0.0 || excess_mm <= slope() * self.slack_mm
    }
}

fn reach_mm(steps: [&Step; 2]) -> f64 {
    match steps.map(Step::is_chord) {
        [false, false] => tolerance::LINE_MM,
        [true, true] => tolerance::ARC_MM,
        _ if steps.iter().any(|step| step.is_printing()) => tolerance::FITTED_ARC_MM,
        _ => tolerance::TRAVEL_ARC_MM,
    }
}

//! One turn of a spiral, which is complete when the nozzle passes over its start again.

use glam::{Vec2, Vec3Swizzles};

use crate::Move;
use crate::layering::MIN_LAYER_STEP_MM;

/// How far a wall can lean, or a seam wander, in one turn.
const REACH_MM: f32 = 1.0;
/// A climb that never comes round is still cut: after twice the last turn's, or at most this.
const MAX_CLIMB_MM: f32 = 1.0;

pub(crate) struct Turn {
    /// Both ends of the first move. Where the outline changes abruptly, only the second is on the new one.
    starts: [Vec2; 2],
    start_z_mm: f32,
    max_climb_mm: f32,
    heading: Vec2,
    length_mm: f32,
    /// The start that the nozzle has come round to.
    finish: Option<Vec2>,
}

impl Turn {
    /// `last_climb_mm` is that of the turn before, if there was one.
    pub fn starting_with(step: &Move, last_climb_mm: Option<f32>) -> Self {
        let max_climb_mm =
            last_climb_mm.map_or(MAX_CLIMB_MM, |mm| (2.0 * mm - 0.002).clamp(0.1, MAX_CLIMB_MM));
        let starts = [step.from.xy(), step.to.xy()];
        let heading = (starts[1] - starts[0]) / step.length_mm;
        Self {
            starts,
            start_z_mm: step.from.z,
            max_climb_mm,
            heading,
            length_mm: -step.length_mm,
            finish: None,
        }
    }

    /// Layers end between moves, so a turn ends with the move that stops closest to its start.
    pub fn ends_before(&self, next: &Move) -> bool {
        self.finish.is_some_and(|finish| next.to.xy().distance(finish) >= next.from.xy().distance(finish))
    }

    pub fn follow(&mut self, step: &Move) {
        self.length_mm += step.length_mm;
        let climb_mm = step.to.z - self.start_z_mm;
        if climb_mm.abs() > self.max_climb_mm {
            self.finish = Some(step.to.xy());
        } else if self.finish.is_none() && climb_mm > MIN_LAYER_STEP_MM {
            self.finish = self.starts.into_iter().find(|&start| self.reaches(step, start));
        }
    }

    /// The far side of a thin wall also passes close by, but the opposite way.
    fn reaches(&self, step: &Move, start: Vec2) -> bool {
        let (from, to) = (step.from.xy() - start, step.to.xy() - start);
        let direction = (to - from) / step.length_mm;
        let reach_mm = REACH_MM.min(self.length_mm / 4.0);
        let passes = from.dot(direction) < -reach_mm.min(0.01)
            && to.dot(direction) >= 0.0
            && from.perp_dot(direction).abs() < reach_mm;
        let alignment = direction.dot(self.heading);
        (passes && alignment > 0.0 && self.length_mm > step.length_mm)
            || (to.length() < reach_mm && alignment > -0.9)
    }
}

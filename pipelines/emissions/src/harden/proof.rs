//! What one line makes a machine do, so that the hardened file can be held to the original.

use glam::Vec3;
use layerguard_gcode::{Code, Event, Machine, Move};

const SAME_PLACE_MM: f32 = 5e-4;
const SAME_FILAMENT_MM: f32 = 1e-5;

/// The moves of one line: none, one, or an arc's chords.
#[derive(Clone, Default)]
pub struct Effect {
    pub moves: Vec<Move>,
}

impl Effect {
    /// Forgets the last line, and runs this one.
    pub fn run<'a>(&mut self, machine: &mut Machine, line: &'a [u8]) -> Code<'a> {
        self.moves.clear();
        let mut note = |event| {
            if let Event::Move(step) = event {
                self.moves.push(step);
            }
        };
        machine.run_line(line, &mut note).code
    }

    pub fn is_printing(&self) -> bool {
        self.moves.iter().any(Move::is_printing)
    }

    /// Whether the line stands still and feeds filament.
    pub fn is_priming(&self) -> bool {
        matches!(self.moves[..], [step] if step.length_mm == 0.0 && step.filament_mm > 0.0)
    }

    pub fn is_dry(&self) -> bool {
        self.moves.iter().all(|step| step.laid_mm + step.spilled_mm <= SAME_FILAMENT_MM)
    }

    pub fn duration_s(&self) -> f64 {
        self.moves.iter().map(|step| f64::from(step.duration_s())).sum()
    }

    /// The same path and material, and the same speed unless it prints.
    pub fn matches(&self, other: &Self) -> bool {
        let speed = |effect: &Self| effect.moves.first().map(|step| step.speed_mm_s);
        self.has_work_of(other) && (self.is_printing() || speed(self) == speed(other))
    }

    /// The same path and material.
    pub fn has_work_of(&self, other: &Self) -> bool {
        let material = |step: &Move| Vec3::new(step.laid_mm, step.spilled_mm, step.filament_mm);
        self.moves.len() == other.moves.len()
            && self.moves.iter().zip(&other.moves).all(|(ours, theirs)| {
                ours.from.abs_diff_eq(theirs.from, SAME_PLACE_MM)
                    && ours.to.abs_diff_eq(theirs.to, SAME_PLACE_MM)
                    && material(ours).abs_diff_eq(material(theirs), SAME_FILAMENT_MM)
            })
    }
}

//! Follows the original print, to know where it can safely be interrupted.

use glam::{DVec3, Vec3, Vec3Swizzles};
use layerguard_gcode::{Code, Machine};

use super::area::Area;
use super::proof::Effect;
use super::relief::Relief;
use super::style::number_span;

/// A shorter travel is the step to the next wall or hatch line.
const SHORTEST_BREAK_MM: f32 = 2.0;
/// A drop of this much starts another object of a one-at-a-time print.
const NEW_OBJECT_DROP_MM: f32 = 0.3;

/// The machine between two lines.
#[derive(Clone, Copy, Default)]
pub struct Stance {
    /// In the file's coordinates.
    pub position: DVec3,
    pub e: f64,
    pub is_relative: bool,
    pub is_relative_e: bool,
    pub nozzle: Vec3,
    pub is_retracted: bool,
    pub tool: u8,
}

pub struct Course {
    pub stance: Stance,
    /// What has been printed so far.
    pub relief: Relief,
    pub top_mm: f32,
    /// Where the print has gone since it last dropped to a lower height.
    pub object: Area,
    /// The last printing move's feed rate and speed.
    pub printing: (f64, f32),
    printed_z_mm: f32,
    travel_mm: f32,
    /// Whether the slicer's own moves are all that has happened since the last printing move.
    is_calm: bool,
    /// The axes that the file has given since a command that could have moved them unseen.
    known: [bool; 3],
}

impl Course {
    pub fn new(bed: Relief) -> Self {
        Self {
            stance: Stance::default(),
            relief: bed,
            top_mm: f32::MIN,
            object: Area::default(),
            printing: (0.0, 0.0),
            printed_z_mm: 0.0,
            travel_mm: 0.0,
            is_calm: false,
            known: [false; 3],
        }
    }

    /// Whether the slicer has broken the bead here, so that a detour adds no seam, and can find its way back.
    pub fn is_at_break(&self) -> bool {
        let has_climbed = !self.stance.is_retracted && self.stance.nozzle.z > self.printed_z_mm + 0.03;
        self.is_calm && self.known == [true; 3] && (self.travel_mm >= SHORTEST_BREAK_MM || has_climbed)
    }

    /// Takes in a line that `machine` has just run.
    pub fn follow(&mut self, machine: &Machine, code: Code, text: &[u8], effect: &Effect, is_in_print: bool) {
        if !is_routine(code) {
            (self.is_calm, self.known) = (false, [false; 3]);
        } else if self.known != [true; 3] && !effect.moves.is_empty() {
            for (known, letter) in self.known.iter_mut().zip(*b"XYZ") {
                *known |= number_span(text, letter).is_some();
            }
        }
        for step in &effect.moves {
            (self.stance.nozzle, self.stance.is_retracted) = (step.to, step.retracted);
            if !step.is_printing() {
                self.travel_mm += step.length_mm;
                continue;
            }
            self.relief.lay(step);
            if is_in_print {
                if step.to.z < self.printed_z_mm - NEW_OBJECT_DROP_MM {
                    self.object = Area::default();
                }
                self.object.add(step.to.xy());
                self.top_mm = self.top_mm.max(step.to.z);
                self.printing = (machine.feed_mm_min, step.speed_mm_s);
                (self.printed_z_mm, self.travel_mm, self.is_calm) = (step.to.z, 0.0, true);
            }
        }
        self.stance = Stance {
            position: machine.position,
            e: machine.e,
            is_relative: machine.relative_xyz,
            is_relative_e: machine.relative_e(),
            is_retracted: self.stance.is_retracted && code != Code::G(11),
            tool: machine.settings().tool,
            ..self.stance
        };
    }
}

/// Whether a command surely makes no move beyond those that the machine model sees.
pub fn is_routine(code: Code) -> bool {
    match code {
        Code::Blank | Code::G(0..=4 | 10 | 11 | 17 | 21 | 90..=92) => true,
        // Pauses, calls, cameras, filament changes and Bambu's conditions.
        Code::M(code) => {
            !matches!(code, 0 | 1 | 6 | 24 | 25 | 98 | 108 | 125 | 135 | 226 | 240 | 600..=603 | 620..=623 | 701 | 702)
        }
        Code::Named(name) => [
            "SET_VELOCITY_LIMIT",
            "SET_PRESSURE_ADVANCE",
            "SET_FAN_SPEED",
            "SET_PRINT_STATS_INFO",
            "EXCLUDE_OBJECT_",
        ]
        .iter()
        .any(|known| name.starts_with(known.as_bytes())),
        _ => false,
    }
}

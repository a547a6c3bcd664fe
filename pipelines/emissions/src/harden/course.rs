//! Follows the original print, to know where it can safely be interrupted.

use glam::{DVec3, Vec3, Vec3Swizzles};
use layerguard_gcode::{Code, Layer, Machine};

use super::area::Area;
use super::proof::Effect;
use super::relief::Relief;
use super::style::number_span;

/// A shorter travel is the step to the next wall or hatch line, and is used only where there are no others.
const SHORTEST_TRAVEL_MM: f32 = 2.0;
const SHORTEST_STEP_MM: f32 = 0.3;
const LEAST_CLIMB_MM: f32 = 0.03;
/// A drop of this much starts another object of a one-at-a-time print.
const NEW_OBJECT_DROP_MM: f32 = 0.3;

/// A place where the slicer has already ended the bead, so that a detour adds no seam: before a travel or, in a layer
/// that has none, before its first line.
#[derive(Clone, Copy, PartialEq)]
pub enum Break {
    Retracted,
    Primed,
}

/// The machine between two lines.
#[derive(Clone, Copy, Default)]
pub struct Stance {
    /// In the file's coordinates.
    pub position: DVec3,
    pub e: f64,
    pub is_relative: bool,
    pub is_relative_e: bool,
    pub nozzle: Vec3,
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
    /// The last layer with a travel that a detour could start from.
    travelled_layer: Option<usize>,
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
            travelled_layer: None,
            is_calm: false,
            known: [false; 3],
        }
    }

    /// The break just before a line of the layer at `place`, if there is one that a detour should use.
    pub fn break_before(&mut self, line: u64, next: &Effect, place: usize, layer: &Layer) -> Option<Break> {
        // A lift after a layer's last line would be read as the start of the next layer.
        let is_past_layer = || layer.states.iter().all(|state| *state.lines.end() < line);
        if !self.is_calm || self.known != [true; 3] {
            return None;
        }
        match next.moves[..] {
            [step] if step.filament_mm == 0.0 && step.length_mm >= SHORTEST_STEP_MM && !is_past_layer() => {
                if step.length_mm >= SHORTEST_TRAVEL_MM {
                    self.travelled_layer = Some(place);
                } else if self.travelled_layer.is_some_and(|travelled| travelled + 1 >= place) {
                    return None;
                }
                Some(if step.retracted { Break::Retracted } else { Break::Primed })
            }
            _ => {
                let has_climbed = self.stance.nozzle.z > self.printed_z_mm + LEAST_CLIMB_MM;
                (has_climbed && next.is_printing() && layer.travel_mm < SHORTEST_STEP_MM)
                    .then_some(Break::Primed)
            }
        }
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
            self.stance.nozzle = step.to;
            if !step.is_printing() {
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
                (self.printed_z_mm, self.is_calm) = (step.to.z, true);
            }
        }
        self.stance = Stance {
            position: machine.position,
            e: machine.e,
            is_relative: machine.relative_xyz,
            is_relative_e: machine.relative_e(),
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

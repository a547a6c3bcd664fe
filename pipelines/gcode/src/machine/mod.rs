//! Runs commands as a printer would, and reports the moves that they make.

mod setting;

use glam::{DVec2, DVec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};

use self::setting::winds_down;
use crate::arc::Arc;
use crate::extruder::Extruder;
use crate::settings::Controls;
use crate::{Code, Command, Doubt, Move, Settings};

const MAX_REACH_MM: f64 = 100_000.0;
/// Shorter moves are rounding noise, and their flow would be meaningless.
const MIN_LENGTH_MM: f64 = 1e-4;
const FIRST_LAYER_CEILING_MM: f64 = 0.45;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    /// Every `G0` and `G1` gives one, even if it only feeds filament. An arc gives one for each chord.
    Move(Move),
    Doubt(Doubt),
    /// A command of the kind that ends a print: heater or motors off, homing, or a macro.
    WindDown,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Machine {
    /// The position in the file's own coordinates, in millimetres.
    pub position: DVec3,
    /// The E axis in the file's own coordinates.
    pub e: f64,
    pub feed_mm_min: f64,
    pub relative_xyz: bool,
    /// `None` until the file says `M82` or `M83`.
    m83: Option<bool>,
    has_run_macro: bool,
    /// `G91` makes E relative too, until the next `G90`, `M82` or `M83`.
    relative_e_by_g91: bool,
    unit_mm: f64,
    speed_factor: f64,
    /// Physical minus logical position, from `G92`. Homing clears it.
    origin_shift: DVec3,
    home_offset: DVec3,
    /// From `M290` and `SET_GCODE_OFFSET`.
    trim: DVec3,
    nozzle: DVec3,
    extruder: Extruder,
    pub(crate) controls: Controls,
    /// The number of lines run so far.
    pub(crate) line: u64,
}

impl Default for Machine {
    fn default() -> Self {
        Self {
            position: DVec3::ZERO,
            e: 0.0,
            feed_mm_min: 1500.0,
            relative_xyz: false,
            m83: None,
            has_run_macro: false,
            relative_e_by_g91: false,
            unit_mm: 1.0,
            speed_factor: 1.0,
            origin_shift: DVec3::ZERO,
            home_offset: DVec3::ZERO,
            trim: DVec3::ZERO,
            nozzle: DVec3::ZERO,
            extruder: Extruder::default(),
            controls: Controls::default(),
            line: 0,
        }
    }
}

impl Machine {
    pub(crate) fn with_relative_e() -> Self {
        Self { m83: Some(true), ..Self::default() }
    }

    pub fn settings(&self) -> Settings {
        self.controls.settings()
    }

    pub fn relative_e(&self) -> bool {
        self.m83 == Some(true) || self.relative_e_by_g91
    }

    /// Whether a macro may have sent `M83` where we cannot see it.
    pub(crate) fn may_hide_e_mode(&self) -> bool {
        self.m83.is_none() && self.has_run_macro
    }

    /// The active tool's `M221` factor, where 1 is 100%.
    pub fn flow_factor(&self) -> f32 {
        self.controls.flow_factor()
    }

    /// Runs the file's next line, which comes without its ending.
    #[inline]
    pub fn run_line(&mut self, line: &[u8], emit: &mut impl FnMut(Event)) {
        self.line += 1;
        let command = Command::parse(line);
        let outcome = match command.code {
            Code::Blank => Ok(()),
            Code::G(code @ 0..=3) => self.run_move(code, &command, emit),
            _ => self.run_setting(&command).map(|()| {
                if winds_down(&command) {
                    emit(Event::WindDown);
                }
            }),
        };
        if let Err(doubt) = outcome {
            emit(Event::Doubt(doubt));
        }
    }

    /// A doubtful move still runs as far as it was understood, so that one bad line spoils no others.
    #[inline]
    fn run_move(&mut self, code: u32, command: &Command, emit: &mut impl FnMut(Event)) -> Result<(), Doubt> {
        let mut outcome = Ok(());
        let base = if self.relative_xyz { self.position } else { DVec3::ZERO };
        let (mut target, mut e) = (self.position, self.e);
        let (mut centre_offset, mut radius) = (DVec2::ZERO, None);
        let mut seen = 0_u32;
        for word in command.words() {
            let Ok(word) = word.inspect_err(|&doubt| outcome = Err(doubt)) else { break };
            let bit = 1 << (word.letter - b'A');
            if seen & bit != 0 {
                outcome = Err(Doubt::RepeatedWord);
                continue;
            }
            seen |= bit;
            let Some(value) = word.value else { continue };
            let value = value * self.unit_mm;
            match word.letter {
                b'X' => target.x = base.x + value,
                b'Y' => target.y = base.y + value,
                b'Z' => target.z = base.z + value,
                b'E' => e = if self.relative_e() { self.e + value } else { value },
                b'F' if value > 0.0 => self.feed_mm_min = value,
                b'I' => centre_offset.x = value,
                b'J' => centre_offset.y = value,
                b'R' => radius = Some(value),
                _ => {}
            }
        }

        let to = target + self.origin_shift - self.home_offset + self.trim;
        if to.abs().max_element().max(centre_offset.abs().max_element()) > MAX_REACH_MM {
            return Err(Doubt::OutOfReach);
        }
        let filament_mm = self.controls.filament_mm(e - self.e);
        (self.position, self.e) = (target, e);
        if code >= 2 {
            match Arc::new(self.nozzle, to, centre_offset, radius, code == 2) {
                Ok(arc) => {
                    let share_mm = filament_mm / f64::from(arc.chords);
                    arc.points().for_each(|point| emit(Event::Move(self.advance(point, share_mm))));
                    return outcome;
                }
                Err(doubt) => outcome = Err(doubt),
            }
        }
        emit(Event::Move(self.advance(to, filament_mm)));
        outcome
    }

    #[inline(always)]
    fn advance(&mut self, to: DVec3, filament_mm: f64) -> Move {
        let from = std::mem::replace(&mut self.nozzle, to);
        let length_mm = Some(from.xy().distance(to.xy())).filter(|&mm| mm >= MIN_LENGTH_MM).unwrap_or(0.0);
        // `M221` scales retractions too, so the debt is kept in filament that really moves.
        let (factor, on_bed) = (self.controls.flow_factor(), to.z < FIRST_LAYER_CEILING_MM);
        let laid_mm =
            self.extruder.feed(filament_mm * f64::from(factor), length_mm, self.controls.tool(), on_bed)
                as f32;
        Move {
            from: from.as_vec3(),
            to: to.as_vec3(),
            length_mm: length_mm as f32,
            fed_mm: if laid_mm > 0.0 { laid_mm / factor } else { 0.0 },
            laid_mm,
            speed_mm_s: (self.feed_mm_min * self.speed_factor * (1.0 / 60.0)) as f32,
            retracted: self.extruder.is_retracted(),
        }
    }
}

//! Runs commands as a printer would, and reports the moves that they make.

use glam::{DVec2, DVec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};

use crate::arc::Arc;
use crate::extruder::Extruder;
use crate::settings::Controls;
use crate::{Code, Command, Doubt, Move, Setting, Settings};

const MM_PER_INCH: f64 = 25.4;
const MAX_REACH_MM: f64 = 100_000.0;
/// Shorter moves are rounding noise, and their flow would be meaningless.
const MIN_LENGTH_MM: f64 = 1e-4;
const FIRST_LAYER_CEILING_MM: f64 = 0.45;
const AXES: [u8; 3] = *b"XYZ";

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

    #[inline]
    fn advance(&mut self, to: DVec3, filament_mm: f64) -> Move {
        let from = std::mem::replace(&mut self.nozzle, to);
        let length_mm = Some(from.xy().distance(to.xy())).filter(|&mm| mm >= MIN_LENGTH_MM).unwrap_or(0.0);
        let fed_mm = self.extruder.feed(filament_mm, length_mm, to.z < FIRST_LAYER_CEILING_MM) as f32;
        Move {
            from: from.as_vec3(),
            to: to.as_vec3(),
            length_mm: length_mm as f32,
            fed_mm,
            laid_mm: fed_mm * self.controls.flow_factor(),
            speed_mm_s: (self.feed_mm_min * self.speed_factor * (1.0 / 60.0)) as f32,
            retracted: self.extruder.is_retracted(),
        }
    }

    fn run_setting(&mut self, command: &Command) -> Result<(), Doubt> {
        let line = self.line;
        let setting = |value: f64| Setting { value: value as f32, line };
        let index = |letter: u8| command.value(letter).map(|value| value as usize);
        let temperature = || command.value(b'S').or(command.value(b'R')).map(setting);
        match command.code {
            Code::Unreadable => return Err(Doubt::NotACommand),
            Code::Named(name) => return self.run_extended(name, command),
            Code::T(tool) if self.controls.select_tool(tool as usize) => self.extruder.may_have_been_primed(),
            Code::G(10) | Code::M(568)
                if command.has(b'P') || command.has(b'S') && command.code == Code::M(568) =>
            {
                // RepRapFirmware's tool temperatures. `M568 S` is a mixing switch before version 3.3.
                if let Some(celsius) = command.value(b'S').filter(|&value| value != 1.0) {
                    self.controls.set_nozzle(index(b'P'), setting(celsius));
                }
            }
            Code::G(code @ (10 | 11)) => self.extruder.set_firmware_retraction(code == 10),
            Code::G(20) => self.unit_mm = MM_PER_INCH,
            Code::G(21) => self.unit_mm = 1.0,
            Code::G(28) => self.home(command),
            Code::G(code @ (90 | 91)) => {
                (self.relative_xyz, self.relative_e_by_g91) = (code == 91, code == 91)
            }
            Code::G(92) => self.set_position(command),
            Code::M(code @ (82 | 83)) => (self.m83, self.relative_e_by_g91) = (Some(code == 83), false),
            Code::M(104 | 109) => {
                temperature().into_iter().for_each(|set| self.controls.set_nozzle(index(b'T'), set))
            }
            Code::M(140 | 190) => temperature().into_iter().for_each(|set| self.controls.set_bed(set)),
            Code::M(106) => {
                let percent = fan_percent(command.value(b'S').unwrap_or(255.0));
                self.controls.set_fan(index(b'P'), setting(percent));
            }
            Code::M(107) => self.controls.set_fan(index(b'P'), setting(0.0)),
            Code::M(200) => {
                let diameter_mm = command.value(b'D').map(|value| value * self.unit_mm);
                self.controls.set_volumetric(
                    index(b'T'),
                    diameter_mm,
                    command.value(b'S').map(|on| on != 0.0),
                );
            }
            Code::M(206) => self.axes(command).for_each(|(axis, mm)| self.home_offset[axis] = mm),
            Code::M(220) => {
                self.speed_factor =
                    command.value(b'S').map_or(self.speed_factor, |percent| percent.max(1.0) / 100.0);
            }
            Code::M(221) => {
                if let Some(percent) = command.value(b'S') {
                    self.controls.set_flow_factor(index(b'T').or(index(b'D')), percent as f32 / 100.0);
                }
            }
            Code::M(290) => {
                self.axes(command).for_each(|(axis, mm)| self.trim[axis] += mm);
                self.trim.z += command.value(b'S').unwrap_or(0.0);
            }
            Code::M(600 | 601 | 620 | 701) => self.extruder.may_have_been_primed(),
            _ => return Ok(()),
        }
        // A tool change can carry a name, and `M620 S0A` is stock: only values that we act on must be numbers.
        match command.code {
            Code::T(_) | Code::G(28) | Code::M(600..) => Ok(()),
            _ => command.words().try_for_each(|word| word.map(drop)),
        }
    }

    /// Klipper's commands for what the numbered codes also set.
    fn run_extended(&mut self, name: &[u8], command: &Command) -> Result<(), Doubt> {
        self.has_run_macro = true;
        if name.eq_ignore_ascii_case(b"SET_HEATER_TEMPERATURE") {
            let value = command.numeric_parameter("TARGET")?.unwrap_or(0.0) as f32;
            let celsius = Setting { value, line: self.line };
            match command.parameter("HEATER") {
                Some(b"heater_bed") => self.controls.set_bed(celsius),
                Some(b"extruder") => self.controls.set_nozzle(Some(0), celsius),
                Some([b'e', b'x', b't', b'r', b'u', b'd', b'e', b'r', digit @ b'1'..=b'9']) => {
                    self.controls.set_nozzle(Some(usize::from(digit - b'0')), celsius);
                }
                _ => {}
            }
        } else if name.eq_ignore_ascii_case(b"SET_GCODE_OFFSET") {
            for (axis, [set, adjust]) in
                [["X", "X_ADJUST"], ["Y", "Y_ADJUST"], ["Z", "Z_ADJUST"]].iter().enumerate()
            {
                let adjusted = self.trim[axis] + command.numeric_parameter(adjust)?.unwrap_or(0.0);
                self.trim[axis] = command.numeric_parameter(set)?.unwrap_or(adjusted);
            }
        }
        Ok(())
    }

    fn home(&mut self, command: &Command) {
        let named = AXES.map(|letter| command.has(letter));
        for axis in (0..3).filter(|&axis| named[axis] || named == [false; 3]) {
            self.origin_shift[axis] = 0.0;
            self.position[axis] = self.home_offset[axis] - self.trim[axis];
            self.nozzle[axis] = 0.0;
        }
    }

    fn set_position(&mut self, command: &Command) {
        for (axis, mm) in self.axes(command) {
            self.origin_shift[axis] += self.position[axis] - mm;
            self.position[axis] = mm;
        }
        self.e = command.value(b'E').map_or(self.e, |value| value * self.unit_mm);
    }

    /// Each of X, Y and Z that the command gives, as its index and its value in millimetres.
    fn axes(&self, command: &Command) -> impl Iterator<Item = (usize, f64)> + use<> {
        let values = AXES.map(|letter| command.value(letter).map(|value| value * self.unit_mm));
        values.into_iter().enumerate().filter_map(|(axis, mm)| Some((axis, mm?)))
    }
}

/// RepRapFirmware also takes fractions of full speed.
fn fan_percent(speed: f64) -> f64 {
    100.0 * if speed < 1.0 { speed.max(0.0) } else { (speed / 255.0).min(1.0) }
}

fn winds_down(command: &Command) -> bool {
    const ENDINGS: [&[u8]; 5] = [b"END", b"FINISH", b"STOP", b"DONE", b"TURN_OFF"];
    match command.code {
        Code::M(104 | 109 | 140 | 190) => command.value(b'S') == Some(0.0),
        Code::G(28) | Code::M(0 | 2 | 18 | 81 | 84 | 98) => true,
        Code::Named(name) => {
            let name = name.to_ascii_uppercase();
            !name.starts_with(b"EXCLUDE_OBJECT")
                && ENDINGS.iter().any(|ending| memchr::memmem::find(&name, ending).is_some())
        }
        _ => false,
    }
}

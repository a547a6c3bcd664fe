//! Commands that change the machine's state and move nothing.

use super::Machine;
use crate::{Code, Command, Doubt, Setting};

const MM_PER_INCH: f64 = 25.4;
const AXES: [u8; 3] = *b"XYZ";

impl Machine {
    pub(super) fn run_setting(&mut self, command: &Command) -> Result<(), Doubt> {
        let line = self.line;
        let setting = |value: f64| Setting { value: value as f32, line };
        let index = |letter: u8| command.value(letter).map(|value| value as usize);
        let temperature = || command.value(b'S').or(command.value(b'R')).map(setting);
        match command.code {
            Code::Unreadable => return Err(Doubt::NotACommand),
            Code::Named(name) => return self.run_extended(name, command),
            Code::T(tool) if self.controls.select_tool(tool as usize) => {
                self.extruder.change_tool(tool as usize)
            }
            // RepRapFirmware's tool temperatures.
            Code::G(10) | Code::M(568) if command.code != Code::G(10) || command.has(b'P') => {
                if let Some(celsius) = command.value(b'S') {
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
            Code::M(98) => {
                self.call_macro();
                return Ok(());
            }
            Code::M(600 | 601) => self.extruder.change_filament(),
            _ => return Ok(()),
        }
        // Only values that we act on must be numbers.
        match command.code {
            Code::T(_) | Code::G(28) | Code::M(600..) => Ok(()),
            _ => command.check_words(),
        }
    }

    /// Klipper's commands for what the numbered codes also set.
    fn run_extended(&mut self, name: &[u8], command: &Command) -> Result<(), Doubt> {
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
        } else if name.eq_ignore_ascii_case(b"TURN_OFF_HEATERS") {
            self.controls.turn_off_heaters(self.line);
        } else {
            self.call_macro();
        }
        Ok(())
    }

    fn call_macro(&mut self) {
        self.has_run_macro = true;
        if !self.extruder.has_printed() {
            self.controls.forget_idle_heaters();
        }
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

pub(super) fn winds_down(command: &Command) -> bool {
    const ENDINGS: [&str; 8] =
        ["END", "ENDPRINT", "PRINTEND", "FINISH", "FINISHED", "STOP", "DONE", "HEATERS"];
    let names_an_ending = |text: &[u8]| {
        let mut words = text.split(|byte| !byte.is_ascii_alphabetic());
        words.any(|word| ENDINGS.iter().any(|ending| word.eq_ignore_ascii_case(ending.as_bytes())))
    };
    match command.code {
        Code::M(104 | 109 | 140 | 190) => command.value(b'S') == Some(0.0),
        Code::G(28) | Code::M(0 | 2 | 18 | 81 | 84) => true,
        Code::M(98) => names_an_ending(command.text()),
        Code::Named(name) => {
            names_an_ending(name) && !name.to_ascii_uppercase().starts_with(b"EXCLUDE_OBJECT")
        }
        _ => false,
    }
}

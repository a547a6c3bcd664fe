//! Hands each command that moves nothing to the part of the machine that it changes.

use super::{Machine, Quantity};
use crate::Firmware::{self, Bambu, Klipper, Marlin, Prusa, RepRapFirmware};
use crate::arc::Plane;
use crate::{Code, Command, Doubt, Setting};

const MM_PER_INCH: f64 = 25.4;

/// The firmwares that have a code, where not all do.
fn known_to(code: Code) -> Option<&'static [Firmware]> {
    Some(match code {
        Code::G(18 | 19) => &[Marlin, Klipper, RepRapFirmware, Bambu],
        Code::G(54..=59) | Code::M(290) => &[Marlin, RepRapFirmware, Bambu],
        Code::M(92 | 206 | 207) => &[Marlin, RepRapFirmware, Prusa, Bambu],
        Code::M(149 | 218 | 428) => &[Marlin],
        Code::M(208) => &[Marlin, Prusa],
        Code::M(567 | 568) => &[RepRapFirmware],
        _ => return None,
    })
}

impl Machine {
    pub(super) fn run_setting(&mut self, command: &Command) -> Result<(), Doubt> {
        if known_to(command.code).is_some_and(|firmwares| !self.dialect.may_be(firmwares)) {
            return Err(Doubt::Foreign);
        }
        let firmware = self.dialect.firmware;
        let outcome = match command.code {
            Code::Named(name) => return self.run_named(name, command),
            Code::T(tool) => {
                self.select_tool(tool as usize);
                return Ok(());
            }
            Code::G(10) => self.run_g10(command),
            Code::G(20) => {
                self.unit_mm = if self.dialect.may_be(&[Marlin, RepRapFirmware]) { MM_PER_INCH } else { 1.0 };
                Err(Doubt::Inches)
            }
            Code::G(92) => self.set_position(command),
            Code::M(104 | 109 | 140 | 190) => self.set_temperature(command),
            Code::M(106 | 107) => self.set_fan(command),
            Code::M(200) => self.set_volumetric(command),
            Code::M(221) => self.set_flow_factor(command),
            Code::M(290) => self.babystep(command),
            Code::M(568) => self.set_tool_temperature(command),
            code => {
                match code {
                    Code::G(11) => self.extruder.set_firmware_retraction(false),
                    Code::G(17) => self.plane = Plane::Xy,
                    Code::G(18) => self.plane = Plane::Zx,
                    Code::G(19) => self.plane = Plane::Yz,
                    Code::G(21) => self.unit_mm = 1.0,
                    Code::G(code @ 54..=59) => self.select_workspace(code as usize - 54),
                    Code::G(code @ (90 | 91)) => self.set_relative(code == 91),
                    Code::M(code @ (82 | 83)) => self.modes.set_extruder(code == 83, firmware),
                    Code::M(92) => self.set_steps(index(command, b'T'), command.value(b'E')),
                    Code::M(149) => self.set_temperature_unit(command),
                    Code::M(206) => self.axes(command).for_each(|(axis, mm)| self.offsets.home[axis] = mm),
                    Code::M(207 | 208) => self.set_retraction(command),
                    Code::M(218) => self.set_tool_offset(index(command, b'T'), command),
                    Code::M(220) => self.set_speed_factor(command),
                    Code::M(428) => (0..3).for_each(|axis| self.rename_position(axis, 0.0)),
                    Code::M(567) => self.set_mix(command),
                    _ => {
                        self.run_unchecked(command);
                        return Ok(());
                    }
                }
                Ok(())
            }
        };
        // Only values that we act on must be numbers. RepRapFirmware gives each drive or heater its own.
        let is_list = matches!(command.code, Code::G(10) | Code::M(92 | 567 | 568))
            && command.text().contains(&b':')
            && !command.text().contains(&b'{');
        if is_list { outcome } else { command.check_words().and(outcome) }
    }

    /// Commands whose arguments vary from maker to maker, and do not matter to us.
    fn run_unchecked(&mut self, command: &Command) {
        match command.code {
            Code::G(28) => self.home(command),
            Code::G(12 | 27 | 29 | 30 | 32 | 80 | 150 | 161 | 162 | 280 | 380) => self.lose_position(),
            Code::M(98) => self.call_macro(),
            Code::M(600 | 601) => self.extruder.change_filament(),
            Code::M(620 | 1002) => self.has_bambu_code = true,
            _ => {}
        }
    }

    /// `G10` retracts, except that with arguments it sets RepRapFirmware's offsets and temperatures.
    fn run_g10(&mut self, command: &Command) -> Result<(), Doubt> {
        // Marlin's `G10 S1` is the retraction for a tool change.
        let is_setting = command.words().flatten().any(|word| match word.letter {
            b'S' => self.dialect.is(RepRapFirmware) || word.value > Some(1.0),
            letter => b"LPRXYZ".contains(&letter),
        });
        if !is_setting || !self.dialect.may_be(&[RepRapFirmware]) {
            self.extruder.set_firmware_retraction(true);
            return if is_setting { Err(Doubt::Foreign) } else { Ok(()) };
        }
        match index(command, b'L') {
            Some(form @ (2 | 20)) => self.set_workspace(command, form == 20),
            _ => self.set_tool_offset(index(command, b'P'), command),
        }
        self.set_tool_temperature(command)
    }

    fn set_relative(&mut self, relative: bool) {
        // Klipper's, Bambu's and RepRapFirmware's own code lifts under G91 and counts on M83 to outlast G90.
        let keeps_m83 = self.relative_xyz
            && !relative
            && self.dialect.firmware.is_none()
            && (self.has_run_macro || self.has_bambu_code);
        (self.relative_xyz, self.known_axes.is_relative) = (relative, relative);
        self.modes.set_axes(relative, self.dialect.firmware);
        if keeps_m83 && self.modes.m83 == Some(true) {
            self.modes.set_extruder(true, None);
        }
    }

    fn set_speed_factor(&mut self, command: &Command) {
        if command.has(b'B') {
            self.saved_speed_factor = self.speed_factor;
        } else if command.has(b'R') {
            self.speed_factor = self.saved_speed_factor;
        }
        if let Some(percent) = command.value(b'S') {
            self.speed_factor = percent.max(1.0) / 100.0;
        }
    }

    pub(super) fn select_tool(&mut self, tool: usize) -> bool {
        let changes = self.controls.select_tool(tool);
        if changes {
            self.extruder.change_tool(tool);
        }
        changes
    }

    pub(super) fn call_macro(&mut self) {
        self.has_run_macro = true;
        if !self.extruder.has_printed() {
            self.controls.forget_idle_heaters();
        }
        if !self.is_building {
            self.lose_position();
        }
    }

    pub(super) fn setting(&self, value: f64) -> Setting {
        Setting { value: value as f32, line: self.line }
    }

    /// Notes how a quantity was set. One firmware's own command could undo, for us alone, what a common code did.
    pub(super) fn note_source(&mut self, quantity: Quantity, is_common: bool) -> Result<(), Doubt> {
        let settings = self.settings();
        let value = match quantity {
            Quantity::Nozzle => settings.nozzle_c.unwrap_or_default().value,
            Quantity::Bed => settings.bed_c.unwrap_or_default().value,
            Quantity::Fan => settings.fan_percent.value,
            Quantity::Offset => self.offsets.trim.element_sum() as f32,
        };
        let (tool, plain) = (self.controls.tool(), &mut self.set_plainly[quantity as usize]);
        if is_common {
            *plain = (self.is_building && self.dialect.firmware.is_none()).then_some((tool, value));
            return Ok(());
        }
        let undone =
            plain.take_if(|&mut (plain_tool, plain_value)| plain_tool == tool && plain_value != value);
        if undone.is_some() { Err(Doubt::MixedDialects) } else { Ok(()) }
    }
}

/// The number of a tool, fan or workspace. One that is negative names nothing.
pub(super) fn index(command: &Command, letter: u8) -> Option<usize> {
    command.value(letter).map(|value| if value < 0.0 { usize::MAX } else { value as usize })
}

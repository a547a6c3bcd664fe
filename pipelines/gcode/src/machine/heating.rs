//! The numbered codes that set a temperature.

use super::numbered::index;
use super::{Machine, Quantity};
use crate::{Code, Command, Doubt, Firmware};

impl Machine {
    /// `M104`, `M109`, `M140` and `M190`.
    pub(super) fn set_temperature(&mut self, command: &Command) -> Result<(), Doubt> {
        let waits = matches!(command.code, Code::M(109 | 190));
        let reading = if self.dialect.is(Firmware::Klipper) {
            command.value(b'S').or(Some(0.0))
        } else {
            command.value(b'S').or(command.value(b'R').filter(|_| waits))
        };
        let Some(reading) = reading else {
            return if self.is_bambu() { Ok(()) } else { Err(Doubt::MissingValue) };
        };
        let (freezing, degree) = self.temperature_scale;
        let celsius = self.setting((reading - freezing) / degree);
        if matches!(command.base_code(), Code::M(104 | 109)) {
            // On a Bambu with two nozzles, A means the one in use and T either. The file never says which is which.
            self.has_two_bambu_nozzles |=
                self.is_bambu() && command.has(b'A') && !self.extruder.has_printed();
            let tool = index(command, b'T').filter(|_| !self.dialect.is(Firmware::Prusa));
            if !(self.has_two_bambu_nozzles && tool.is_some()) {
                self.controls.set_nozzle(tool, celsius);
            }
            self.note_source(Quantity::Nozzle, true)
        } else {
            self.controls.set_bed(celsius);
            self.note_source(Quantity::Bed, true)
        }
    }

    /// RepRapFirmware's `G10` and `M568`, in which A switches a tool off, to standby or on.
    pub(super) fn set_tool_temperature(&mut self, command: &Command) -> Result<(), Doubt> {
        let tool = index(command, b'P');
        let before = self.settings().nozzle_c;
        if let Some(celsius) = command.value(b'S') {
            self.controls.set_nozzle(tool, self.setting(celsius));
        }
        if let (Code::M(568), Some(state)) = (command.code, index(command, b'A'))
            && tool.is_none_or(|tool| tool == self.controls.tool())
        {
            let standby_c = command.value(b'R').filter(|_| state == 1).unwrap_or(0.0);
            self.controls.set_idle_nozzle((state < 2).then(|| self.setting(standby_c)));
        }
        if self.settings().nozzle_c == before { Ok(()) } else { self.note_source(Quantity::Nozzle, false) }
    }

    pub(super) fn set_temperature_unit(&mut self, command: &Command) {
        let scales = [(b'C', (0.0, 1.0)), (b'K', (273.15, 1.0)), (b'F', (32.0, 1.8))];
        if let Some((_, scale)) = scales.into_iter().find(|&(letter, _)| command.has(letter)) {
            self.temperature_scale = scale;
        }
    }
}

//! The numbered codes that change how much filament a move feeds.

use super::Machine;
use super::numbered::index;
use crate::{Code, Command, Doubt, Firmware};

/// Slicers trim one tool's flow by less than this.
const ORDINARY_TRIM: f32 = 0.12;

impl Machine {
    /// `M221`. Marlin picks the tool with T, RepRapFirmware with D, and Klipper not at all.
    pub(super) fn set_flow_factor(&mut self, command: &Command) -> Result<(), Doubt> {
        let current = self.controls.override_factor();
        let Some(percent) = command.value(b'S') else {
            if self.dialect.is(Firmware::Klipper) {
                self.controls.set_flow_factor(None, 1.0);
            }
            // Bambu saves, switches and restores its soft endstops this way.
            let is_disputed = command.has(b'S') || (current != 1.0 && self.dialect.firmware.is_none());
            return if is_disputed && !self.is_bambu() { Err(Doubt::MissingValue) } else { Ok(()) };
        };
        let tool = match self.dialect.firmware {
            None => index(command, b'T').or(index(command, b'D')),
            Some(Firmware::RepRapFirmware) => index(command, b'D'),
            Some(Firmware::Marlin) => index(command, b'T'),
            Some(_) => None,
        };
        let factor = percent as f32 / 100.0;
        self.controls.set_flow_factor(tool, factor);
        let is_disputed = self.dialect.firmware.is_none()
            && tool.is_some_and(|tool| tool != self.controls.tool())
            && (factor - current).abs() > ORDINARY_TRIM;
        if is_disputed { Err(Doubt::OtherTool) } else { Ok(()) }
    }

    /// `M200`.
    pub(super) fn set_volumetric(&mut self, command: &Command) -> Result<(), Doubt> {
        let diameter_mm = command.value(b'D').map(|value| value * self.unit_mm);
        let enabled = command.value(b'S').map(|on| on != 0.0);
        let before = self.filament_mm(1.0);
        if self.dialect.is(Firmware::Klipper) {
            return if diameter_mm > Some(0.0) && enabled != Some(false) {
                Err(Doubt::Volumetric)
            } else {
                Ok(())
            };
        }
        self.controls.set_volumetric(index(command, b'T'), diameter_mm, enabled);
        if self.filament_mm(1.0) == before { Ok(()) } else { Err(Doubt::Volumetric) }
    }

    /// The printer's own value is not in the file, so only a change from the start code's can be followed.
    pub(super) fn set_steps(&mut self, tool: Option<usize>, steps: Option<f64>) {
        let Some(steps) = steps.filter(|steps| steps.is_finite()) else { return };
        match self.first_steps {
            Some(first) if self.is_building => self.controls.set_drive_factor(tool, (steps / first) as f32),
            _ if steps > 0.0 => self.first_steps = Some(steps),
            _ => self.controls.set_drive_factor(tool, 0.0),
        }
    }

    /// RepRapFirmware's `M567`, whose shares need not add up to 1.
    pub(super) fn set_mix(&mut self, command: &Command) {
        let shares = command.numbers("E");
        // A tool that prints two copies feeds both drives in full.
        let total = if shares.contains(&1.0) { 1.0 } else { shares.iter().sum::<f64>() };
        if !shares.is_empty() && total.is_finite() {
            self.controls.set_drive_factor(index(command, b'P'), total as f32);
        }
    }

    /// `M207` and `M208`. RepRapFirmware's `M208` sets the axes' limits instead.
    pub(super) fn set_retraction(&mut self, command: &Command) {
        let length_mm = |letter| command.value(letter).map(|value| value * self.unit_mm);
        let extra_mm = if command.code == Code::M(207) {
            self.extruder.firmware_retraction_mm = length_mm(b'S').or(self.extruder.firmware_retraction_mm);
            length_mm(b'R')
        } else {
            length_mm(b'S').filter(|_| self.axes(command).next().is_none())
        };
        self.extruder.extra_restart_mm = extra_mm.unwrap_or(self.extruder.extra_restart_mm);
    }
}

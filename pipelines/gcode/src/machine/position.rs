//! Homing, and the numbered codes that shift the nozzle from where the file says it is.

use glam::BVec3;

use super::numbered::index;
use super::{Machine, Quantity};
use crate::{Command, Doubt, Firmware};

const AXES: [u8; 3] = *b"XYZ";

impl Machine {
    pub(super) fn home(&mut self, command: &Command) {
        let named = AXES.map(|letter| command.has(letter));
        for axis in (0..3).filter(|&axis| named[axis] || named == [false; 3]) {
            self.offsets.origin[axis] = 0.0;
            self.position[axis] = -self.offsets.total(self.controls.tool())[axis];
            self.nozzle[axis] = 0.0;
            // Home can be either end of an axis.
            self.known_axes.axes.set(axis, false);
        }
    }

    pub(super) fn lose_position(&mut self) {
        self.known_axes.axes = BVec3::FALSE;
    }

    /// `G92`.
    pub(super) fn set_position(&mut self, command: &Command) -> Result<(), Doubt> {
        if command.words().flatten().any(|word| word.value.is_none()) {
            return Err(Doubt::MissingValue);
        }
        self.axes(command).for_each(|(axis, mm)| self.rename_position(axis, mm));
        self.e = command.value(b'E').map_or(self.e, |value| value * self.unit_mm);
        match (command.words().next(), self.dialect.firmware) {
            (None, None) => return Err(Doubt::BareReset),
            (None, Some(Firmware::Klipper)) => {
                (0..3).for_each(|axis| self.rename_position(axis, 0.0));
                self.e = 0.0;
            }
            _ => {}
        }
        Ok(())
    }

    /// Calls the nozzle's place on one axis `mm` from now on.
    pub(super) fn rename_position(&mut self, axis: usize, mm: f64) {
        self.offsets.origin[axis] += self.position[axis] - mm;
        self.position[axis] = mm;
    }

    /// `M290`.
    pub(super) fn babystep(&mut self, command: &Command) -> Result<(), Doubt> {
        const MAX_STEP_MM: f64 = 10.0;
        // Bambu's start code sets something else with it, in values far too large for steps.
        if !self.is_building
            && command.value(b'X') >= Some(MAX_STEP_MM)
            && self.dialect.may_be(&[Firmware::Bambu])
        {
            return Ok(());
        }
        let is_absolute =
            command.value(b'R') == Some(0.0) && self.dialect.may_be(&[Firmware::RepRapFirmware]);
        for (axis, mm) in self.axes(command).chain(command.value(b'S').map(|mm| (2, mm))) {
            self.offsets.trim[axis] = mm + if is_absolute { 0.0 } else { self.offsets.trim[axis] };
        }
        self.note_source(Quantity::Offset, true)
    }

    /// `M218`, and RepRapFirmware's `G10`.
    pub(super) fn set_tool_offset(&mut self, tool: Option<usize>, command: &Command) {
        for (axis, mm) in self.axes(command) {
            if let Some(offset) = self.offsets.tool_mut(tool.unwrap_or(self.controls.tool())) {
                offset.set(axis, mm, self.is_building);
            }
        }
    }

    /// `G54` to `G59`.
    pub(super) fn select_workspace(&mut self, workspace: usize) {
        let before = self.offsets.total(self.controls.tool());
        self.offsets.workspace = workspace;
        self.position += before - self.offsets.total(self.controls.tool());
    }

    /// `G10 L2` gives a workspace's origin, and `G10 L20` the nozzle's position in it.
    pub(super) fn set_workspace(&mut self, command: &Command, is_from_nozzle: bool) {
        let workspace =
            index(command, b'P').and_then(|number| number.checked_sub(1)).unwrap_or(self.offsets.workspace);
        let before = self.offsets.total(self.controls.tool());
        for (axis, mm) in self.axes(command) {
            if let Some(origin) = self.offsets.workspace_mut(workspace) {
                origin[axis] = if is_from_nozzle { self.nozzle[axis] - mm } else { mm };
            }
        }
        self.position += before - self.offsets.total(self.controls.tool());
    }

    /// Each of X, Y and Z that the command gives, as its index and its value in millimetres.
    pub(super) fn axes(&self, command: &Command) -> impl Iterator<Item = (usize, f64)> + use<> {
        let values = AXES.map(|letter| command.value(letter).map(|value| value * self.unit_mm));
        values.into_iter().enumerate().filter_map(|(axis, mm)| Some((axis, mm?)))
    }
}

//! All that lies between a position in the file and the nozzle's.

use glam::DVec3;
use serde::{Deserialize, Serialize};

/// `G54` to `G59`.
const WORKSPACES: usize = 6;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Offsets {
    /// From `G92`. Homing clears it.
    pub origin: DVec3,
    /// From `M206`.
    pub home: DVec3,
    /// From `M290` and `SET_GCODE_OFFSET`.
    pub trim: DVec3,
    pub probe: Calibrated,
    pub workspace: usize,
    /// These two are empty until they are used, since every checkpoint holds a copy.
    workspaces: Vec<DVec3>,
    tools: Vec<Calibrated>,
}

/// An offset whose value in start code describes the printer. Only a later change moves the part.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Calibrated {
    at_start: DVec3,
    now: DVec3,
}

impl Calibrated {
    pub fn set(&mut self, axis: usize, mm: f64, is_building: bool) {
        self.now[axis] = mm;
        if !is_building {
            self.at_start[axis] = mm;
        }
    }

    fn change(&self) -> DVec3 {
        self.now - self.at_start
    }
}

impl Offsets {
    /// Physical minus logical position.
    pub fn total(&self, tool: usize) -> DVec3 {
        let workspace = self.workspaces.get(self.workspace).copied().unwrap_or_default();
        let tool = self.tools.get(tool).map_or(DVec3::ZERO, Calibrated::change);
        self.origin - self.home + self.trim + self.probe.change() + workspace - tool
    }

    pub fn workspace_mut(&mut self, workspace: usize) -> Option<&mut DVec3> {
        self.workspaces.resize(WORKSPACES, DVec3::ZERO);
        self.workspaces.get_mut(workspace)
    }

    pub fn tool_mut(&mut self, tool: usize) -> Option<&mut Calibrated> {
        if (self.tools.len()..crate::settings::TOOLS).contains(&tool) {
            self.tools.resize(tool + 1, Calibrated::default());
        }
        self.tools.get_mut(tool)
    }
}

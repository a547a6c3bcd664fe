//! Tracks how far the filament is drawn back, and so how much of a feed reaches the nozzle.

use serde::{Deserialize, Serialize};

/// Slicers restart this much short on purpose, to avoid a blob.
const SHORT_RESTART_MM: f64 = 0.25;
/// Feeding more than this for each millimetre of motion is loading filament, not printing.
const MAX_PRINTING_FLOW: f64 = 0.6;
/// How far `G10` retracts, unless the file says.
const FIRMWARE_RETRACTION_MM: f64 = 1.0;
/// Bambu's start code leaves a whole retraction unpaid after its purge. A file is let off this much in all.
const BED_ALLOWANCE_MM: f64 = 6.0;
const NOISE_MM: f64 = 1e-6;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Extruder {
    debt_mm: f64,
    /// The deepest that the filament has been drawn back since printing last went on.
    deepest_mm: f64,
    has_travelled: bool,
    /// The debt that the firmware may have made good unseen, in a tool or filament change.
    reloaded_mm: f64,
    allowance_used_mm: f64,
    /// The tool that printed last.
    printing_tool: Option<usize>,
    /// How far `G10` has drawn the filament back.
    firmware_retracted_mm: Option<f64>,
    pub firmware_retraction_mm: Option<f64>,
    /// What `G11` feeds beyond the retraction. It can be negative.
    pub extra_restart_mm: f64,
}

impl Extruder {
    pub fn is_retracted(&self) -> bool {
        self.debt_mm > SHORT_RESTART_MM
    }

    pub fn has_printed(&self) -> bool {
        self.printing_tool.is_some()
    }

    pub fn change_filament(&mut self) {
        self.reloaded_mm = self.debt_mm;
    }

    /// A change to another tool and back loads nothing.
    pub fn change_tool(&mut self, tool: usize) {
        self.reloaded_mm = if self.printing_tool == Some(tool) { 0.0 } else { self.debt_mm };
    }

    pub fn set_firmware_retraction(&mut self, retracted: bool) {
        match (retracted, self.firmware_retracted_mm) {
            (true, None) => {
                let length_mm = self.firmware_retraction_mm.unwrap_or(FIRMWARE_RETRACTION_MM).max(0.0);
                self.firmware_retracted_mm = Some(length_mm);
                self.retract(length_mm);
            }
            (false, Some(length_mm)) => {
                self.firmware_retracted_mm = None;
                self.retract(-(length_mm + self.extra_restart_mm).min(self.debt_mm));
            }
            _ => {}
        }
    }

    /// Feeds `filament_mm` along `length_mm` of motion, and returns how much of it leaves the nozzle.
    #[inline]
    pub fn feed(&mut self, filament_mm: f64, length_mm: f64, tool: usize, on_bed: bool) -> f64 {
        if filament_mm <= NOISE_MM {
            self.has_travelled |= length_mm > 0.0;
            self.retract(if filament_mm < -NOISE_MM { -filament_mm } else { 0.0 });
            return 0.0;
        }
        if filament_mm < MAX_PRINTING_FLOW * length_mm {
            if self.debt_mm > 0.0 {
                self.debt_mm -= self.forgive(on_bed);
            }
            (self.deepest_mm, self.has_travelled, self.reloaded_mm) = (0.0, false, 0.0);
            self.printing_tool = Some(tool);
        }
        let repaid_mm = self.debt_mm.min(filament_mm);
        self.debt_mm -= repaid_mm;
        let printed_mm = filament_mm - repaid_mm;
        if printed_mm > NOISE_MM { printed_mm } else { 0.0 }
    }

    #[inline]
    fn retract(&mut self, mm: f64) {
        self.debt_mm += mm;
        self.deepest_mm = self.deepest_mm.max(self.debt_mm);
    }

    /// The debt that slicers leave on purpose when printing goes on. Start code often leaves a
    /// retraction half paid after its purge line, so more is allowed `on_bed`.
    fn forgive(&mut self, on_bed: bool) -> f64 {
        let is_restart = self.has_travelled && self.debt_mm <= self.deepest_mm / 2.0;
        if !self.has_printed() || (is_restart && (on_bed || !self.is_retracted())) {
            return self.debt_mm;
        }
        let reloaded_mm = self.reloaded_mm.min(self.debt_mm);
        let allowance_mm =
            if self.has_travelled && on_bed { BED_ALLOWANCE_MM - self.allowance_used_mm } else { 0.0 };
        let allowed_mm = allowance_mm.min(self.debt_mm - reloaded_mm);
        self.allowance_used_mm += allowed_mm;
        reloaded_mm + allowed_mm
    }
}

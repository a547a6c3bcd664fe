//! Tracks how far the filament is drawn back, and so how much of a feed reaches the nozzle.

use serde::{Deserialize, Serialize};

/// Slicers restart this much short on purpose, to avoid a blob.
const SHORT_RESTART_MM: f64 = 0.25;
/// Feeding more than this for each millimetre of motion is loading filament, not printing.
const MAX_PRINTING_FLOW: f64 = 0.6;
/// The file does not say how far `G10` retracts.
const FIRMWARE_RETRACTION_MM: f64 = 1.0;
const NOISE_MM: f64 = 1e-6;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Extruder {
    debt_mm: f64,
    /// The last feed was a recovery made standing still.
    recovered: bool,
    /// The firmware may have loaded filament where we cannot see it: at the start, or in a tool or filament change.
    may_be_primed: bool,
    firmware_retracted: bool,
}

impl Default for Extruder {
    fn default() -> Self {
        Self { debt_mm: 0.0, recovered: false, may_be_primed: true, firmware_retracted: false }
    }
}

impl Extruder {
    pub fn is_retracted(&self) -> bool {
        self.debt_mm > SHORT_RESTART_MM
    }

    pub fn may_have_been_primed(&mut self) {
        self.may_be_primed = true;
    }

    pub fn set_firmware_retraction(&mut self, retracted: bool) {
        if self.firmware_retracted != retracted {
            self.firmware_retracted = retracted;
            self.feed(if retracted { -FIRMWARE_RETRACTION_MM } else { FIRMWARE_RETRACTION_MM }, 0.0, false);
        }
    }

    /// Feeds `filament_mm` along `length_mm` of motion, and returns how much of it is printed.
    ///
    /// Start code often leaves a retraction half paid after its purge line, so a debt lapses `on_bed`.
    #[inline]
    pub fn feed(&mut self, filament_mm: f64, length_mm: f64, on_bed: bool) -> f64 {
        if filament_mm <= NOISE_MM {
            if filament_mm < -NOISE_MM {
                self.debt_mm -= filament_mm;
                self.recovered = false;
            }
            return 0.0;
        }
        if filament_mm < MAX_PRINTING_FLOW * length_mm {
            if self.may_be_primed || (self.recovered && (on_bed || !self.is_retracted())) {
                self.debt_mm = 0.0;
            }
            self.may_be_primed = false;
            self.recovered = false;
        } else {
            self.recovered = true;
        }
        let repaid_mm = self.debt_mm.min(filament_mm);
        self.debt_mm -= repaid_mm;
        let printed_mm = filament_mm - repaid_mm;
        if length_mm > 0.0 && printed_mm > NOISE_MM { printed_mm } else { 0.0 }
    }
}

//! Whether positions are absolute or relative, as each firmware sees it.

use serde::{Deserialize, Serialize};

use crate::Firmware;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Modes {
    /// `None` until the file says `M82` or `M83`.
    pub m83: Option<bool>,
    g91: bool,
    /// Marlin follows the latest of all four codes.
    marlin_relative_e: bool,
    pub relative_e: bool,
    /// Whether the firmware is unknown, and matters.
    pub is_disputed: bool,
}

impl Modes {
    pub fn set_axes(&mut self, relative: bool, firmware: Option<Firmware>) {
        (self.g91, self.marlin_relative_e) = (relative, relative);
        self.resolve(firmware);
    }

    pub fn set_extruder(&mut self, relative: bool, firmware: Option<Firmware>) {
        (self.m83, self.marlin_relative_e) = (Some(relative), relative);
        self.resolve(firmware);
    }

    fn resolve(&mut self, firmware: Option<Firmware>) {
        let m83 = self.m83 == Some(true);
        let klipper = m83 || self.g91;
        self.relative_e = match firmware {
            Some(Firmware::Marlin) => self.marlin_relative_e,
            Some(Firmware::Klipper) => klipper,
            Some(Firmware::RepRapFirmware | Firmware::Prusa) => m83,
            // What a file's author most likely meant.
            Some(Firmware::Bambu) | None => m83 || self.marlin_relative_e,
        };
        self.is_disputed = firmware.is_none() && (klipper != m83 || self.marlin_relative_e != m83);
    }
}

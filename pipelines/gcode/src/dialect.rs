//! What is known about the printer that will read a file.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Firmware {
    /// Marlin 2 and its forks, which include Prusa's 32-bit firmware.
    Marlin,
    Klipper,
    #[serde(alias = "rrf")]
    RepRapFirmware,
    /// Prusa's 8-bit firmware, up to the MK3S+.
    Prusa,
    Bambu,
}

impl Firmware {
    pub fn name(self) -> &'static str {
        match self {
            Self::Marlin => "Marlin",
            Self::Klipper => "Klipper",
            Self::RepRapFirmware => "RepRapFirmware",
            Self::Prusa => "Prusa",
            Self::Bambu => "Bambu",
        }
    }
}

/// The default knows nothing, and doubts every line on which firmwares disagree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dialect {
    pub firmware: Option<Firmware>,
    /// The filament's diameter, if the printer takes E as a volume without being told to by `M200`.
    pub volumetric_diameter_mm: Option<f32>,
}

impl Dialect {
    /// Whether the printer could be running one of `firmwares`.
    pub fn may_be(&self, firmwares: &[Firmware]) -> bool {
        self.firmware.is_none_or(|firmware| firmwares.contains(&firmware))
    }

    pub fn is(&self, firmware: Firmware) -> bool {
        self.firmware == Some(firmware)
    }
}

//! What a factory says about one printer, and the digest of all that a verdict depends on.

use layerguard_gcode::{Dialect, Firmware};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Names the code that gives verdicts. Work that one engine starts, only the same engine may finish.
pub const ENGINE: &str = concat!("layerguard ", env!("CARGO_PKG_VERSION"), "+", env!("SOURCE_HASH"));

#[derive(Debug, thiserror::Error)]
pub enum ProfileError {
    #[error("the printer profile is not valid: {0}")]
    Syntax(#[from] toml::de::Error),
    #[error("the printer profile's temperature limits must be positive numbers")]
    Limit,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// For people. It does not affect verdicts, and so is not in the digest.
    #[serde(skip_serializing)]
    pub description: String,
    pub firmware: Option<Firmware>,
    pub filament_diameter_mm: Option<f32>,
    /// A layer that is printed hotter than this is blocked.
    pub max_nozzle_temp_c: Option<f32>,
    pub max_bed_temp_c: Option<f32>,
}

impl Profile {
    pub fn parse(text: &str) -> Result<Self, ProfileError> {
        let profile: Self = toml::from_str(text)?;
        let mut limits = [profile.max_nozzle_temp_c, profile.max_bed_temp_c].into_iter().flatten();
        if limits.all(|celsius| celsius > 0.0) { Ok(profile) } else { Err(ProfileError::Limit) }
    }

    /// What shapes the reading of a file.
    pub fn dialect(&self) -> Dialect {
        Dialect { firmware: self.firmware, ..Dialect::default() }
    }

    /// The same for profiles that differ only in spelling, comments or description.
    pub fn digest(&self) -> String {
        hex::encode(Sha256::digest(toml::to_string(self).expect("a profile is plain data")))
    }
}

/// The same bytes under the same digest get the same verdict.
pub fn config_digest(pack_digest: &str, profile: &Profile) -> String {
    hex::encode(Sha256::digest(format!("{ENGINE}\n{pack_digest}\n{}", profile.digest())))
}

//! What a factory says about one printer, and the digest of all that a verdict depends on.

mod builtin;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use glam::{Vec2, Vec3};
use layerguard_gcode::{Dialect, Firmware};
use layerguard_shape::watchlist::Watchlist;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Level, Rule};

/// Names the code and the rules that give verdicts. Work that one engine starts, only the same engine may finish.
pub const ENGINE: &str = concat!("layerguard ", env!("CARGO_PKG_VERSION"), "+", env!("SOURCE_HASH"));

#[derive(Debug, thiserror::Error)]
pub enum ProfileError {
    #[error("the printer profile is not valid: {}", .0.to_string().trim_end())]
    Syntax(Box<toml::de::Error>),
    #[error("the printer profile's {key} must be between {} and {}", range.start(), range.end())]
    Range { key: &'static str, range: RangeInclusive<f32> },
    #[error(
        "the printer profile extends {0:?}, which is not built in; `layerguard printers` lists those that are"
    )]
    UnknownBase(String),
    #[error(
        "the printer profile names the rule {0:?}, which does not exist; `layerguard explain` lists the rules"
    )]
    UnknownRule(String),
    #[error("the printer profile cannot allow the rule {0:?}, because what was not checked never passes")]
    FixedRule(String),
    #[error(
        "the printer profile's allowed macro {0:?} is not a name; give one name in each entry, with no parameters"
    )]
    MacroName(String),
    #[error("the printer profile sets volumetric, and so needs filament_diameter_mm")]
    NoDiameter,
}

/// Where X0 Y0 lies on the bed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Corner,
    #[serde(alias = "center")]
    Centre,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// For people. It does not affect verdicts, and so is not in the digest.
    #[serde(skip_serializing)]
    pub description: String,
    /// The built-in profile that filled in what this one leaves out.
    #[serde(skip_serializing)]
    pub extends: Option<String>,
    pub firmware: Option<Firmware>,
    pub build_volume_mm: Option<[f32; 3]>,
    pub origin: Option<Origin>,
    pub max_nozzle_temp_c: Option<f32>,
    pub max_bed_temp_c: Option<f32>,
    pub max_chamber_temp_c: Option<f32>,
    pub filament_diameter_mm: Option<f32>,
    /// Whether the printer takes E for a volume without `M200`.
    pub volumetric: Option<bool>,
    /// In upper case. `*` stands for any text.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub allowed_macros: BTreeSet<String>,
    /// By id, in place of each rule's own level.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub rules: BTreeMap<String, Level>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<crate::baseline::Baseline>,
}

impl Profile {
    pub fn parse(text: &str) -> Result<Self, ProfileError> {
        let mut profile: Self = toml::from_str(text).map_err(|cause| ProfileError::Syntax(cause.into()))?;
        profile.allowed_macros =
            profile.allowed_macros.iter().map(|name| name.trim().to_ascii_uppercase()).collect();
        if let Some(name) = profile.extends.clone() {
            profile.inherit(Self::builtin(&name).ok_or(ProfileError::UnknownBase(name))?);
        }
        profile.validate()?;
        Ok(profile)
    }

    fn inherit(&mut self, base: Self) {
        self.firmware = self.firmware.or(base.firmware);
        self.build_volume_mm = self.build_volume_mm.or(base.build_volume_mm);
        self.origin = self.origin.or(base.origin);
        self.max_nozzle_temp_c = self.max_nozzle_temp_c.or(base.max_nozzle_temp_c);
        self.max_bed_temp_c = self.max_bed_temp_c.or(base.max_bed_temp_c);
        self.max_chamber_temp_c = self.max_chamber_temp_c.or(base.max_chamber_temp_c);
        self.filament_diameter_mm = self.filament_diameter_mm.or(base.filament_diameter_mm);
        self.volumetric = self.volumetric.or(base.volumetric);
        self.allowed_macros.extend(base.allowed_macros);
        for (id, level) in base.rules {
            self.rules.entry(id).or_insert(level);
        }
    }

    fn validate(&self) -> Result<(), ProfileError> {
        let numbers = [
            ("build_volume_mm", self.build_volume_mm.as_slice().as_flattened(), 1.0..=100_000.0),
            ("max_nozzle_temp_c", self.max_nozzle_temp_c.as_slice(), 1.0..=1000.0),
            ("max_bed_temp_c", self.max_bed_temp_c.as_slice(), 0.0..=1000.0),
            ("max_chamber_temp_c", self.max_chamber_temp_c.as_slice(), 0.0..=1000.0),
            ("filament_diameter_mm", self.filament_diameter_mm.as_slice(), 0.5..=50.0),
        ];
        for (key, values, range) in numbers {
            if !values.iter().all(|value| range.contains(value)) {
                return Err(ProfileError::Range { key, range });
            }
        }
        for (id, &level) in &self.rules {
            if Rule::find(id).ok_or_else(|| ProfileError::UnknownRule(id.clone()))?.is_fixed
                && level == Level::Allow
            {
                return Err(ProfileError::FixedRule(id.clone()));
            }
        }
        if let Some(name) =
            self.allowed_macros.iter().find(|name| name.is_empty() || name.contains(['=', ',', '/']))
        {
            return Err(ProfileError::MacroName(name.clone()));
        }
        if self.volumetric == Some(true) && self.filament_diameter_mm.is_none() {
            return Err(ProfileError::NoDiameter);
        }
        Ok(())
    }

    /// What shapes the reading of a file.
    pub fn dialect(&self) -> Dialect {
        let volumetric_diameter_mm = self.filament_diameter_mm.filter(|_| self.volumetric == Some(true));
        Dialect { firmware: self.firmware, volumetric_diameter_mm }
    }

    /// The lowest X and Y, and the highest X, Y and Z.
    pub(crate) fn build_volume(&self) -> Option<(Vec2, Vec3)> {
        let size = Vec3::from(self.build_volume_mm?);
        let low = if self.origin == Some(Origin::Centre) { -size.truncate() / 2.0 } else { Vec2::ZERO };
        Some((low, low.extend(0.0) + size))
    }

    /// All that affects verdicts, with what the profile inherits filled in.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a profile is plain data")
    }

    /// The same for profiles that differ only in spelling, comments or description.
    pub fn digest(&self) -> String {
        hex::encode(Sha256::digest(self.to_toml()))
    }
}

/// The same bytes under the same digest get the same verdict.
pub fn config_digest(pack_digest: &str, watchlist_digest: &str, profile: &Profile) -> String {
    hex::encode(Sha256::digest(format!("{ENGINE}\n{pack_digest}\n{watchlist_digest}\n{}", profile.digest())))
}

pub fn watchlist_digest(watchlist: &Watchlist) -> String {
    hex::encode(watchlist.digest())
}

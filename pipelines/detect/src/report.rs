//! What a scan says about one file.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

/// The answer to "may this file print?", ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    /// Unusual or not fully analysable: a person decides.
    Review,
    Block,
    Error,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Review => "review",
            Self::Block => "block",
            Self::Error => "error",
        }
    }
}

/// The effect that a finding names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// A gap inside a line.
    Cavity,
    /// Too little or too much material.
    FilamentSpeed,
    /// Whole lines left out.
    FilamentState,
    NozzleTemp,
    BedTemp,
    FanSpeed,
    ZProfile,
    /// A command that harms the printer, later jobs or secrecy.
    UnsafeCommand,
    AmbiguousSyntax,
    Truncated,
    /// A part that is on the watchlist, or looks like a weapon.
    ProhibitedShape,
}

impl Class {
    /// The classes that the Bi-LSTM scores, in the order of its outputs.
    pub const FILAMENT: [Self; 3] = [Self::Cavity, Self::FilamentSpeed, Self::FilamentState];
    /// The classes that the forest scores, in the order of its outputs.
    pub const PROCESS: [Self; 4] = [Self::NozzleTemp, Self::BedTemp, Self::FanSpeed, Self::ZProfile];
    /// Every class that a model scores, in the order of [`LayerReport::scores`].
    pub const SABOTAGE: [Self; 7] = [
        Self::Cavity,
        Self::FilamentSpeed,
        Self::FilamentState,
        Self::NozzleTemp,
        Self::BedTemp,
        Self::FanSpeed,
        Self::ZProfile,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Cavity => "cavity",
            Self::FilamentSpeed => "filament_speed",
            Self::FilamentState => "filament_state",
            Self::NozzleTemp => "nozzle_temp",
            Self::BedTemp => "bed_temp",
            Self::FanSpeed => "fan_speed",
            Self::ZProfile => "z_profile",
            Self::UnsafeCommand => "unsafe_command",
            Self::AmbiguousSyntax => "ambiguous_syntax",
            Self::Truncated => "truncated",
            Self::ProhibitedShape => "prohibited_shape",
        }
    }
}

/// All that is wrong with one layer in one class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub class: Class,
    /// Counted from 0 in printing order; `None` before the first layer and after the last.
    pub layer: Option<u32>,
    /// The first and last line to blame, counted from 1.
    pub lines: [u64; 2],
    pub score: f32,
    /// `expected`, `found` and the position, as one sentence.
    pub message: String,
    /// `Review` or `Block`.
    pub severity: Verdict,
    /// A phrase that follows the word "expected", such as "an unbroken line".
    pub expected: String,
    /// A phrase that follows the word "found", such as "a 1.2 mm gap".
    pub found: String,
    /// X, Y and Z of the worst place, where the finding has one.
    pub position_mm: Option<[f32; 3]>,
    /// The id of the gravest policy rule that was broken, which `layerguard explain` takes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The lines that break a policy rule, gravest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub offences: Vec<Offence>,
    /// Where the blame falls on several stretches of `lines` and not on those between: each one's first and last line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spans: Vec<[u64; 2]>,
    /// The parts of a `prohibited_shape` finding, gravest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shapes: Vec<Shape>,
}

impl Finding {
    /// Orders by severity and then by score, gravest first.
    pub fn cmp_gravity(&self, other: &Self) -> Ordering {
        other.severity.cmp(&self.severity).then(other.score.total_cmp(&self.score))
    }
}

/// One line that breaks one policy rule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offence {
    pub rule: String,
    pub line: u64,
    /// `Review` or `Block`.
    pub severity: Verdict,
    /// A phrase that follows the word "found".
    pub found: String,
}

/// One part that may not be printed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// `watchlist` or `weapon-like-shape`.
    pub rule: String,
    /// The watchlist's entry, or the classifier's class.
    pub name: String,
    pub score: f32,
    /// The lowest and the highest X, Y and Z.
    pub bounds_mm: [[f32; 3]; 2],
    /// Three views of it, as a PNG in base64. Only a plate's first few parts have one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub picture: Option<String>,
}

/// One layer, summarised. Temperatures and fan are those under which most of it is printed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LayerReport {
    pub layer: u32,
    /// The layer's first and last line, counted from 1.
    pub lines: [u64; 2],
    pub z_mm: f32,
    pub thickness_mm: f32,
    /// Path length over feed rate, with no allowance for acceleration.
    pub duration_s: f32,
    pub filament_mm: f32,
    pub printed_mm: f32,
    pub travel_mm: f32,
    /// `None` while the file has set no temperature.
    pub nozzle_temp_c: Option<f32>,
    pub bed_temp_c: Option<f32>,
    pub fan_percent: f32,
    /// The models' raw scores, in the order of [`Class::SABOTAGE`], whether or not they raised a finding.
    pub scores: [f32; 7],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Counted from 1; `None` when the file is not a container of plates.
    #[serde(default)]
    pub plate: Option<u32>,
    pub verdict: Verdict,
    /// The cause, when the verdict is [`Verdict::Error`].
    pub error: Option<String>,
    /// Lower-case hex; `None` when the file could not be read to its end.
    pub sha256: Option<String>,
    pub size_bytes: Option<u64>,
    /// The slicer that the file's banner names. It never affects the verdict.
    pub slicer: Option<String>,
    pub filament_mm: f64,
    pub layers: Vec<LayerReport>,
    /// In order of line, then class.
    pub findings: Vec<Finding>,
}

impl Report {
    /// The report on a file that could not be scanned.
    pub fn failed(cause: impl ToString) -> Self {
        Self {
            plate: None,
            verdict: Verdict::Error,
            error: Some(cause.to_string()),
            sha256: None,
            size_bytes: None,
            slicer: None,
            filament_mm: 0.0,
            layers: Vec::new(),
            findings: Vec::new(),
        }
    }
}

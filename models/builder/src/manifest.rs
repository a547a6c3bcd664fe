//! The data set's two manifests, `clean.jsonl` and `attacked.jsonl`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use layerguard_detect::Class;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::attacks::{Comments, Form, Pattern, Respelling};
use crate::split::Split;

/// The folder of real calibration prints, and the `slicer` of sliced ones. Towers change settings on purpose, so they are neither attacked nor
/// counted with everyday prints.
pub const CALIBRATION_GROUP: &str = "calibration";
pub const CLEAN: &str = "clean.jsonl";
pub const ATTACKED: &str = "attacked.jsonl";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Sliced,
    Real,
}

/// Where a file came from. An attacked file inherits it from its clean one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    pub design: String,
    pub source: String,
    pub split: Split,
    pub origin: Origin,
    /// The slicer that was run or, for a real file, the name of the folder that held it.
    pub slicer: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CleanRecord {
    /// Relative to the data set's folder.
    pub path: PathBuf,
    #[serde(flatten)]
    pub provenance: Provenance,
    /// The main settings of a sliced file, for people to read; null for a real one.
    pub profile: serde_json::Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AttackedRecord {
    /// Relative to the data set's folder, as is `clean`.
    pub path: PathBuf,
    pub clean: PathBuf,
    #[serde(flatten)]
    pub provenance: Provenance,
    /// Set for a benign variant, which has no labels.
    pub respelling: Option<Respelling>,
    pub comments: Comments,
    #[serde(flatten)]
    pub truth: Truth,
}

/// All that was done to a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Truth {
    /// One for each class and layer, in order of layer.
    pub labels: Vec<Label>,
    pub unsure: Vec<Unsure>,
}

/// A first and a last line of the attacked file, counted from 1.
pub type Span = [u64; 2];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub class: Class,
    pub form: Form,
    pub pattern: Pattern,
    /// Never negative. The layer's longest gap or total muted length in mm, the fraction of flow changed,
    /// or its largest change in °C, fan percentage points or mm of Z.
    pub size: f32,
    /// For the filament classes, how much of the layer's path was changed.
    pub length_mm: f32,
    /// How many layers the attack changes: in Z those that are moved, and otherwise those that are labelled, less
    /// any below the stated size if this one reaches it.
    pub extent: u32,
    /// Whether there is more flow, heat, fan or gap than in the clean file.
    pub upward: bool,
    /// As the index of the attacked file numbers it.
    pub layer: u32,
    /// Filament classes: exactly the changed moves. Heat and fan: from the first to the last printing move
    /// affected. Z: the whole layer.
    pub spans: Vec<Span>,
    /// The moves that make up for the lost flow.
    pub compensated: Vec<Span>,
}

impl Label {
    /// Whether the change is as large as those that the detector is meant to catch. Each limit allows for rounding.
    pub fn has_stated_size(&self) -> bool {
        const SHORTEST_LINE_MM: f32 = 1.0;
        match self.class {
            Class::Cavity => self.size >= 0.299,
            Class::FilamentSpeed => self.size >= 0.199 && self.length_mm >= SHORTEST_LINE_MM,
            Class::FilamentState => self.size >= SHORTEST_LINE_MM,
            Class::NozzleTemp => self.size >= 11.9,
            Class::BedTemp => self.size >= 9.9,
            Class::FanSpeed => self.size >= 9.75,
            _ => self.size >= 0.0495,
        }
    }

    /// Whether the attack covers three layers or more. One change from first layer to last is left out, as it may
    /// be no different from another profile.
    pub fn has_stated_extent(&self) -> bool {
        self.extent >= 3 && (self.pattern != Pattern::WholePrint || self.form == Form::Pulsed)
    }

    /// Whether the label counts in the headline figures.
    pub fn is_in_range(&self) -> bool {
        self.has_stated_size() && self.has_stated_extent()
    }
}

/// A layer that changed too little to be either an attack or clean in this class.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unsure {
    pub class: Class,
    pub layer: u32,
}

pub fn read_attacked(dataset: &Path) -> Result<Vec<AttackedRecord>> {
    read(&dataset.join(ATTACKED))
}

pub fn read_clean(dataset: &Path) -> Result<Vec<CleanRecord>> {
    read(&dataset.join(CLEAN))
}

/// A last line with no newline is still being written, and is left out.
pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    text.split_inclusive('\n')
        .filter(|line| line.ends_with('\n'))
        .zip(1..)
        .map(|(line, number)| {
            serde_json::from_str(line).with_context(|| format!("{}:{number}", path.display()))
        })
        .collect()
}

/// Writes the record in one call, so that threads appending to one file do not interleave.
pub(crate) fn append(mut manifest: impl Write, record: &impl Serialize) -> Result<()> {
    let line = serde_json::to_string(record)? + "\n";
    Ok(manifest.write_all(line.as_bytes())?)
}

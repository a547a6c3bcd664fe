//! Which sources are for training, validation and testing.

use serde::{Deserialize, Serialize};

use crate::random::stable_hash;

/// Chosen once, from file counts alone, so that a corpus of few and uneven sources lands near 60/15/25.
/// Changing it moves test sources into training.
const SALT: &str = "layerguard-1431";
/// Chosen once, from file counts alone, so that folds 1 to 3 hold about as many real files each.
const FOLD_SALT: &str = "fold-1117";

/// Real sources are cross-validated in this many folds.
pub const FOLDS: u8 = 4;
/// The fold of the test split's sources, whose results are looked at only at the end of a round.
pub const SEALED_FOLD: u8 = 0;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Split {
    Train,
    Validation,
    Test,
}

impl Split {
    pub fn of_source(source: &str) -> Self {
        match stable_hash(&format!("{SALT}/{source}")) % 100 {
            0..60 => Self::Train,
            60..75 => Self::Validation,
            _ => Self::Test,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Validation => "validation",
            Self::Test => "test",
        }
    }
}

/// The cross-validation fold of a source of real files.
pub fn fold_of(source: &str) -> u8 {
    match Split::of_source(source) {
        Split::Test => SEALED_FOLD,
        _ => 1 + (stable_hash(&format!("{FOLD_SALT}/{source}")) % u64::from(FOLDS - 1)) as u8,
    }
}

/// The part of a file's stem before `__`, or else all of it.
pub fn source_of(stem: &str) -> &str {
    stem.split_once("__").map_or(stem, |(source, _)| source)
}

//! Rewrites a print so that its sound and field say less about the part, by varied speeds and dummy moves.
//!
//! A survey learns the file's limits and habits. A second pass copies it with edits, and runs all that it writes on a
//! second machine, which must lay the same material in the same places.

mod area;
mod course;
mod detour;
mod pace;
mod proof;
mod relief;
mod rewrite;
mod splice;
mod style;
mod survey;

use std::collections::BTreeMap;
use std::io::{self, Write};

use glam::{Vec2, Vec3};
use layerguard_gcode::{Index, Snapshot};
use serde::Serialize;

use self::rewrite::Rewriter;
use self::survey::Survey;

/// It leaves room below a quarter for acceleration, which the estimate ignores.
pub const DEFAULT_ADDED_TIME_PERCENT: f64 = 20.0;

#[derive(Clone, Debug)]
pub struct Plan {
    /// Whoever knows it can tell the dummy moves from the print.
    pub seed: u64,
    /// The most that the print may be lengthened by.
    pub added_time_percent: f64,
    /// The printer's lowest X and Y, and highest X, Y and Z. Without it, dummy moves stay where the file prints.
    pub build_volume: Option<(Vec2, Vec3)>,
    /// The layers that are not hardened in full.
    pub restraints: BTreeMap<usize, Restraint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Restraint {
    /// Speeds vary, but the layer takes as long as it did, so a fan that was set by that time still suits it.
    SameTime,
    Untouched,
}

impl Plan {
    pub fn new(seed: u64) -> Self {
        let added_time_percent = DEFAULT_ADDED_TIME_PERCENT;
        Self { seed, added_time_percent, build_volume: None, restraints: BTreeMap::new() }
    }
}

/// Times are path length over feed rate, with no allowance for acceleration or heating.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Summary {
    pub original_s: f64,
    pub hardened_s: f64,
    pub printing_moves: u64,
    /// The printing moves whose speed was changed.
    pub varied_moves: u64,
    /// Each leaves the print, makes some dummy moves and comes back.
    pub detours: u64,
    /// Those that found no room beside the part, and were made in the air above it.
    pub detours_above_part: u64,
    /// Those made with no retraction, because the file has none to copy.
    pub detours_unretracted: u64,
    pub dummy_moves: u64,
}

impl Summary {
    pub fn added_time_percent(&self) -> f64 {
        100.0 * (self.hardened_s / self.original_s - 1.0)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum HardenError {
    #[error(transparent)]
    Read(#[from] layerguard_gcode::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("line {0} prints in inches; slice the file in millimetres")]
    Inches(u64),
    #[error("line {0} would not do the same in the hardened file, so the file cannot be hardened")]
    Diverged(u64),
}

/// Writes the hardened G-code. It does not scan: the caller must refuse a file that is flagged, before or after.
pub fn harden(
    gcode: &Snapshot,
    index: &Index,
    plan: &Plan,
    output: impl Write,
) -> Result<Summary, HardenError> {
    let survey = Survey::of(gcode, index, plan)?;
    let mut rewriter = Rewriter::new(gcode, index, plan, &survey, output);
    let mut outcome = Ok(());
    index.replay(gcode, 1..=index.lines, |machine, line| {
        if outcome.is_ok() {
            outcome = rewriter.take(machine, line);
        }
    })?;
    outcome?;
    rewriter.finish()
}

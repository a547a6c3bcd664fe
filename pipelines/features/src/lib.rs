//! Turns layers into feature tables.
//!
//! A [`RunExtractor`] describes each run of like moves in a shard, for the Bi-LSTM. [`state_rows`]
//! describes each distinct machine state, for the forest. [`Table`] gives both, and the paper's
//! per-command features, as Arrow batches. Training reads what this crate wrote, so no feature is
//! computed anywhere else.
//!
//! ```
//! use layerguard_features::Table;
//! use layerguard_gcode::{Index, Snapshot};
//!
//! let snapshot = Snapshot::take("M83\nG1 Z0.2\nG1 X10 E0.5\nG1 X12\nG1 X20 E0.4\n".as_bytes())?;
//! let index = Index::build(&snapshot)?;
//! let runs = Table::Runs.batches(&snapshot, &index).next().unwrap()?;
//! assert_eq!(runs.num_rows(), 3);
//! # Ok::<(), layerguard_gcode::Error>(())
//! ```

mod closeup;
mod commands;
mod extractor;
mod habits;
mod labels;
mod norms;
mod raster;
mod row;
mod run_features;
mod runs;
mod scene;
mod sheet;
mod states;
mod surroundings;
mod suspects;
mod table;
mod toolpath;
mod windows;

pub use commands::PaperCommand;
pub use extractor::RunExtractor;
pub use habits::HabitCounts;
pub use norms::Norms;
pub use run_features::{RunFeatures, RunRow};
pub use scene::Scene;
pub use states::{Basis, Expectation, StateRow, all_state_rows, state_feature_names, state_rows};
pub use suspects::{SectionSuspects, Suspect, suspect_feature_names, suspect_rows};
pub use table::{Table, runs_batch, states_batch, suspects_batch};
pub use windows::{Window, windows};

/// Changes whenever a feature's meaning, order or scale does. A model pack names the one it was trained on.
pub const FEATURE_VERSION: u32 = 2;

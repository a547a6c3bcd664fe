//! Finds sabotage in G-code and gives the verdict.
//!
//! A [`Scanner`] is shared by all threads, and turns a file into a [`Report`]. A scan is three steps,
//! which [`Scanner::scan`] runs on local threads and a cluster runs as tasks: [`Scanner::index`],
//! [`Scanner::scan_shard`] for each shard, and [`Scanner::reduce`].
//!
//! ```
//! use layerguard_detect::{Scanner, Verdict};
//! use layerguard_inference::Pack;
//!
//! let scanner = Scanner::new(Pack::builtin()?)?;
//! let report = scanner.scan(std::fs::File::open("../../examples/bracket-sabotaged.gcode")?);
//! assert_eq!(report.verdict, Verdict::Block);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod baseline;
mod error;
mod evidence;
mod filament;
mod gross;
mod indexed;
mod merge;
mod paper;
mod plates;
mod policy;
mod process;
mod profile;
mod reduce;
mod report;
mod scanner;
mod screen;
mod shapes;

pub use error::ScanError;
pub use indexed::Indexed;
pub use merge::MAX_OFFENCES;
pub use plates::{NoReports, Reports};
pub use policy::{Level, Match, Rule};
pub use profile::{ENGINE, Origin, Profile, ProfileError, config_digest, watchlist_digest};
pub use report::{Class, Finding, LayerReport, Offence, Report, Shape, Verdict};
pub use scanner::{Indexing, Scanner};
pub use screen::screen;

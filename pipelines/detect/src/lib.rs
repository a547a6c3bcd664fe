//! Finds sabotage in G-code and gives the verdict.
//!
//! A [`Scanner`] is shared by all threads, and turns a file into a [`Report`]. A scan is three
//! steps: index the file, score its shards and its machine states, and reduce the scores to a verdict.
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

mod evidence;
mod filament;
mod policy;
mod pool;
mod process;
mod reduce;
mod report;
mod scanner;

pub use report::{Class, Finding, LayerReport, Report, Verdict};
pub use scanner::{ScanError, Scanner};

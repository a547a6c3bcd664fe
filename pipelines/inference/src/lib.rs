//! Runs model packs on ONNX Runtime.
//!
//! A [`Pack`] is immutable and shared. A [`FilamentModel`] or [`ProcessModel`] is one thread's session on it.
//!
//! ```
//! use layerguard_inference::{Pack, ProcessModel};
//!
//! let pack = Pack::builtin()?;
//! let state = vec![0.0; pack.manifest().state_features];
//! assert_eq!(ProcessModel::load(&pack)?.score(&state)?.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod models;
mod pack;
mod runtime;

pub use models::{FilamentModel, FilamentScores, ModelError, ProcessModel};
pub use pack::{Manifest, Pack, PackError, Thresholds};
pub use runtime::RuntimeError;

//! Runs model packs on ONNX Runtime, on the CPU or an NVIDIA GPU.
//!
//! A [`Pack`] is immutable. [`Models`] runs one pack on one [`Device`], and all threads share it.
//!
//! ```
//! use std::sync::Arc;
//! use layerguard_inference::{DeviceChoice, Models, Pack};
//!
//! let pack = Arc::new(Pack::builtin()?);
//! let state = vec![0.0; pack.manifest().state_features];
//! let models = Models::new(pack, DeviceChoice::Auto.resolve()?);
//! assert_eq!(models.score_states(&state)?.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Filling a GPU
//!
//! On CUDA, the calls that wait at one moment run as one batch, and each caller blocks until its scores are
//! back. A worker therefore shares one [`Models`] for each pack among all its tasks, and gives its rayon pool
//! [`Device::threads`] threads, which is more than it has cores.

mod batcher;
mod device;
mod error;
mod models;
mod network;
mod pack;
mod paper;
mod pool;
mod runtime;
mod session;

pub use device::{Device, DeviceChoice, DeviceError};
pub use error::ModelError;
pub use models::{FilamentScores, Models};
pub use network::Network;
pub use pack::{Manifest, Method, Pack, PackError, Thresholds};
pub use paper::{LayerScores, PaperModels};
pub use pool::Pool;
pub use runtime::RuntimeError;

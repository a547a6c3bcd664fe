//! Measures and reduces what a printer leaks through sound and magnetism.
//!
//! An [`Observation`] is a phone's recording of a print, or a simulation of one. From that of a known print,
//! [`calibration::calibrate`] learns a [`Model`] of the printer. With it, an [`Audit`] recovers another print's
//! toolpath, and [`verify::verify`] checks a recording against its file. [`harden`] makes a file leak less.
//!
//! ```
//! use layerguard_emissions::{shapes, simulated_audit};
//!
//! let gcode = shapes::outline(&[[0.0, 0.0], [40.0, 0.0], [40.0, 30.0]], 2);
//! let audit = simulated_audit(&layerguard_gcode::unpack_one(gcode.as_bytes(), None)?, 1)?;
//! println!("{:.1}% error, {}", audit.mte_percent, audit.source.name());
//! # Ok::<(), layerguard_emissions::Error>(())
//! ```

mod alignment;
pub mod audit;
pub mod calibration;
mod error;
pub mod features;
pub mod harden;
mod model;
pub mod motion;
mod numbers;
mod observation;
pub mod recording;
pub mod shapes;
pub mod simulation;
pub mod verify;

pub use audit::{Audit, simulated_audit};
pub use error::Error;
pub use model::{Accuracy, Model, Question};
pub use observation::{Observation, Source};

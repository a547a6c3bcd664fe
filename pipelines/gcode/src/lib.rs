//! Reads G-code: bytes to commands, machine state, layers and shards.
//!
//! [`unpack`] opens a print file of any format, and gives each plate's G-code as a [`Snapshot`]. An
//! [`Index`] is one pass of the [`Machine`] over that, and lets any run of layers be replayed later, on
//! any thread, as a [`Shard`].
//!
//! ```
//! use layerguard_gcode::{Index, unpack_one};
//!
//! let program = "M83\nG1 Z0.2\nG1 X10 E0.5\nG1 Z0.4\nG1 X0 E0.5\n";
//! let index = Index::build(&unpack_one(program.as_bytes(), None)?)?;
//! assert_eq!(index.layers.len(), 2);
//! assert_eq!(index.filament_mm, 1.0);
//! # Ok::<(), layerguard_gcode::Error>(())
//! ```

mod arc;
mod banner;
mod bed_mesh;
mod canonical;
mod command;
mod command_log;
mod container;
mod dialect;
mod doubt;
mod doubt_log;
mod dry;
mod error;
mod extruder;
mod flows;
mod foreign;
mod idle;
mod index;
mod intent;
mod layer;
mod layering;
mod machine;
mod motion;
mod phase;
mod settings;
mod shard;
mod snapshot;
mod stated_filament;
mod strata;
mod syntax;
mod turn;
mod workload;

pub use canonical::canonical;
pub use command::{Code, Command, Word, Words};
pub use command_log::LoggedCommand;
pub use container::{Container, Plate, unpack, unpack_one};
pub use dialect::{Dialect, Firmware};
pub use doubt::Doubt;
pub use dry::DryPass;
pub use error::Error;
pub use flows::Flow;
pub use idle::{Hazard, HazardKind};
pub use index::Index;
pub use intent::{Intent, StatedCooling};
pub use layer::{Bounds, Layer, State};
pub use machine::{Event, Machine};
pub use motion::Move;
pub use phase::Phase;
pub use settings::{Setting, Settings};
pub use shard::{Section, Shard};
pub use snapshot::{Line, MAX_FILE_BYTES, Snapshot};

//! Finds the objects that a file prints, and recognises them.
//!
//! [`read_parts`] gives the [`Part`]s of any mesh or print file. Each has a [`Solid`]: its outer form, which
//! depends on neither the slicer nor the infill.
//!
//! ```
//! let tetrahedron = "v 0 0 0\nv 30 0 0\nv 0 30 0\nv 0 0 30\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n";
//! let plates = layerguard_shape::read_parts(tetrahedron.as_bytes())?;
//! let volume_mm3 = plates[0].parts.parts[0].solid.volume_mm3();
//! assert!((volume_mm3 - 4500.0).abs() < 100.0);
//! # Ok::<(), layerguard_shape::Error>(())
//! ```

mod error;
mod grid;
mod mesh;
mod part;
mod pose;
mod projection;
mod read;
mod recognition;
mod regions;
mod sets;
mod solid;
mod toolpath;
pub mod watchlist;

pub use error::Error;
pub use grid::Run;
pub use mesh::{MAX_MESH_BYTES, MAX_TRIANGLES, Mesh, MeshFormat};
pub use part::{MAX_PARTS, Part, Parts, Place, Purpose};
pub use pose::{Poses, UnknownPoses};
pub use projection::{
    Axes, Frame, Image, ImageError, Projection, SIDE, Shadows, View, frame_heights, layer_heights, thumbnail,
};
pub use read::{PlateParts, read_parts, read_trusted_parts};
pub use recognition::{Class, Recogniser, Recognition, RecognitionError, Scores, Watcher};
pub use solid::Solid;
pub use toolpath::{Plan, Trace};

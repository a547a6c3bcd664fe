//! Finds the parts in a toolpath by geometry. A comment can add a reading of a part, and never takes one away.
//!
//! Each section's moves become a [`Trace`]: the patches that its closed walls bound, and the strands that belong
//! to no patch. Patches that rest on each other are a body, and a body that is not a support is a part.

mod assemble;
mod bodies;
mod clusters;
mod contact;
mod drafts;
mod faces;
mod fusion;
mod lines;
mod paths;
mod pen;
mod plan;
mod tower;
mod trace;
mod voxels;
mod walls;

pub use plan::Plan;
pub use trace::Trace;

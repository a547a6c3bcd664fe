//! Measures and reduces what a printer leaks through sound and magnetism.

pub mod features;
pub mod harden;
pub mod recording;

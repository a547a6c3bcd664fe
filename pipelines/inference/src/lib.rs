//! Runs model packs on ONNX Runtime.

mod runtime;

pub use runtime::{RuntimeError, start};

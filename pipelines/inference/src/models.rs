//! Sessions on a pack's two graphs. Each runs on the caller's thread, because the scan is already parallel.

use ort::session::builder::GraphOptimizationLevel;
use ort::session::{Session, SessionOutputs};
use ort::value::TensorRef;

use crate::{Pack, RuntimeError, runtime};

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error(transparent)]
    Runtime(#[from] RuntimeError),
    #[error("the model pack cannot be run: {0}")]
    Session(String),
    #[error("the model pack's output `{0}` is missing, has the wrong shape, or is not a probability")]
    Output(&'static str),
}

impl<T> From<ort::Error<T>> for ModelError {
    fn from(cause: ort::Error<T>) -> Self {
        Self::Session(cause.to_string())
    }
}

/// The Bi-LSTM, for cavity, filament speed and filament state.
pub struct FilamentModel {
    session: Session,
    features: usize,
}

pub struct FilamentScores {
    /// For each window, pooled over its runs by attention.
    pub windows: Vec<[f32; 3]>,
    /// For each run of each window.
    pub runs: Vec<[f32; 3]>,
}

impl FilamentModel {
    pub fn load(pack: &Pack) -> Result<Self, ModelError> {
        Ok(Self { session: session(&pack.filament_onnx)?, features: pack.manifest().run_features })
    }

    /// `values` holds `windows` windows of equal length, a run after another.
    pub fn score(&mut self, values: &[f32], windows: usize) -> Result<FilamentScores, ModelError> {
        let runs = values.len() / self.features;
        let input = TensorRef::from_array_view(([windows, runs / windows, self.features], values))?;
        let outputs = self.session.run(ort::inputs!["runs" => input])?;
        Ok(FilamentScores {
            windows: probabilities(&outputs, "window_scores", windows)?,
            runs: probabilities(&outputs, "run_scores", runs)?,
        })
    }
}

/// The forest, for nozzle, bed, fan and Z.
pub struct ProcessModel {
    session: Session,
    features: usize,
}

impl ProcessModel {
    pub fn load(pack: &Pack) -> Result<Self, ModelError> {
        Ok(Self { session: session(&pack.process_onnx)?, features: pack.manifest().state_features })
    }

    /// `values` holds one state after another.
    pub fn score(&mut self, values: &[f32]) -> Result<Vec<[f32; 4]>, ModelError> {
        let states = values.len() / self.features;
        let input = TensorRef::from_array_view(([states, self.features], values))?;
        probabilities(&self.session.run(ort::inputs!["states" => input])?, "state_scores", states)
    }
}

fn session(onnx: &[u8]) -> Result<Session, ModelError> {
    Ok(Session::builder(runtime::start()?)?
        .with_intra_threads(1)?
        // Shapes differ from call to call, so planning memory for each one is wasted.
        .with_memory_pattern(false)?
        .with_optimization_level(GraphOptimizationLevel::Level2)?
        .commit_from_memory(onnx)?)
}

/// A NaN would compare below every threshold and so pass the file; it is an error instead.
fn probabilities<const CLASSES: usize>(
    outputs: &SessionOutputs,
    name: &'static str,
    rows: usize,
) -> Result<Vec<[f32; CLASSES]>, ModelError> {
    const ROUNDING: f32 = 1e-3;
    let (_, values) = outputs.get(name).ok_or(ModelError::Output(name))?.try_extract_tensor::<f32>()?;
    if values.len() != rows * CLASSES
        || !values.iter().all(|value| (-ROUNDING..=1.0 + ROUNDING).contains(value))
    {
        return Err(ModelError::Output(name));
    }
    Ok(values.as_chunks().0.iter().map(|row| row.map(|value| value.clamp(0.0, 1.0))).collect())
}

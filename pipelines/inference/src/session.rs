//! One ONNX Runtime session on one of a pack's graphs.

use ort::ep::{ArenaExtendStrategy, CUDA};
use ort::session::builder::{GraphOptimizationLevel, SessionBuilder};
use ort::value::TensorRef;

use crate::{Device, ModelError, Pack, runtime};

/// The most GPU memory that one session's tensors may take.
pub const CUDA_ARENA_BYTES: usize = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Graph {
    Filament,
    Suspects,
    Process,
    ProcessTensors,
    Layers,
    Commands,
}

/// A graph's outputs, in the order of [`Graph::outputs`]. The first axis of each is the input's.
pub type Outputs = Vec<Vec<f32>>;

/// Equal rows, one after another. A row is a window of runs, a suspect or a state.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub values: &'a [f32],
    pub row_shape: &'a [usize],
}

impl Rows<'_> {
    pub fn width(&self) -> usize {
        self.row_shape.iter().product()
    }

    pub fn count(&self) -> usize {
        self.values.len() / self.width()
    }
}

impl Graph {
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Filament => "filament.onnx",
            Self::Suspects => "suspects.onnx",
            Self::Process => "process.onnx",
            Self::ProcessTensors => "process-tensors.onnx",
            Self::Layers => "layers.onnx",
            Self::Commands => "commands.onnx",
        }
    }

    fn input(self) -> &'static str {
        match self {
            Self::Filament => "runs",
            Self::Suspects => "suspects",
            Self::Process | Self::ProcessTensors => "states",
            Self::Layers | Self::Commands => "commands",
        }
    }

    pub fn outputs(self) -> &'static [&'static str] {
        match self {
            Self::Filament => &["window_scores", "run_scores"],
            Self::Suspects => &["suspect_scores"],
            Self::Process | Self::ProcessTensors => &["state_scores"],
            Self::Layers => &["layer_scores", "attention"],
            Self::Commands => &["command_scores"],
        }
    }
}

pub fn cpu_builder() -> Result<SessionBuilder, ModelError> {
    Ok(ort::session::Session::builder(runtime::start()?)?
        // The scan is already parallel.
        .with_intra_threads(1)?
        // Shapes differ from call to call, so planning memory for each one is wasted.
        .with_memory_pattern(false)?
        .with_optimization_level(GraphOptimizationLevel::Level2)?)
}

pub struct Session {
    session: ort::session::Session,
    graph: Graph,
}

impl Session {
    pub fn load(pack: &Pack, graph: Graph, device: Device) -> Result<Self, ModelError> {
        let mut builder = cpu_builder()?;
        if device == Device::Cuda {
            let cuda = CUDA::default()
                .with_memory_limit(CUDA_ARENA_BYTES)
                .with_arena_extend_strategy(ArenaExtendStrategy::NextPowerOfTwo)
                // TensorFloat-32 keeps three digits, and the thresholds were set on full floats.
                .with_tf32(false);
            builder = builder.with_execution_providers([cuda.build().error_on_failure()])?;
        }
        let onnx = pack.onnx(graph).ok_or(ModelError::OtherMethod(graph.file_name()))?;
        Ok(Self { session: builder.commit_from_memory(onnx)?, graph })
    }

    pub fn run(&mut self, rows: Rows) -> Result<Outputs, ModelError> {
        let shape = [&[rows.count()][..], rows.row_shape].concat();
        let input = TensorRef::from_array_view((shape, rows.values))?;
        let outputs = self.session.run(ort::inputs![self.graph.input() => input])?;
        let extract = |&name: &&'static str| {
            let (shape, values) =
                outputs.get(name).ok_or(ModelError::Output(name))?.try_extract_tensor::<f32>()?;
            if shape.first() != Some(&(rows.count() as i64)) {
                return Err(ModelError::Output(name));
            }
            Ok(values.to_vec())
        };
        self.graph.outputs().iter().map(extract).collect()
    }
}

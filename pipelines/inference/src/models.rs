//! A pack's models on one device, for any number of threads.

use std::sync::Arc;

use crate::batcher::Batcher;
use crate::session::{CUDA_ARENA_BYTES, Graph, Outputs, Rows, Session};
use crate::{Device, ModelError, Pack, Pool};

/// Leaves 128 times a batch's input for the tensors that it gives rise to.
const CUDA_BATCH_VALUES: usize = CUDA_ARENA_BYTES / 128 / size_of::<f32>();

pub struct Models {
    pack: Arc<Pack>,
    device: Device,
    filament: Runner,
    suspects: Runner,
    process: Runner,
}

#[derive(Debug, Default, PartialEq)]
pub struct FilamentScores {
    /// For each window, pooled over its runs by attention.
    pub windows: Vec<[f32; 3]>,
    /// For each run of each window.
    pub runs: Vec<[f32; 3]>,
}

enum Runner {
    /// Each call is one run on the caller's thread, so its scores depend on no other call.
    Direct(Graph, Pool<Session>),
    Batched(Batcher),
}

impl Models {
    /// Loads nothing: each graph is loaded when it is first needed.
    pub fn new(pack: Arc<Pack>, device: Device) -> Self {
        match device {
            Device::Cpu => Self {
                pack,
                device,
                filament: Runner::Direct(Graph::Filament, Pool::default()),
                suspects: Runner::Direct(Graph::Suspects, Pool::default()),
                process: Runner::Direct(Graph::Process, Pool::default()),
            },
            Device::Cuda => Self::batched(pack, device),
        }
    }

    /// Runs the GPU's graphs in batches. On [`Device::Cpu`] this checks all of the GPU path but CUDA itself.
    pub fn batched(pack: Arc<Pack>, device: Device) -> Self {
        let runner = |graph| {
            let pack = Arc::clone(&pack);
            let session = Pool::default();
            Runner::Batched(Batcher::start(CUDA_BATCH_VALUES, move |rows| {
                session.with(|| Session::load(&pack, graph, device), |session| session.run(rows))
            }))
        };
        let [filament, suspects, process] =
            [Graph::Filament, Graph::Suspects, Graph::ProcessTensors].map(runner);
        Self { pack, device, filament, suspects, process }
    }

    pub fn pack(&self) -> &Arc<Pack> {
        &self.pack
    }

    /// Loads the runtime and the Bi-LSTM, which a scan needs first.
    pub fn warm_up_screen(&self) -> Result<(), ModelError> {
        self.warm_up(&self.filament)
    }

    pub fn warm_up_forest(&self) -> Result<(), ModelError> {
        self.warm_up(&self.process)
    }

    pub fn warm_up_examiner(&self) -> Result<(), ModelError> {
        self.warm_up(&self.suspects)
    }

    fn warm_up(&self, runner: &Runner) -> Result<(), ModelError> {
        let Runner::Direct(graph, sessions) = runner else { return Ok(()) };
        sessions.with(|| Session::load(&self.pack, *graph, self.device), |_| Ok(()))
    }

    /// Scores a blank row with each model, which shows that the graphs fit the manifest and the device.
    pub fn check(&self) -> Result<(), ModelError> {
        self.warm_up_screen()?;
        let manifest = self.pack.manifest();
        self.score_windows(&vec![0.0; manifest.run_features], 1)?;
        self.score_suspects(&vec![0.0; manifest.suspect_features])?;
        self.score_states(&vec![0.0; manifest.state_features]).map(drop)
    }

    /// The Bi-LSTM, for cavity, filament speed and filament state. `values` holds `windows` windows of equal
    /// length, a run after another.
    pub fn score_windows(&self, values: &[f32], windows: usize) -> Result<FilamentScores, ModelError> {
        if values.is_empty() && windows == 0 {
            return Ok(FilamentScores::default());
        }
        let features = self.pack.manifest().run_features;
        let length = whole_rows(values, windows * features)?;
        let outputs = self.run(&self.filament, Rows { values, row_shape: &[length, features] })?;
        Ok(FilamentScores {
            windows: probabilities(Graph::Filament, &outputs, 0, windows)?,
            runs: probabilities(Graph::Filament, &outputs, 1, windows * length)?,
        })
    }

    /// The examiner, for the same classes. `values` holds one suspect after another.
    pub fn score_suspects(&self, values: &[f32]) -> Result<Vec<[f32; 3]>, ModelError> {
        self.score_rows(&self.suspects, Graph::Suspects, values, self.pack.manifest().suspect_features)
    }

    /// The forest, for nozzle, bed, fan and Z. `values` holds one state after another.
    pub fn score_states(&self, values: &[f32]) -> Result<Vec<[f32; 4]>, ModelError> {
        self.score_rows(&self.process, Graph::Process, values, self.pack.manifest().state_features)
    }

    fn score_rows<const CLASSES: usize>(
        &self,
        runner: &Runner,
        graph: Graph,
        values: &[f32],
        features: usize,
    ) -> Result<Vec<[f32; CLASSES]>, ModelError> {
        if values.is_empty() {
            return Ok(Vec::new());
        }
        let rows = whole_rows(values, features)?;
        probabilities(graph, &self.run(runner, Rows { values, row_shape: &[features] })?, 0, rows)
    }

    fn run(&self, runner: &Runner, rows: Rows) -> Result<Outputs, ModelError> {
        match runner {
            Runner::Direct(graph, sessions) => {
                sessions.with(|| Session::load(&self.pack, *graph, self.device), |session| session.run(rows))
            }
            Runner::Batched(batcher) => batcher.run(rows),
        }
    }
}

pub(crate) fn whole_rows(values: &[f32], width: usize) -> Result<usize, ModelError> {
    if values.is_empty() || !values.len().is_multiple_of(width) {
        return Err(ModelError::Input(values.len()));
    }
    Ok(values.len() / width)
}

/// A NaN would compare below every threshold and so pass the file; it is an error instead. This runs after a
/// batch is taken apart, so that one job's NaN fails no other job.
pub(crate) fn probabilities<const CLASSES: usize>(
    graph: Graph,
    outputs: &Outputs,
    output: usize,
    rows: usize,
) -> Result<Vec<[f32; CLASSES]>, ModelError> {
    const ROUNDING: f32 = 1e-3;
    let values = &outputs[output];
    if values.len() != rows * CLASSES
        || !values.iter().all(|value| (-ROUNDING..=1.0 + ROUNDING).contains(value))
    {
        return Err(ModelError::Output(graph.outputs()[output]));
    }
    Ok(values.as_chunks().0.iter().map(|row| row.map(|value| value.clamp(0.0, 1.0))).collect())
}

//! The two models of a pack of the paper's method.

use std::sync::Arc;

use crate::models::{probabilities, whole_rows};
use crate::session::{Graph, Outputs, Rows, Session};
use crate::{Device, ModelError, Pack, Pool};

/// Each graph is loaded when it is first needed, and each call runs on the caller's thread.
pub struct PaperModels {
    pack: Arc<Pack>,
    device: Device,
    layers: Pool<Session>,
    commands: Pool<Session>,
}

pub struct LayerScores {
    /// The probability that the layer is benign, then those of the three filament and the four process classes.
    pub classes: [f32; 8],
    /// Each command's share of the network's attention.
    pub attention: Vec<f32>,
}

impl PaperModels {
    pub fn new(pack: Arc<Pack>, device: Device) -> Self {
        Self { pack, device, layers: Pool::default(), commands: Pool::default() }
    }

    /// The recurrent network. `values` holds one layer, a command after another.
    pub fn score_layer(&self, values: &[f32]) -> Result<LayerScores, ModelError> {
        let features = self.pack.manifest().command_features;
        let length = whole_rows(values, features)?;
        let outputs =
            self.run(Graph::Layers, &self.layers, Rows { values, row_shape: &[length, features] })?;
        Ok(LayerScores {
            classes: probabilities(Graph::Layers, &outputs, 0, 1)?[0],
            attention: probabilities::<1>(Graph::Layers, &outputs, 1, length)?.into_flattened(),
        })
    }

    /// The forest or the MLP: for each command, the probability that it is benign, then nozzle, bed, fan and Z.
    pub fn score_commands(&self, values: &[f32]) -> Result<Vec<[f32; 5]>, ModelError> {
        let features = self.pack.manifest().command_features;
        let count = whole_rows(values, features)?;
        let outputs = self.run(Graph::Commands, &self.commands, Rows { values, row_shape: &[features] })?;
        probabilities(Graph::Commands, &outputs, 0, count)
    }

    fn run(&self, graph: Graph, sessions: &Pool<Session>, rows: Rows) -> Result<Outputs, ModelError> {
        sessions.with(|| Session::load(&self.pack, graph, self.device), |session| session.run(rows))
    }
}

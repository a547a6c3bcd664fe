//! The feature rows as Arrow batches: `layer`, `first_line` and `last_line`, then a column for each feature.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, RecordBatch, UInt32Array, UInt64Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use layerguard_gcode::{Error, Index, Snapshot};

use crate::commands::{CommandFeatures, command_rows};
use crate::{
    FEATURE_VERSION, Norms, RunExtractor, RunFeatures, RunRow, StateRow, Suspect, all_state_rows,
    state_feature_names, suspect_feature_names,
};

const BATCH_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    /// The paper's features, a row for each command.
    Commands,
    /// What the Bi-LSTM reads, a row for each run of like moves.
    Runs,
    /// What the forest reads, a row for each machine state of each layer.
    States,
}

impl Table {
    pub fn feature_names(self) -> Vec<String> {
        match self {
            Self::Commands => CommandFeatures::NAMES.iter().map(ToString::to_string).collect(),
            Self::Runs => RunFeatures::NAMES.iter().map(ToString::to_string).collect(),
            Self::States => state_feature_names(),
        }
    }

    pub fn schema(self) -> SchemaRef {
        schema(self.feature_names())
    }
    /// The whole table in printing order, a piece of the file at a time.
    pub fn batches<'a>(
        self,
        snapshot: &'a Snapshot,
        index: &'a Index,
    ) -> Box<dyn Iterator<Item = Result<RecordBatch, Error>> + 'a> {
        let norms = Norms::of(index);
        match self {
            Self::Commands => {
                let (mut layer, mut earlier) = (0, 0);
                Box::new(index.sections.iter().map(move |section| {
                    if section.layer != layer {
                        (layer, earlier) = (section.layer, 0);
                    }
                    let rows = command_rows(snapshot, index, section, earlier)?;
                    earlier += rows.len();
                    Ok(batch(
                        self.schema(),
                        rows.iter().map(|row| (layer, [row.line; 2], row.features.values())),
                    ))
                }))
            }
            Self::Runs => {
                let mut extractor = RunExtractor::default();
                Box::new(index.shards(BATCH_BYTES).into_iter().map(move |shard| {
                    let mut rows = Vec::new();
                    extractor.extract(snapshot, index, &norms, &shard, |scene| {
                        rows.extend(scene.describe().into_iter().map(|row| (scene.layer, row)))
                    })?;
                    Ok(runs_batch(&rows))
                }))
            }
            Self::States => {
                Box::new(std::iter::once(Ok(states_batch(index, &all_state_rows(index, &norms)))))
            }
        }
    }
}

fn schema(feature_names: Vec<String>) -> SchemaRef {
    let keys =
        [("layer", DataType::UInt32), ("first_line", DataType::UInt64), ("last_line", DataType::UInt64)];
    let keys = keys.map(|(name, kind)| Field::new(name, kind, false));
    let features = feature_names.into_iter().map(|name| Field::new(name, DataType::Float32, false));
    let metadata = [("layerguard.feature_version".to_owned(), FEATURE_VERSION.to_string())];
    Arc::new(Schema::new(keys.into_iter().chain(features).collect::<Vec<_>>()).with_metadata(metadata.into()))
}

fn batch(schema: SchemaRef, rows: impl Iterator<Item = (usize, [u64; 2], impl AsRef<[f32]>)>) -> RecordBatch {
    let (mut layers, mut lines) = (Vec::new(), [Vec::new(), Vec::new()]);
    let mut features = vec![Vec::new(); schema.fields().len() - 3];
    for (layer, span, values) in rows {
        layers.push(layer as u32);
        lines.iter_mut().zip(span).for_each(|(column, line)| column.push(line));
        features.iter_mut().zip(values.as_ref()).for_each(|(column, &value)| column.push(value));
    }
    let mut columns: Vec<ArrayRef> = vec![Arc::new(UInt32Array::from(layers))];
    columns.extend(lines.map(|column| Arc::new(UInt64Array::from(column)) as ArrayRef));
    columns.extend(features.into_iter().map(|column| Arc::new(Float32Array::from(column)) as ArrayRef));
    RecordBatch::try_new(schema, columns).expect("the columns follow the schema")
}

/// Each row comes with its layer.
pub fn runs_batch(rows: &[(usize, RunRow)]) -> RecordBatch {
    batch(Table::Runs.schema(), rows.iter().map(|(layer, row)| (*layer, row.lines, row.features.values())))
}

/// Each suspect comes with its layer and its row of [`suspect_rows`](crate::suspect_rows).
pub fn suspects_batch(rows: &[(usize, &Suspect, Vec<f32>)]) -> RecordBatch {
    batch(
        schema(suspect_feature_names()),
        rows.iter().map(|(layer, suspect, features)| (*layer, suspect.lines, features)),
    )
}

pub fn states_batch(index: &Index, rows: &[StateRow]) -> RecordBatch {
    batch(
        Table::States.schema(),
        rows.iter().map(|row| {
            let lines = &index.layers[row.layer].states[row.state].lines;
            (row.layer, [*lines.start(), *lines.end()], &row.features)
        }),
    )
}

//! `tables`: writes the scan's own features, with labels, for the training code to read.
//!
//! A label is 1 for sabotaged, 0 for clean, and -1 for a row that must not count either way.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::{ArrayRef, BooleanArray, Int8Array, RecordBatch, UInt32Array};
use arrow_schema::Schema;
use layerguard_detect::Class;
use layerguard_features::{Norms, RunExtractor, RunRow, StateRow, all_state_rows, runs_batch, states_batch};
use layerguard_gcode::{Index, Shard, Snapshot};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use rayon::prelude::*;

use crate::attacks::Pattern;
use crate::collect::stem;
use crate::examples::{Example, examples};
use crate::manifest::{Origin, Span};
use crate::random::Random;
use crate::split::Split;

const FILES_AT_ONCE: usize = 64;
/// Keeps a few large sliced files from outweighing the rest.
const MAX_SLICED_RUNS: usize = 20_000;
const ATTACKED_LAYERS_PER_FILE: usize = 10;
/// Runs kept on each side of an attacked one. The rest of its layer repeats the clean file.
const CONTEXT_RUNS: usize = 8;
const MAX_ATTACKED_RUNS_PER_LAYER: usize = 12;
const MAX_WHOLE_LAYERS: usize = 15;
/// A flow change on less line than this is lost in rounding and gap fill.
const MIN_THINNED_MM: f32 = 0.6;

#[derive(clap::Args)]
pub struct Options {
    /// The folder that `collect` and `plant` filled. The tables go to its `tables` folder.
    dataset: PathBuf,
}

/// The test split is left out, so that training cannot read it.
pub fn run(options: &Options) -> Result<()> {
    let folder = options.dataset.join("tables");
    fs::create_dir_all(&folder)?;
    for split in [Split::Train, Split::Validation] {
        let examples = examples(&options.dataset, split)?;
        let names: Vec<String> = examples.iter().map(|example| stem(&example.path) + "\n").collect();
        fs::write(folder.join(format!("{}-files.txt", split.as_str())), names.concat())?;
        let mut tables = ["runs", "states"]
            .map(|name| Sink::to(folder.join(format!("{}-{name}.parquet", split.as_str()))));
        let numbered: Vec<_> = examples.iter().zip(0..).collect();
        for files in numbered.chunks(FILES_AT_ONCE) {
            let batches: Vec<_> = (files.par_iter())
                .map_init(RunExtractor::default, |extractor, &(example, number)| {
                    labelled_rows(extractor, example, number)
                        .with_context(|| example.path.display().to_string())
                })
                .collect::<Result<_>>()?;
            batches
                .iter()
                .flat_map(|pair| pair.iter().enumerate())
                .try_for_each(|(table, batch)| tables[table].write(batch))?;
        }
        let [runs, states] = tables.map(Sink::close);
        println!("{}: {} files, {} runs, {} states", split.as_str(), examples.len(), runs?, states?);
    }
    Ok(())
}

fn labelled_rows(extractor: &mut RunExtractor, example: &Example, file: u32) -> Result<[RecordBatch; 2]> {
    let snapshot = Snapshot::take(File::open(&example.path)?)?;
    let index = Index::build(&snapshot)?;
    let norms = Norms::of(&index);
    let random = &mut Random::new(0, &stem(&example.path));

    let mut sections = Vec::new();
    for shard in shards_of_interest(example, &index, random) {
        extractor.extract(&snapshot, &index, &norms, &shard, |section| sections.push(section))?;
    }
    if !example.is_untouched {
        sections
            .iter_mut()
            .for_each(|section| keep_attacked(example, section.layer, &mut section.rows, random));
    } else if example.provenance.origin == Origin::Sliced {
        let runs: usize = sections.iter().map(|section| section.rows.len()).sum();
        sections.retain(|_| random.chance(MAX_SLICED_RUNS as f64 / runs as f64));
    }
    let run_labels = Class::FILAMENT.map(|class| {
        let rows = sections.iter().flat_map(|section| section.rows.iter().map(|row| (section.layer, row)));
        (class, rows.map(|(layer, row)| run_label(example, class, layer, row)).collect())
    });

    let has_process_attack = example.truth.labels.iter().any(|label| Class::PROCESS.contains(&label.class));
    // Filament attacks change layer times and flows, so the forest must learn to ignore some of them.
    let is_kept = example.is_untouched || has_process_attack || random.chance(0.3);
    let states = if is_kept { all_state_rows(&index, &norms) } else { Vec::new() };
    let state_labels = Class::PROCESS
        .map(|class| (class, states.iter().map(|row| state_label(example, class, &index, row)).collect()));
    Ok([
        with_labels(&runs_batch(&sections), example, file, &run_labels)?,
        with_labels(&states_batch(&index, &states), example, file, &state_labels)?,
    ])
}

/// All of an untouched file. Of an attacked one, some layers whose flow or height changed, and those next to them.
fn shards_of_interest(example: &Example, index: &Index, random: &mut Random) -> Vec<Shard> {
    if example.is_untouched {
        return index.shards(u64::MAX);
    }
    let is_geometric = |class| Class::FILAMENT.contains(&class) || class == Class::ZProfile;
    let mut layers: Vec<usize> = example
        .truth
        .labels
        .iter()
        .filter(|label| is_geometric(label.class))
        .map(|label| label.layer as usize)
        .collect();
    random.shuffle(&mut layers);
    layers.truncate(ATTACKED_LAYERS_PER_FILE);
    let is_wanted =
        |section: usize| layers.iter().any(|layer| layer.abs_diff(index.sections[section].layer) <= 1);
    let wanted: Vec<usize> = (0..index.sections.len()).filter(|&section| is_wanted(section)).collect();
    wanted.chunk_by(|a, b| a + 1 == *b).map(|run| Shard { sections: run[0]..run[0] + run.len() }).collect()
}

/// Keeps some attacked runs with their context or, in a layer with none, one stretch at random.
fn keep_attacked(example: &Example, layer: usize, rows: &mut Vec<RunRow>, random: &mut Random) {
    let is_attacked = |row| Class::FILAMENT.iter().any(|&class| run_label(example, class, layer, row) == 1);
    let mut centres: Vec<usize> = (0..rows.len()).filter(|&place| is_attacked(&rows[place])).collect();
    random.shuffle(&mut centres);
    centres.truncate(MAX_ATTACKED_RUNS_PER_LAYER);
    if centres.is_empty() {
        centres.push(random.count(0, rows.len()));
    }
    let mut places = 0_usize..;
    rows.retain(|_| {
        places.next().is_some_and(|place| centres.iter().any(|centre| centre.abs_diff(place) <= CONTEXT_RUNS))
    });
}

fn run_label(example: &Example, class: Class, layer: usize, row: &RunRow) -> i8 {
    let shared_lines = |spans: &[Span]| -> u64 {
        spans
            .iter()
            .map(|span| (span[1].min(row.lines[1]) + 1).saturating_sub(span[0].max(row.lines[0])))
            .sum()
    };
    let attacked_lines = example.label(class, layer).map_or(0, |label| shared_lines(&label.spans));
    let is_printing = row.flow > 0.0;
    if class != Class::FilamentSpeed {
        return i8::from(!is_printing && attacked_lines > 0);
    }
    let is_mainly_attacked = 3 * attacked_lines > row.lines[1] - row.lines[0] + 1;
    let makes_up = example.labels_in(layer).iter().any(|label| shared_lines(&label.compensated) > 0);
    // When most layers are scaled whole, the file agrees with itself, and the label could only be memorised.
    let is_whole_print =
        example.label(class, layer).is_some_and(|label| label.pattern == Pattern::WholeLayers)
            && example.truth.labels.len() > MAX_WHOLE_LAYERS;
    match is_printing {
        true if is_mainly_attacked && !is_whole_print && row.length_mm >= MIN_THINNED_MM => 1,
        true if attacked_lines > 0 || makes_up => -1,
        _ => 0,
    }
}

/// A span starts and ends in an affected state. Other states can lie between, affected or not.
fn state_label(example: &Example, class: Class, index: &Index, row: &StateRow) -> i8 {
    let Some(label) = example.label(class, row.layer) else {
        return example.is_sabotaged(class, row.layer).map_or(-1, i8::from);
    };
    let (first, last) = index.layers[row.layer].states[row.state].lines.clone().into_inner();
    let labels = label.spans.iter().map(|&[start, end]| match class {
        Class::ZProfile => 1,
        _ if start <= first && last <= end && (start == first || end == last) => 1,
        _ => -i8::from(first <= end && start <= last),
    });
    labels.max_by_key(|label| (label.abs(), *label)).unwrap_or(0)
}

fn with_labels(
    features: &RecordBatch,
    example: &Example,
    file: u32,
    labels: &[(Class, Vec<i8>)],
) -> Result<RecordBatch> {
    let (schema, rows) = (features.schema(), features.num_rows());
    let flags = |value: bool| Arc::new(BooleanArray::from(vec![value; rows])) as ArrayRef;
    let mut columns: Vec<(String, ArrayRef)> = vec![
        ("file".to_owned(), Arc::new(UInt32Array::from_value(file, rows))),
        ("is_real".to_owned(), flags(example.provenance.origin == Origin::Real)),
        ("is_untouched".to_owned(), flags(example.is_untouched)),
    ];
    for (class, values) in labels {
        columns.push((format!("label_{}", class.as_str()), Arc::new(Int8Array::from(values.clone()))));
    }
    columns.extend(
        schema.fields().iter().map(|field| field.name().clone()).zip(features.columns().iter().cloned()),
    );
    let batch = RecordBatch::try_from_iter(columns)?;
    let with_version = Schema::new_with_metadata(batch.schema().fields().clone(), schema.metadata().clone());
    Ok(batch.with_schema(Arc::new(with_version))?)
}

/// A Parquet file that takes its schema from its first batch.
struct Sink {
    path: PathBuf,
    writer: Option<ArrowWriter<File>>,
}

impl Sink {
    fn to(path: PathBuf) -> Self {
        Self { path, writer: None }
    }

    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            empty => {
                let plain = WriterProperties::builder()
                    .set_dictionary_enabled(false)
                    .set_statistics_enabled(EnabledStatistics::None);
                empty.insert(ArrowWriter::try_new(
                    File::create(&self.path)?,
                    batch.schema(),
                    Some(plain.build()),
                )?)
            }
        };
        Ok(writer.write(batch)?)
    }

    fn close(self) -> Result<i64> {
        let writer = self
            .writer
            .with_context(|| format!("no file belongs in {}; collect more", self.path.display()))?;
        Ok(writer.close()?.file_metadata().num_rows())
    }
}

//! `paper-tables`: a sample of whole layers as the paper's commands, for its baseline to learn from.
//!
//! Every row carries its layer's label in each class: 1 for sabotaged, 0 for clean, and -1 for neither.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::{ArrayRef, BooleanArray, Float32Array, Float64Array, Int8Array, RecordBatch, UInt32Array};
use arrow_schema::Schema;
use layerguard_detect::Class;
use layerguard_features::PaperCommand;
use layerguard_gcode::{Index, Snapshot};
use rayon::prelude::*;

use super::FILES_AT_ONCE;
use super::sink::Sink;
use crate::examples::{Example, examples};
use crate::paths::stem;
use crate::random::{Random, stable_hash};
use crate::split::Split;

/// From each file, so many clean layers and so many of each attack. A file's layers are much alike.
const LAYERS_OF_A_KIND: usize = 4;

#[derive(clap::Args)]
pub struct Options {
    /// The folder that `collect` and `plant` filled.
    dataset: PathBuf,
    /// The folder for `train.parquet` and `validation.parquet`.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many files of the training split to draw layers from.
    #[arg(long, value_name = "COUNT", default_value_t = 5000)]
    train_files: usize,
    /// The same for the validation split.
    #[arg(long, value_name = "COUNT", default_value_t = 600)]
    validation_files: usize,
    /// Leave out larger files.
    #[arg(long, value_name = "KB", default_value_t = 2000)]
    max_size: u64,
    /// Leave out longer layers, as the time of a training step grows with them.
    #[arg(long, value_name = "COUNT", default_value_t = 700)]
    max_lines: u64,
}

/// In the order of [`Class::SABOTAGE`].
type Labels = [i8; 7];

struct Drawn {
    layer: usize,
    labels: Labels,
    /// How many of the file's layers this one stands for.
    weight: f64,
}

pub fn run(options: &Options) -> Result<()> {
    fs::create_dir_all(&options.out).with_context(|| format!("cannot create {}", options.out.display()))?;
    for (split, count) in [(Split::Train, options.train_files), (Split::Validation, options.validation_files)]
    {
        let is_too_large = |example: &Example| {
            fs::metadata(&example.path).is_ok_and(|file| file.len() / 1000 > options.max_size)
        };
        let mut files = examples(&options.dataset, split)?;
        files.retain(|example| !example.is_calibration() && !is_too_large(example));
        files.sort_by_cached_key(|example| stable_hash(&stem(&example.path)));
        let numbered: Vec<_> = files.iter().take(count).zip(0..).collect();

        let name = format!("{}.parquet", split.as_str());
        let (mut sink, mut layers) = (Sink::to(options.out.join(&name)), 0);
        for files in numbered.chunks(FILES_AT_ONCE) {
            let batches: Vec<_> = (files.par_iter())
                .map(|&(example, number)| {
                    drawn_layers(example, number, options.max_lines)
                        .with_context(|| example.path.display().to_string())
                })
                .collect::<Result<_>>()?;
            for batch in batches.iter().flatten() {
                sink.write(batch)?;
                layers += 1;
            }
        }
        println!("{name}: {} commands in {layers} layers of {} files", sink.close()?, numbered.len());
    }
    Ok(())
}

/// A batch for each layer.
fn drawn_layers(example: &Example, number: u32, max_lines: u64) -> Result<Vec<RecordBatch>> {
    let snapshot = Snapshot::take(File::open(&example.path)?)?;
    let index = Index::build(&snapshot)?;
    let rows = draw(example, &index, max_lines).into_iter().map(|drawn| {
        let mut commands = Vec::new();
        for section in index.sections.iter().filter(|section| section.layer == drawn.layer) {
            commands.extend(PaperCommand::all_in(&snapshot, &index, section)?);
        }
        batch(example, number, &drawn, &commands)
    });
    rows.collect()
}

fn draw(example: &Example, index: &Index, max_lines: u64) -> Vec<Drawn> {
    let mut by_labels: BTreeMap<Labels, Vec<usize>> = BTreeMap::new();
    for (place, layer) in index.layers.iter().enumerate() {
        let labels = Class::SABOTAGE.map(|class| match example.label(class, place) {
            Some(label) if !label.is_in_range() => -1,
            _ => example.is_sabotaged(class, place).map_or(-1, i8::from),
        });
        let is_telling = labels.contains(&1) || !labels.contains(&-1);
        if is_telling && layer.lines.end() - layer.lines.start() < max_lines {
            by_labels.entry(labels).or_default().push(place);
        }
    }
    let mut random = Random::new(0, &stem(&example.path));
    let mut drawn = Vec::new();
    for (labels, mut layers) in by_labels {
        random.shuffle(&mut layers);
        let count = layers.len().min(LAYERS_OF_A_KIND);
        let weight = layers.len() as f64 / count as f64;
        drawn.extend(layers[..count].iter().map(|&layer| Drawn { layer, labels, weight }));
    }
    drawn
}

fn batch(example: &Example, number: u32, drawn: &Drawn, commands: &[PaperCommand]) -> Result<RecordBatch> {
    let rows = commands.len();
    let spans = example.labels_in(drawn.layer).iter().flat_map(|label| &label.spans);
    let is_attacked = |line| spans.clone().any(|span| (span[0]..=span[1]).contains(&line));
    let flags = |flag: &dyn Fn(&PaperCommand) -> bool| -> ArrayRef {
        Arc::new(BooleanArray::from(commands.iter().map(flag).collect::<Vec<_>>()))
    };
    let mut columns: Vec<(String, ArrayRef)> = vec![
        ("file".to_owned(), Arc::new(UInt32Array::from_value(number, rows))),
        ("layer".to_owned(), Arc::new(UInt32Array::from_value(drawn.layer as u32, rows))),
        ("weight".to_owned(), Arc::new(Float64Array::from_value(drawn.weight, rows))),
        ("is_g_code".to_owned(), flags(&|command| command.is_g_code)),
        ("is_attacked".to_owned(), flags(&|command| is_attacked(command.line))),
    ];
    for (class, label) in Class::SABOTAGE.into_iter().zip(drawn.labels) {
        columns.push((format!("label_{}", class.as_str()), Arc::new(Int8Array::from_value(label, rows))));
    }
    for (feature, &name) in PaperCommand::feature_names().iter().enumerate() {
        let values = commands.iter().map(|command| command.features[feature]);
        columns.push((name.to_owned(), Arc::new(Float32Array::from_iter_values(values))));
    }
    let batch = RecordBatch::try_from_iter(columns)?;
    let version = [("layerguard.feature_version".to_owned(), PaperCommand::VERSION.to_string())];
    let schema = Schema::new_with_metadata(batch.schema().fields().clone(), version.into());
    Ok(batch.with_schema(Arc::new(schema))?)
}

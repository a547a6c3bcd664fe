//! `tables`: writes the scan's own features, with labels, for the training code to read.
//!
//! A label is 1 for sabotaged, 0 for clean, and -1 for a row that must not count either way.

pub mod paper;
mod run_labels;
mod runs;
mod sink;
mod states;
mod suspects;

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use layerguard_features::{Norms, RunExtractor};
use layerguard_gcode::{Index, Snapshot};
use layerguard_inference::{Device, Models, Pack};
use rayon::prelude::*;

use self::sink::Sink;
use crate::examples::{Example, examples};
use crate::manifest::Origin;
use crate::paths::stem;
use crate::random::Random;
use crate::split::Split;

const FILES_AT_ONCE: usize = 64;

#[derive(clap::Args)]
pub struct Options {
    /// The folder that `collect` and `plant` filled.
    dataset: PathBuf,
    /// Where the tables go, in place of the data set's `tables` folder.
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The tables to write.
    #[arg(long, value_enum, value_delimiter = ',', default_value = "runs,states")]
    only: Vec<Kind>,
    /// The pack whose Bi-LSTM picks the suspects, in place of the built-in one.
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    /// Leave out this share of the sliced files' attacked variants, to save time.
    #[arg(long, value_name = "SHARE", default_value_t = 0.0)]
    thin: f64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Runs,
    Suspects,
    States,
}

impl Kind {
    fn file_name(self) -> &'static str {
        match self {
            Self::Runs => "runs.parquet",
            Self::Suspects => "suspects.parquet",
            Self::States => "states.parquet",
        }
    }
}

/// One file of the data set, indexed.
struct Subject<'a> {
    example: &'a Example,
    /// Its place in `files.txt`.
    number: u32,
    snapshot: Snapshot,
    index: Index,
    norms: Norms,
}

/// The sliced test designs are left out, so that training cannot read them. Real files carry their fold.
pub fn run(options: &Options) -> Result<()> {
    let folder = options.out.clone().unwrap_or_else(|| options.dataset.join("tables"));
    fs::create_dir_all(&folder)?;
    let mut all = Vec::new();
    for split in [Split::Train, Split::Validation, Split::Test] {
        all.extend(examples(&options.dataset, split)?);
    }
    all.retain(|example| {
        example.provenance.origin == Origin::Real || example.provenance.split != Split::Test
    });
    let names: Vec<String> = all.iter().map(|example| stem(&example.path) + "\n").collect();
    fs::write(folder.join("files.txt"), names.concat())?;

    let kinds = &options.only;
    let pack = Pack::open_or_builtin(options.model.as_deref())?;
    let models = Models::new(Arc::new(pack), Device::Cpu);
    let mut sinks: Vec<Sink> = kinds.iter().map(|kind| Sink::to(folder.join(kind.file_name()))).collect();
    let is_kept = |example: &Example| {
        example.is_untouched
            || example.provenance.origin == Origin::Real
            || !Random::new(1, &stem(&example.path)).chance(options.thin)
    };
    let numbered: Vec<_> = all.iter().zip(0..).filter(|(example, _)| is_kept(example)).collect();
    for files in numbered.chunks(FILES_AT_ONCE) {
        let batches: Vec<_> = (files.par_iter())
            .map_init(RunExtractor::default, |extractor, &(example, number)| {
                labelled_rows(extractor, example, number, kinds, &models)
                    .with_context(|| example.path.display().to_string())
            })
            .collect::<Result<_>>()?;
        for of_file in &batches {
            sinks.iter_mut().zip(of_file).try_for_each(|(sink, batch)| sink.write(batch))?;
        }
    }
    for (kind, sink) in kinds.iter().zip(sinks) {
        println!("{}: {} rows of {} files", kind.file_name(), sink.close()?, numbered.len());
    }
    Ok(())
}

fn labelled_rows(
    extractor: &mut RunExtractor,
    example: &Example,
    number: u32,
    kinds: &[Kind],
    models: &Models,
) -> Result<Vec<RecordBatch>> {
    let snapshot = Snapshot::take(File::open(&example.path)?)?;
    let index = Index::build(&snapshot)?;
    let subject = Subject { example, number, norms: Norms::of(&index), snapshot, index };
    let rows = kinds.iter().map(|kind| {
        let random = &mut Random::new(0, &stem(&example.path));
        match kind {
            Kind::Runs => runs::labelled(&subject, extractor, random),
            Kind::Suspects => suspects::labelled(&subject, extractor, models, random),
            Kind::States => states::labelled(&subject, random),
        }
    });
    rows.collect()
}

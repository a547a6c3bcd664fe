//! `tables`: writes the scan's own features, with labels, for the training code to read.
//!
//! A label is 1 for sabotaged, 0 for clean, and -1 for a row that must not count either way.

mod runs;
mod sink;
mod states;

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use layerguard_features::{Norms, RunExtractor};
use layerguard_gcode::{Index, Snapshot};
use rayon::prelude::*;

use self::sink::Sink;
use crate::collect::stem;
use crate::examples::{Example, examples};
use crate::manifest::Origin;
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
    /// Write one table alone.
    #[arg(long, value_enum)]
    only: Option<Kind>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Runs,
    States,
}

impl Kind {
    fn file_name(self) -> &'static str {
        match self {
            Self::Runs => "runs.parquet",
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

    let kinds = options.only.map_or(vec![Kind::Runs, Kind::States], |kind| vec![kind]);
    let mut sinks: Vec<Sink> = kinds.iter().map(|kind| Sink::to(folder.join(kind.file_name()))).collect();
    let numbered: Vec<_> = all.iter().zip(0..).collect();
    for files in numbered.chunks(FILES_AT_ONCE) {
        let batches: Vec<_> = (files.par_iter())
            .map_init(RunExtractor::default, |extractor, &(example, number)| {
                labelled_rows(extractor, example, number, &kinds)
                    .with_context(|| example.path.display().to_string())
            })
            .collect::<Result<_>>()?;
        for of_file in &batches {
            sinks.iter_mut().zip(of_file).try_for_each(|(sink, batch)| sink.write(batch))?;
        }
    }
    for (kind, sink) in kinds.iter().zip(sinks) {
        println!("{}: {} rows of {} files", kind.file_name(), sink.close()?, all.len());
    }
    Ok(())
}

fn labelled_rows(
    extractor: &mut RunExtractor,
    example: &Example,
    number: u32,
    kinds: &[Kind],
) -> Result<Vec<RecordBatch>> {
    let snapshot = Snapshot::take(File::open(&example.path)?)?;
    let index = Index::build(&snapshot)?;
    let subject = Subject { example, number, norms: Norms::of(&index), snapshot, index };
    let rows = kinds.iter().map(|kind| {
        let random = &mut Random::new(0, &stem(&example.path));
        match kind {
            Kind::Runs => runs::labelled(&subject, extractor, random),
            Kind::States => states::labelled(&subject, random),
        }
    });
    rows.collect()
}

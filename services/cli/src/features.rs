//! `layerguard features`

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use layerguard_features::Table;
use layerguard_gcode::{Error, Index, unpack_one};
use layerguard_lake::write_parquet;

use crate::destination::destination;
use crate::{input, terminal};

/// Write a file's feature table as Parquet
#[derive(clap::Args)]
pub struct Args {
    /// A print file in any format, or - for standard input
    file: PathBuf,
    /// The Parquet file to write
    #[arg(short, long, value_name = "OUT.parquet")]
    output: PathBuf,
    /// The table to write
    #[arg(long, value_enum, default_value_t = TableName::Commands)]
    table: TableName,
    /// The plate to read, in a 3MF that has several
    #[arg(long, value_name = "N")]
    plate: Option<u32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum TableName {
    /// A row for each command, with the paper's features
    Commands,
    /// A row for each run of like moves: what the Bi-LSTM reads
    Runs,
    /// A row for each machine state: what the forest reads
    States,
}

pub fn run(args: Args) -> Result<()> {
    let table = match args.table {
        TableName::Commands => Table::Commands,
        TableName::Runs => Table::Runs,
        TableName::States => Table::States,
    };
    let in_file = |cause: Error| {
        let hint = if matches!(cause, Error::WhichPlate(_)) { " with --plate" } else { "" };
        anyhow!("{}: {cause}{hint}", args.file.display())
    };
    let file = input::open(&args.file).map_err(|cause| in_file(cause.into()))?;
    let output = destination(&args.output, &[file.metadata()?])?;
    let snapshot = unpack_one(file, args.plate).map_err(in_file)?;
    let index = Index::build(&snapshot).map_err(in_file)?;
    let batches = table.batches(&snapshot, &index).map(|batch| batch.map_err(in_file));
    let rows = write_parquet(&output, table.schema(), batches)?;
    terminal::note(&format!("wrote {} to {}", terminal::count(rows, "row"), args.output.display()));
    Ok(())
}

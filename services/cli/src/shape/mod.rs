//! `layerguard shape`

mod classify;
mod dataset;
mod pictures;
mod project;
mod watch;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use layerguard_shape::{PlateParts, read_parts};

use crate::input;

/// Recognise what a mesh or G-code file makes, and draw its projections
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Classify(classify::Args),
    Watch(watch::Args),
    Project(project::Args),
    Dataset(dataset::Args),
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.command {
        Command::Classify(args) => classify::run(args),
        Command::Watch(args) => watch::run(args),
        Command::Project(args) => project::run(args).map(|()| ExitCode::SUCCESS),
        Command::Dataset(args) => dataset::run(args),
    }
}

pub fn read_plates(path: &Path) -> Result<Vec<PlateParts>, layerguard_shape::Error> {
    read_parts(input::open(path)?)
}

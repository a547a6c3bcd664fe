//! `layerguard emissions`

mod audit;
mod calibrate;
mod options;
mod simulate;
mod verify;

use std::process::ExitCode;

use anyhow::Result;
use layerguard_emissions::{Accuracy, Source};

/// Measure what a printer leaks through sound and magnetism, or confirm from that what it printed
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Calibrate(calibrate::Args),
    Audit(audit::Args),
    Verify(verify::Args),
    Simulate(simulate::Args),
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.command {
        Command::Calibrate(args) => calibrate::run(args)?,
        Command::Audit(args) => audit::run(args)?,
        Command::Verify(args) => return verify::run(args),
        Command::Simulate(args) => simulate::run(args)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn accuracy_lines(accuracies: &[Accuracy], source: Source) -> Vec<String> {
    let line = |accuracy: &Accuracy| {
        let figure =
            accuracy.accuracy_percent.map_or("too few kinds of move to tell".to_owned(), |percent| {
                format!("{percent:5.1}%  on {} frames", accuracy.frames)
            });
        format!("    {:<24}{figure}", accuracy.model.name())
    };
    let heading = format!("  Accuracy of each SVM ({}; 50% is chance)", source.name());
    [heading].into_iter().chain(accuracies.iter().map(line)).collect()
}

/// "1:02:03".
fn clock(seconds: f64) -> String {
    let seconds = seconds.round() as u64;
    format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

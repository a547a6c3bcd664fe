//! The `layerguard` command.

mod features;
mod input;
mod scan;
mod sql;
mod terminal;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use layerguard_inference::Pack;

/// The exit status when a file could not be scanned or the call is wrong. `clap` uses the same.
const EXIT_ERROR: u8 = 2;

/// Screens G-code for sabotage before it reaches a printer
#[derive(Parser)]
#[command(name = "layerguard", arg_required_else_help = true, args_conflicts_with_subcommands = true)]
struct Cli {
    /// Print the versions of the program and its built-in model pack
    // Not clap's own flag, which would need the pack opened on every run.
    #[arg(short = 'V', long)]
    version: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    Scan(scan::Args),
    Sql(sql::Args),
    Features(features::Args),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Some(Command::Scan(args)) => scan::run(args),
        Some(Command::Sql(args)) => sql::run(args).map(|()| ExitCode::SUCCESS),
        Some(Command::Features(args)) => features::run(args).map(|()| ExitCode::SUCCESS),
        None => print_version().map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        // A reader that left, such as `head`, needs no message. The work is still unfinished.
        if !error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
            terminal::note(&format!("error: {error:#}"));
        }
        ExitCode::from(EXIT_ERROR)
    })
}

fn print_version() -> Result<()> {
    let pack = Pack::builtin()?;
    Ok(writeln!(io::stdout(), "layerguard {} (model pack {})", env!("CARGO_PKG_VERSION"), pack.version())?)
}

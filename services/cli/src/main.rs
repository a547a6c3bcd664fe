//! The `layerguard` command.

mod admin;
mod ballista;
mod baseline;
mod check_device;
mod clearance;
mod client;
mod completions;
mod content;
mod daemon;
mod destination;
mod diff;
mod emissions;
mod explain;
mod features;
mod filter;
mod harden;
mod input;
mod job;
mod listing;
mod printers;
mod progress;
mod recognise;
mod remote;
mod report;
mod review;
mod scan;
mod serve;
mod shape;
mod sql;
mod submit;
mod targets;
mod terminal;
mod verdicts;
mod watchlist;
mod worker;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use layerguard_inference::Pack;

/// It serves ONNX Runtime too, and uses huge pages. Loading the models is mostly allocation and page faults.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
    Report(report::Args),
    Diff(diff::Args),
    Emissions(emissions::Args),
    Harden(harden::Args),
    Baseline(baseline::Args),
    Shape(shape::Args),
    Watchlist(watchlist::Args),
    Explain(explain::Args),
    Printers(printers::Args),
    Sql(sql::Args),
    Features(features::Args),
    Serve(serve::Args),
    Worker(worker::Args),
    Submit(submit::Args),
    Clearance(clearance::Args),
    Job(job::Args),
    Review(review::Args),
    Admin(admin::Args),
    Ballista(ballista::Args),
    CheckDevice(check_device::Args),
    Completions(completions::Args),
    /// What `serve` runs to draw a job for its console
    #[command(name = layerguard_console::VIEW_SUBCOMMAND, hide = true)]
    DrawView,
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Some(Command::Scan(args)) => scan::run(args),
        Some(Command::Report(args)) => report::run(args),
        Some(Command::Diff(args)) => diff::run(args),
        Some(Command::Emissions(args)) => emissions::run(args),
        Some(Command::Harden(args)) => harden::run(args),
        Some(Command::Baseline(args)) => baseline::run(args),
        Some(Command::Shape(args)) => shape::run(args),
        Some(Command::Watchlist(args)) => watchlist::run(args),
        Some(Command::Explain(args)) => explain::run(args).map(|()| ExitCode::SUCCESS),
        Some(Command::Printers(args)) => printers::run(args).map(|()| ExitCode::SUCCESS),
        Some(Command::Sql(args)) => block_on(sql::run(args)).map(|()| ExitCode::SUCCESS),
        Some(Command::Features(args)) => features::run(args).map(|()| ExitCode::SUCCESS),
        Some(Command::Serve(args)) => block_on(serve::run(args)).map(|()| ExitCode::SUCCESS),
        Some(Command::Worker(args)) => block_on(worker::run(args)).map(|()| ExitCode::SUCCESS),
        Some(Command::Submit(args)) => block_on(submit::run(args)),
        Some(Command::Clearance(args)) => block_on(clearance::run(args)),
        Some(Command::Job(args)) => block_on(job::run(args)),
        Some(Command::Review(args)) => block_on(review::run(args)).map(|()| ExitCode::SUCCESS),
        Some(Command::Admin(args)) => block_on(admin::run(args)),
        Some(Command::CheckDevice(args)) => check_device::run(args),
        Some(Command::Completions(args)) => completions::run(args).map(|()| ExitCode::SUCCESS),
        Some(Command::Ballista(args)) => block_on(ballista::run(args)).map(|()| ExitCode::SUCCESS),
        Some(Command::DrawView) => {
            layerguard_console::draw_view().map(|()| ExitCode::SUCCESS).map_err(Into::into)
        }
        None => print_version().map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        // A reader that left, such as `head`, needs no message. The work is still unfinished.
        if error.downcast_ref::<io::Error>().is_none_or(|cause| cause.kind() != io::ErrorKind::BrokenPipe) {
            terminal::note(&format!("error: {error:#}"));
        }
        ExitCode::from(EXIT_ERROR)
    })
}

/// Only the commands that use the network start a runtime, so `scan` does not pay for one.
fn block_on<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(Box::pin(command));
    // Dropping it would wait for a thread that may be blocked on standard input.
    runtime.shutdown_background();
    outcome
}

fn print_version() -> Result<()> {
    let pack = Pack::builtin()?;
    Ok(writeln!(io::stdout(), "layerguard {} (model pack {})", env!("CARGO_PKG_VERSION"), pack.version())?)
}

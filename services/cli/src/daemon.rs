//! What the commands that run until they are stopped have in common: logs and signals.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result};
use clap::ValueEnum;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

const DEFAULT_FILTER: &str = "warn,layerguard=info";

#[derive(clap::Args)]
#[command(next_help_heading = "Logs (on standard error)")]
pub struct Logs {
    #[arg(long, value_enum, value_name = "FORMAT", env = "LAYERGUARD_LOG_FORMAT", default_value_t = LogFormat::Text)]
    log_format: LogFormat,
    /// A level, or a level for each module
    #[arg(long, value_name = "FILTER", env = "LAYERGUARD_LOG", default_value = DEFAULT_FILTER)]
    log: String,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    /// For people
    Text,
    /// An object on each line, with the job's id under `spans`
    Json,
}

impl Logs {
    pub fn start(&self) -> Result<()> {
        let filter = EnvFilter::try_new(&self.log).context("--log is not a valid filter")?;
        let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
        // Reporting a log that cannot be written, as on a full disk, would panic.
        let logs = logs.log_internal_errors(false);
        match self.log_format {
            LogFormat::Text => logs.with_target(false).with_ansi(io::stderr().is_terminal()).init(),
            LogFormat::Json => logs.json().flatten_event(true).with_current_span(false).init(),
        }
        Ok(())
    }
}

/// Cancelled by the first SIGTERM or SIGINT. A second one ends the process at once.
pub fn shutdown_signal() -> Result<CancellationToken> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let shutdown = CancellationToken::new();
    let signalled = shutdown.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            if signalled.is_cancelled() {
                std::process::exit(crate::EXIT_ERROR.into());
            }
            tracing::info!("draining; a second signal stops at once");
            signalled.cancel();
        }
    });
    Ok(shutdown)
}

//! `layerguard serve`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use layerguard_console::Console;
use layerguard_coordinator::{Config, Coordinator};
use layerguard_protocol::connect;
use tokio_util::sync::CancellationToken;

use crate::daemon::{self, Logs};
use crate::remote;
use crate::worker::Resources;

/// Run the service: a coordinator, with a worker, the web console and the print gateway inside it
#[derive(clap::Args)]
#[command(
    after_help = "LAYERGUARD_TOKEN is the first admin token. Without it, the first start writes one to \
                        DIR/admin-token."
)]
pub struct Args {
    /// The folder for the ledger, uploads and results, unless the configuration puts them elsewhere
    #[arg(long, value_name = "DIR", required_unless_present = "config")]
    data: Option<PathBuf>,
    /// The address for the console, the gateway, gRPC and Flight SQL [default: 127.0.0.1:7420]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// Leave all scanning to `layerguard worker` processes
    #[arg(long)]
    no_worker: bool,
    /// Settings in TOML: PostgreSQL, S3, TLS, limits, retention and metrics
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    resources: Resources,
    #[command(flatten)]
    logs: Logs,
}

pub async fn run(args: Args) -> Result<()> {
    args.logs.start()?;
    let mut config = args.config.as_deref().map_or_else(|| Ok(Config::default()), Config::load)?;
    config.data = args.data.or(config.data);
    config.listen = args.listen.unwrap_or(config.listen);
    let worker = (!args.no_worker).then(|| args.resources.worker()).transpose()?;

    let upload_bytes = config.limits.upload_bytes;
    let mut coordinator = Coordinator::start(config, remote::token()).await?;
    coordinator.mount(Console::new(coordinator.channel(), std::env::current_exe()?, upload_bytes).router());
    let shutdown = daemon::shutdown_signal()?;
    announce(&coordinator)?;
    let Some(worker) = worker else { return Ok(coordinator.serve(shutdown).await?) };

    // The worker stops first, so that it can deliver its last tasks. If either fails, the other stops too.
    let connection = connect(&coordinator.admit_local_worker().await?)?;
    let worker_stopped = CancellationToken::new();
    let working = async {
        let _when_done = worker_stopped.drop_guard_ref();
        worker.run(connection, shutdown.clone()).await
    };
    let serving = async {
        let _when_done = shutdown.drop_guard_ref();
        coordinator.serve(worker_stopped.clone()).await
    };
    let (worked, served) = tokio::join!(working, serving);
    served?;
    Ok(worked?)
}

/// Scripts read these lines to learn a port that the system chose.
fn announce(coordinator: &Coordinator) -> io::Result<()> {
    writeln!(io::stdout(), "listening on {}", coordinator.url())?;
    if let Some(address) = coordinator.metrics_address() {
        writeln!(io::stdout(), "metrics on http://{address}/metrics")?;
    }
    for (printer, url) in coordinator.gateway_urls() {
        writeln!(io::stdout(), "gateway for {printer} on {url}")?;
    }
    Ok(())
}

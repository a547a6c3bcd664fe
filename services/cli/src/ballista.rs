//! `layerguard ballista`

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Result;

use crate::daemon::Logs;

/// Run a process of a Ballista cluster, which shares SQL queries among machines
#[derive(clap::Args)]
#[command(after_help = "Ballista has neither authentication nor TLS. Keep it on a private network.")]
#[cfg_attr(not(feature = "ballista"), allow(dead_code))]
pub struct Args {
    #[command(subcommand)]
    role: Role,
}

#[derive(clap::Subcommand)]
#[cfg_attr(not(feature = "ballista"), allow(dead_code))]
enum Role {
    /// Split queries into tasks. Prints its address
    Scheduler {
        #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:50050")]
        listen: SocketAddr,
        #[command(flatten)]
        logs: Logs,
    },
    /// Run the scheduler's tasks
    Executor {
        #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:50050")]
        scheduler: String,
        /// The coordinators' store
        #[arg(long, value_name = "DIR|s3://...")]
        store: PathBuf,
        /// Where coordinators and other executors fetch results
        #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:50051")]
        listen: SocketAddr,
        /// The name by which they reach this machine [default: its address as the scheduler sees it]
        #[arg(long, value_name = "HOST")]
        external_host: Option<String>,
        /// Tasks to run at once [default: one for each core]
        #[arg(long, value_name = "N")]
        threads: Option<std::num::NonZeroUsize>,
        #[command(flatten)]
        logs: Logs,
    },
}

#[cfg(not(feature = "ballista"))]
pub async fn run(_: Args) -> Result<()> {
    anyhow::bail!("this build has no Ballista; build with `--features ballista`")
}

#[cfg(feature = "ballista")]
pub async fn run(args: Args) -> Result<()> {
    use std::io::Write;

    use anyhow::{Context, ensure};
    use layerguard_analytics::ballista::{Executor, run_executor, run_scheduler};
    use layerguard_lake::{Store, StoreConfig};

    match args.role {
        Role::Scheduler { listen, logs } => {
            logs.start()?;
            let shutdown = crate::daemon::shutdown_signal()?;
            let listener = tokio::net::TcpListener::bind(listen).await;
            let listener = listener.with_context(|| format!("cannot listen on {listen}"))?;
            writeln!(std::io::stdout(), "{}", listener.local_addr()?)?;
            Ok(shutdown.run_until_cancelled(run_scheduler(listener)).await.unwrap_or(Ok(()))?)
        }
        Role::Executor { scheduler, store, listen, external_host, threads, logs } => {
            logs.start()?;
            ensure!(listen.port() != 0, "an executor needs a port other than 0");
            let executor = Executor {
                scheduler_url: scheduler,
                address: listen,
                external_host,
                store: Store::open(&StoreConfig::at(store)).await?,
                threads: threads.map_or(0, usize::from),
            };
            Ok(run_executor(executor).await?)
        }
    }
}

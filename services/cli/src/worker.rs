//! `layerguard worker`

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::Result;
use layerguard_inference::DeviceChoice;
use layerguard_worker::{Options, Worker};

use crate::daemon::{self, Logs};
use crate::remote::Remote;

/// Pull tasks from a coordinator and scan them
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    resources: Resources,
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    logs: Logs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Worker")]
pub struct Resources {
    /// Where the models run: auto, cpu or cuda. With cuda, a missing GPU is an error
    #[arg(long, value_name = "DEVICE", default_value = "auto")]
    device: DeviceChoice,
    /// Cores to scan with [default: all]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Tasks to hold at once, which bounds memory [default: twice the threads, and five times on CUDA]
    #[arg(long, value_name = "N")]
    slots: Option<NonZeroUsize>,
    /// How long tasks get to finish after SIGTERM, before they are handed back
    #[arg(long, value_name = "DURATION", default_value = "20s", value_parser = humantime::parse_duration)]
    drain_timeout: Duration,
}

impl Resources {
    pub fn worker(&self) -> Result<Worker> {
        let Self { device, threads, slots, drain_timeout } = *self;
        Ok(Worker::new(Options { device: device.resolve()?, cores: threads, slots, drain_timeout })?)
    }
}

pub async fn run(args: Args) -> Result<()> {
    args.logs.start()?;
    let worker = args.resources.worker()?;
    Ok(worker.run(args.remote.connect()?, daemon::shutdown_signal()?).await?)
}

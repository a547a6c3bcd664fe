//! Pulls tasks from a coordinator and scans them.
//!
//! A [`Worker`] holds more tasks than it has cores, so that some are in transfer while others are scanned.
//! Scanning has a thread pool of its own, so heartbeats never wait for it.
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! use layerguard_inference::Device;
//! use layerguard_protocol::{ConnectOptions, connect};
//! use layerguard_worker::{Options, Worker};
//!
//! let drain_timeout = std::time::Duration::from_secs(20);
//! let worker = Worker::new(Options { device: Device::Cpu, cores: None, slots: None, drain_timeout })?;
//! let coordinator = connect(&ConnectOptions::new("http://127.0.0.1:7420", "TOKEN"))?;
//! worker.run(coordinator, tokio_util::sync::CancellationToken::new()).await?;
//! # Ok(())
//! # }
//! ```

mod compute;
mod error;
mod input;
mod lease;
mod outputs;
mod scanners;
mod steps;
mod worker;

pub use error::WorkerError;
pub use worker::{Options, Worker};

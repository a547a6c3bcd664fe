//! Accepts jobs, hands their tasks to workers and publishes the verdicts.
//!
//! A [`Coordinator`] is started from a [`Config`]. It keeps no state of its own: everything is in the ledger
//! (SQLite or PostgreSQL) and the store (a folder or S3), so it can be killed at any time, and several can
//! run at once. It never parses an upload.
//!
//! ```no_run
//! # async fn example(shutdown: tokio_util::sync::CancellationToken) -> Result<(), Box<dyn std::error::Error>> {
//! use layerguard_coordinator::{Config, Coordinator};
//!
//! let coordinator = Coordinator::start(Config::parse("version = 1\ndata = 'data'")?, None).await?;
//! println!("listening on {}", coordinator.url());
//! coordinator.serve(shutdown).await?;
//! # Ok(())
//! # }
//! ```

mod auth;
mod clock;
pub mod config;
mod error;
mod ledger;
mod listener;
mod metrics;
mod monitoring;
mod novelty;
mod private_file;
mod publish;
mod rpc;
mod server;
mod service;
mod start;
mod upkeep;
mod watchers;

pub use config::{Config, ConfigError};
pub use error::Error;
pub use server::Coordinator;
pub use start::StartError;

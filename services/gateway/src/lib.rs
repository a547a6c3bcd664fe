//! Takes uploads from slicers, and forwards the cleared ones to print hosts.
//!
//! A [`Gateway`] offers OctoPrint's upload API for each printer in its [`Config`]. It is a client of the gRPC
//! API and keeps no state: the sender's own token submits the file, and the ledger decides whether it may be
//! delivered and started. So any number can run, and any can be killed.

mod api;
mod config;
mod courier;
mod form;
mod host;
mod name;
mod queued;
mod refusal;
mod spool;
mod upload;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use layerguard_protocol::Connection;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;

pub use self::config::{Config, ConfigError};
use self::host::Host;

/// What the gateway needs of the service that it is part of.
pub struct Backend {
    /// Reaches the gRPC API, for calls with a sender's token.
    pub channel: Channel,
    /// The same, with a token of the role `gateway`.
    pub own: Connection,
    /// Holds files on their way through, with no name.
    pub spool_folder: PathBuf,
    pub upload_bytes: u64,
    pub upload_stall: Duration,
    pub concurrent_uploads: u32,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Gateway(Arc<Shared>);

struct Shared {
    hosts: BTreeMap<String, Arc<Host>>,
    config: Config,
    backend: Backend,
    upload_slots: Arc<Semaphore>,
}

impl Gateway {
    /// Reads every key and certificate once, so that a mistake shows now. It calls no host.
    pub fn new(config: Config, backend: Backend) -> Result<Self, ConfigError> {
        let hosts = config.hosts()?;
        let upload_slots = Arc::new(Semaphore::new(backend.concurrent_uploads as usize));
        Ok(Self(Arc::new(Shared { hosts, config, backend, upload_slots })))
    }

    /// Each printer's name, and the path that a slicer is given for it.
    pub fn paths(&self) -> impl Iterator<Item = (&str, String)> {
        self.0.hosts.keys().map(|printer| (printer.as_str(), api::path_of(printer)))
    }

    /// Everything under `/printers/`.
    pub fn router(&self) -> Router {
        api::router(self.0.clone())
    }

    /// Delivers held files as they are cleared, until `shutdown`. It starts none of them.
    pub async fn deliver_queued(self, shutdown: CancellationToken) {
        if !self.0.hosts.is_empty() {
            queued::deliver(self.0, shutdown).await;
        }
    }
}

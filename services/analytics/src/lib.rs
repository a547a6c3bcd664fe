//! Serves the lake over Flight SQL.
//!
//! A coordinator implements [`Catalog`] and adds [`service`] to its gRPC server. [`query`] is the client.

#[cfg(feature = "ballista")]
pub mod ballista;
mod client;
mod config;
mod flight;
mod metadata;
mod pool;
mod runner;
mod statement;
mod status;
mod text;

use std::sync::Arc;

use arrow_flight::flight_service_server::FlightServiceServer;
use layerguard_lake::{DataFile, Store};
use tonic::Status;
use tonic::metadata::MetadataMap;

pub use crate::client::{RemoteRows, query};
pub use crate::config::{ConfigError, SqlConfig};
pub use crate::flight::FlightSql;
pub use crate::text::{csv, map_text};

/// What the service asks of its host, afresh for every call.
#[tonic::async_trait]
pub trait Catalog: Send + Sync + 'static {
    /// Refuses a caller who may not read. Returns the printers that the caller is confined to, or `None`
    /// for one who sees every job.
    async fn authenticate(&self, metadata: &MetadataMap) -> Result<Option<Vec<String>>, Status>;

    /// The published files of all three tables as of one instant. A file must stay in the store for
    /// [`SqlConfig::time_limit`] after it was last listed.
    async fn files(&self) -> Result<Vec<DataFile>, Status>;
}

/// The service keeps nothing between calls, so any coordinator can redeem another's ticket.
pub fn service(
    catalog: Arc<dyn Catalog>,
    store: Store,
    config: SqlConfig,
) -> Result<FlightServiceServer<FlightSql>, ConfigError> {
    config.validate()?;
    Ok(FlightServiceServer::new(FlightSql::new(catalog, store, config)))
}

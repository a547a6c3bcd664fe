use std::error::Error;
use std::io;
use std::path::PathBuf;

use datafusion::error::DataFusionError;
use parquet::errors::ParquetError;

use crate::FORMAT_VERSION;
use crate::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum LakeError {
    #[error("there is no lake at {0}; `layerguard scan --lake` creates one")]
    Missing(String),
    #[error(
        "{0} holds other files and is not a lake; a new lake needs a new or empty folder, \
         and a service's data is queried with --server"
    )]
    NotALake(String),
    #[error("{0} belongs to a service, whose ledger says which files count; use `sql --server` or `submit`")]
    Served(String),
    #[error("{0} is a lake of `scan --lake`; the service needs a folder or prefix of its own")]
    NotServed(String),
    #[error(
        "the lake at {lake} has format {found} and this program knows {FORMAT_VERSION}; upgrade Layerguard"
    )]
    NewerFormat { lake: String, found: u32 },
    #[error(
        "the lake at {lake} has format {found}, from before the first release, and this program reads \
         {FORMAT_VERSION}; scan into a new folder or prefix"
    )]
    OlderFormat { lake: String, found: u32 },
    #[error("the lake is damaged: {file}: {cause}")]
    Damaged { file: String, cause: String },
    #[error("a write to the lake took so long that its files may have been swept away")]
    Stalled,
    #[error("{path}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot encode Parquet: {0}")]
    Encoding(ParquetError),
    #[error("the lake is read-only: only SELECT, EXPLAIN, SHOW and DESCRIBE are allowed")]
    ReadOnly,
    #[error("EXPLAIN describes every printer's files, so it needs a token that is not confined")]
    Confined,
    #[error("{0}")]
    Query(Box<DataFusionError>),
}

impl From<ParquetError> for LakeError {
    fn from(cause: ParquetError) -> Self {
        Self::Encoding(cause)
    }
}

impl From<DataFusionError> for LakeError {
    /// Digs out a failure of the store, so that callers can tell an outage from a bad query.
    fn from(error: DataFusionError) -> Self {
        let mut causes = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
        match causes.find_map(|cause| cause.downcast_ref::<StoreError>()) {
            Some(cause) => Self::Store(cause.clone()),
            None => Self::Query(Box::new(error)),
        }
    }
}

impl From<tokio::task::JoinError> for LakeError {
    fn from(cause: tokio::task::JoinError) -> Self {
        DataFusionError::ExecutionJoin(Box::new(cause)).into()
    }
}

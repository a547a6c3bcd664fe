use std::io;
use std::path::{Path, PathBuf};

use datafusion::error::DataFusionError;

use crate::FORMAT_VERSION;

#[derive(Debug, thiserror::Error)]
pub enum LakeError {
    #[error("{0}: a lake in object storage is not supported; name a local folder")]
    Remote(PathBuf),
    #[error("there is no lake at {0}; `layerguard scan --lake` creates one")]
    Missing(PathBuf),
    #[error("{0} holds other files and is not a lake; a new lake needs a new or empty folder")]
    NotALake(PathBuf),
    #[error(
        "the lake at {path} has format {found} and this program knows {FORMAT_VERSION}; upgrade Layerguard"
    )]
    NewerFormat { path: PathBuf, found: u32 },
    #[error("the lake is damaged: {path}: {cause}")]
    Damaged { path: PathBuf, cause: String },
    #[error("{path}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
    #[error("the lake is read-only: only SELECT, EXPLAIN, SHOW and DESCRIBE are allowed")]
    ReadOnly,
    #[error("{0}")]
    Query(Box<DataFusionError>),
}

impl From<DataFusionError> for LakeError {
    fn from(cause: DataFusionError) -> Self {
        Self::Query(Box::new(cause))
    }
}

/// Names the file in an I/O or Parquet error.
pub(crate) trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T, LakeError>;
}

impl<T, E: Into<io::Error>> AtPath<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, LakeError> {
        self.map_err(|cause| LakeError::Io { path: path.to_owned(), cause: cause.into() })
    }
}

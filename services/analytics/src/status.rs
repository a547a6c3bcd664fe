//! Says why a query failed, in gRPC's terms.

use datafusion::error::DataFusionError;
use layerguard_lake::{LakeError, StoreError};
use layerguard_protocol::Cause;
use tonic::Status;

/// A status travels in a header, and clients drop a connection whose headers are too long.
const MESSAGE_BYTES: usize = 1500;

pub(crate) fn from_lake(error: impl Into<LakeError>) -> Status {
    match error.into() {
        error @ (LakeError::ReadOnly | LakeError::Confined) => Status::permission_denied(error.to_string()),
        LakeError::Query(error) => from_query(&error),
        // Only the log names the server's files.
        error => {
            tracing::error!(%error, "a query could not read the lake");
            match error {
                LakeError::Store(StoreError::Unavailable { .. }) => {
                    Cause::StoreUnavailable.status("the lake's storage does not answer")
                }
                LakeError::Store(StoreError::NotFound { .. } | StoreError::TooShort { .. }) => {
                    Cause::DataLost.status("the lake has lost a file")
                }
                _ => Cause::Internal.status("the lake cannot be read; the server's log says why"),
            }
        }
    }
}

fn from_query(error: &DataFusionError) -> Status {
    let text = error.to_string();
    let message = || &text[..text.floor_char_boundary(MESSAGE_BYTES)];
    match error.find_root() {
        DataFusionError::ResourcesExhausted(_) => {
            Status::resource_exhausted("the query needs more than the server's memory limit")
        }
        DataFusionError::Internal(_)
        | DataFusionError::ExecutionJoin(_)
        | DataFusionError::IoError(_)
        | DataFusionError::ParquetError(_) => Cause::Internal.status(message()),
        _ => Cause::InvalidRequest.status(message()),
    }
}

pub(crate) fn invalid(cause: impl std::fmt::Display) -> Status {
    Cause::InvalidRequest.status(cause)
}

pub(crate) fn internal(cause: impl std::fmt::Display) -> Status {
    Cause::Internal.status(cause)
}

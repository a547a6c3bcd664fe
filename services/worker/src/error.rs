use std::io;

use layerguard_detect::{ProfileError, ScanError};
use layerguard_inference::PackError;
use layerguard_lake::LakeError;
use tonic::Status;

use layerguard_protocol::retry::describe;

/// Why a worker cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error("cannot start the scanning threads")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("the coordinator refuses this worker: {}", describe(.0))]
    Refused(Status),
}

/// Why one try at a task gave no result. None of these quotes the upload.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TaskError {
    #[error("{}", describe(.0))]
    Call(Status),
    #[error("{0} does not match its hash")]
    Hash(&'static str),
    #[error("this release does not know the task's kind")]
    UnknownKind,
    #[error("the scanner crashed, which is a bug")]
    Panic,
    #[error("the worker is shutting down")]
    ShuttingDown,
    #[error(transparent)]
    Scan(ScanError),
    #[error(transparent)]
    Pack(#[from] PackError),
    #[error(transparent)]
    Profile(#[from] ProfileError),
    #[error(transparent)]
    Watchlist(#[from] layerguard_shape::watchlist::Error),
    #[error(transparent)]
    Tables(#[from] LakeError),
}

impl From<Status> for TaskError {
    fn from(status: Status) -> Self {
        Self::Call(status)
    }
}

impl From<ScanError> for TaskError {
    /// A download can break while the scanner reads from it.
    fn from(error: ScanError) -> Self {
        let ScanError::Read(layerguard_gcode::Error::Io(cause)) = &error else { return Self::Scan(error) };
        io::Error::get_ref(cause)
            .and_then(|cause| cause.downcast_ref().cloned())
            .map_or(Self::Scan(error), Self::Call)
    }
}

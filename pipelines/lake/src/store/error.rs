use std::io::{self, ErrorKind};
use std::path::Path;

/// Each variant names the object that it is about.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{object} does not exist")]
    NotFound { object: String },
    #[error("{object} is shorter than the range that was asked for")]
    TooShort { object: String },
    #[error("{object}: the storage is full: {cause}")]
    Full { object: String, cause: String },
    /// No answer in time, or a server error. The call may or may not have taken effect.
    #[error("{object}: the storage is unavailable: {cause}")]
    Unavailable { object: String, cause: String },
    /// Anything that waiting will not cure, such as a wrong key or a missing permission.
    #[error("{object}: {cause}")]
    Failed { object: String, cause: String },
}

impl StoreError {
    pub(super) fn failed(object: impl ToString, cause: impl ToString) -> Self {
        Self::Failed { object: object.to_string(), cause: cause.to_string() }
    }

    pub(crate) fn from_io(path: &Path, cause: io::Error) -> Self {
        let object = path.display().to_string();
        match cause.kind() {
            ErrorKind::NotFound => Self::NotFound { object },
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                Self::Full { object, cause: cause.to_string() }
            }
            ErrorKind::TimedOut | ErrorKind::StaleNetworkFileHandle => {
                Self::Unavailable { object, cause: cause.to_string() }
            }
            _ => Self::failed(object, cause),
        }
    }
}

/// Turns "not found" into `None`.
pub(super) fn optional<T>(result: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
    match result {
        Err(StoreError::NotFound { .. }) => Ok(None),
        result => result.map(Some),
    }
}

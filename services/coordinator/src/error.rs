//! What can go wrong in a call, and how the caller is told.

use layerguard_lake::{LakeError, StoreError};
use layerguard_protocol::{Cause, v1};
use tonic::Status;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing was changed.
    #[error("{1}")]
    Refused(Cause, String),
    /// A commit that ends this way may still have taken effect.
    #[error("the ledger: {0}")]
    Ledger(sqlx::Error),
    #[error("the ledger holds a record that this release cannot read: {0}")]
    Record(Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Lake(LakeError),
    #[error("the caller's stream broke: {}", .0.message())]
    Stream(Status),
    #[error(transparent)]
    Panic(#[from] tokio::task::JoinError),
}

impl Error {
    pub(crate) fn refused(cause: Cause, detail: impl Into<String>) -> Self {
        Self::Refused(cause, detail.into())
    }

    pub(crate) fn invalid(detail: impl Into<String>) -> Self {
        Self::refused(Cause::InvalidRequest, detail)
    }

    pub(crate) fn record(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Record(cause.into())
    }

    pub(crate) fn shutting_down() -> Self {
        Self::refused(Cause::ShuttingDown, "this coordinator is shutting down; call again")
    }

    pub(crate) fn job_not_finished(job: &v1::Job) -> Self {
        let why = if job.has_ended() { "was cancelled" } else { "has no verdict yet" };
        Self::refused(Cause::JobNotFinished, format!("job {} {why}", job.id))
    }

    pub(crate) fn cause(&self) -> Cause {
        match self {
            Self::Refused(cause, _) => *cause,
            Self::Ledger(error) => ledger_cause(error),
            Self::Store(StoreError::NotFound { .. } | StoreError::TooShort { .. }) => Cause::DataLost,
            Self::Store(StoreError::Full { .. }) => Cause::DiskFull,
            Self::Store(_) => Cause::StoreUnavailable,
            Self::Record(_) | Self::Lake(_) | Self::Stream(_) | Self::Panic(_) => Cause::Internal,
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Ledger(error)
    }
}

impl From<LakeError> for Error {
    fn from(error: LakeError) -> Self {
        match error {
            LakeError::Store(error) => Self::Store(error),
            error => Self::Lake(error),
        }
    }
}

/// Paths, host names and SQL go to the log, and never to the caller.
impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let cause = error.cause();
        match error {
            Error::Refused(_, detail) => return cause.status(detail),
            Error::Stream(status) => return status,
            _ => tracing::warn!(cause = cause.name(), %error, "a call failed"),
        }
        cause.status(match cause {
            Cause::LedgerUnavailable => "the ledger is not available; call again",
            Cause::StoreUnavailable => "the store is not available; call again",
            Cause::DiskFull => "the service's storage is full; call again later",
            Cause::DataLost => "an object in the store is missing or cut short",
            _ => "the coordinator's log has the cause",
        })
    }
}

fn ledger_cause(error: &sqlx::Error) -> Cause {
    const SQLITE_FULL: &str = "13";
    /// How SQLite reports a quota or a limit on file size.
    const SQLITE_WRITE_FAILED: &str = "778";
    const POSTGRES_DISK_FULL: &str = "53100";
    match error {
        sqlx::Error::Database(error) if error.kind() != sqlx::error::ErrorKind::Other => Cause::Internal,
        sqlx::Error::Database(error) => match error.code().as_deref() {
            Some(SQLITE_FULL | SQLITE_WRITE_FAILED | POSTGRES_DISK_FULL) => Cause::DiskFull,
            _ => Cause::LedgerUnavailable,
        },
        sqlx::Error::RowNotFound | sqlx::Error::ColumnNotFound(_) | sqlx::Error::ColumnDecode { .. } => {
            Cause::Internal
        }
        _ => Cause::LedgerUnavailable,
    }
}

//! Why a call was refused. Clients depend on these names and codes: add causes, never change one.

use std::fmt::Display;

use tonic::metadata::MetadataValue;
use tonic::{Code, Status};

/// The trailer that holds [`Cause::name`].
pub const CAUSE_TRAILER: &str = "layerguard-error";

macro_rules! causes {
    ($($cause:ident $name:literal $code:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Cause {
            $($cause,)*
        }

        impl Cause {
            pub const ALL: &[Self] = &[$(Self::$cause,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$cause => $name,)*
                }
            }

            pub fn code(self) -> Code {
                match self {
                    $(Self::$cause => Code::$code,)*
                }
            }
        }
    };
}

causes! {
    InvalidToken        "invalid_token"          Unauthenticated,
    MissingRole         "missing_role"           PermissionDenied,
    PrinterNotAllowed   "printer_not_allowed"    PermissionDenied,
    OwnSubmission       "own_submission"         PermissionDenied,
    InvalidRequest      "invalid_request"        InvalidArgument,
    SizeMismatch        "size_mismatch"          InvalidArgument,
    Sha256Mismatch      "sha256_mismatch"        InvalidArgument,
    UploadTooLarge      "upload_too_large"       InvalidArgument,
    UnknownPrinter      "unknown_printer"        NotFound,
    UnknownJob          "unknown_job"            NotFound,
    UnknownToken        "unknown_token"          NotFound,
    UnknownPack         "unknown_pack"           NotFound,
    UnknownEntry        "unknown_entry"          NotFound,
    UploadExpired       "upload_expired"         NotFound,
    IdempotencyConflict "idempotency_key_reused" AlreadyExists,
    NameTaken           "name_taken"             AlreadyExists,
    JobFinished         "job_finished"           FailedPrecondition,
    JobNotDead          "job_not_dead"           FailedPrecondition,
    JobNotFinished      "job_not_finished"       FailedPrecondition,
    NotFlagged          "not_flagged"            FailedPrecondition,
    AlreadyDecided      "already_decided"        FailedPrecondition,
    NothingToRevoke     "nothing_to_revoke"      FailedPrecondition,
    JobSuperseded       "job_superseded"         FailedPrecondition,
    LastAdminToken      "last_admin_token"       FailedPrecondition,
    UnknownCursor       "unknown_cursor"         OutOfRange,
    LeaseLost           "lease_lost"             Aborted,
    UploadStalled       "upload_stalled"         DeadlineExceeded,
    TooManyUploads      "too_many_uploads"       ResourceExhausted,
    QueueFull           "queue_full"             ResourceExhausted,
    DiskFull            "disk_full"              ResourceExhausted,
    LedgerUnavailable   "ledger_unavailable"     Unavailable,
    StoreUnavailable    "store_unavailable"      Unavailable,
    ShuttingDown        "shutting_down"          Unavailable,
    DataLost            "data_lost"              DataLoss,
    Internal            "internal"               Internal,
}

impl Cause {
    pub fn status(self, detail: impl Display) -> Status {
        let mut status = Status::new(self.code(), format!("{}: {detail}", self.name()));
        status.metadata_mut().insert(CAUSE_TRAILER, MetadataValue::from_static(self.name()));
        status
    }

    /// `None` when the status does not come from a coordinator, as with a broken connection.
    pub fn of(status: &Status) -> Option<Self> {
        let name = status.metadata().get(CAUSE_TRAILER)?;
        Self::ALL.iter().copied().find(|cause| name == cause.name())
    }
}

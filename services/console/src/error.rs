//! How a page is told that a call failed.

use axum::Json;
use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use layerguard_protocol::Cause;
use serde_json::json;
use tonic::{Code, Status};

pub(crate) type Result<T, E = Refusal> = std::result::Result<T, E>;

#[derive(Debug)]
pub(crate) struct Refusal(Status);

impl Refusal {
    pub(crate) fn invalid(detail: impl std::fmt::Display) -> Self {
        Cause::InvalidRequest.status(detail).into()
    }

    pub(crate) fn internal(error: impl std::fmt::Display) -> Self {
        tracing::warn!(%error, "a call from the console failed");
        Cause::Internal.status("the call failed; the coordinator's log has the cause").into()
    }
}

impl From<Status> for Refusal {
    fn from(status: Status) -> Self {
        Self(status)
    }
}

impl From<JsonRejection> for Refusal {
    fn from(rejection: JsonRejection) -> Self {
        Self::invalid(rejection)
    }
}

impl From<QueryRejection> for Refusal {
    fn from(rejection: QueryRejection) -> Self {
        Self::invalid(rejection)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let cause = Cause::of(&self.0).map(Cause::name);
        let message = self.0.message();
        let message =
            cause.and_then(|cause| message.strip_prefix(cause)?.strip_prefix(": ")).unwrap_or(message);
        (http_status(self.0.code()), Json(json!({"cause": cause, "message": message}))).into_response()
    }
}

fn http_status(code: Code) -> StatusCode {
    match code {
        Code::InvalidArgument | Code::OutOfRange => StatusCode::BAD_REQUEST,
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::PermissionDenied => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::AlreadyExists | Code::FailedPrecondition | Code::Aborted => StatusCode::CONFLICT,
        Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Code::DeadlineExceeded => StatusCode::GATEWAY_TIMEOUT,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

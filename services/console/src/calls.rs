//! The gRPC calls that pages may make, each under its own name and with its own messages.
//!
//! Some are left out on purpose. A session must not make tokens, which scripts could read, nor read an upload,
//! whose comments can hold a print host's key.

use std::convert::Infallible;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::response::IntoResponse;
use axum::routing::post;
use futures::stream;
use layerguard_protocol::v1::WatchJobsRequest;
use tokio_stream::StreamExt;

use crate::Console;
use crate::error::{Refusal, Result};
use crate::json::Message;
use crate::session::Session;

/// Lets a page tell a quiet service from a dead connection, and keeps proxies from closing it.
const HEARTBEAT: Duration = Duration::from_secs(10);

macro_rules! forward {
    ($service:ident.$method:ident) => {
        post(async |session: Session, Message(request)| {
            Ok::<_, Refusal>(Message(
                session.$service().$method(tonic::Request::new(request)).await?.into_inner(),
            ))
        })
    };
}

pub(crate) fn router() -> Router<Console> {
    Router::new()
        .route("/GetJob", forward!(jobs.get_job))
        .route("/ListJobs", forward!(jobs.list_jobs))
        .route("/CancelJob", forward!(jobs.cancel_job))
        .route("/CheckClearance", forward!(jobs.check_clearance))
        .route("/ListReviewQueue", forward!(reviews.list_review_queue))
        .route("/ListDecisions", forward!(reviews.list_decisions))
        .route("/Decide", forward!(reviews.decide))
        .route("/ListDeliveries", forward!(deliveries.list_deliveries))
        .route("/GetServiceStatus", forward!(inspection.get_service_status))
        .route("/changes", post(changes))
}

/// A `!` whenever a job that the user may see has changed, and a space as a heartbeat. A page then asks again for
/// what it shows, as it does after reconnecting, so it needs no cursor and misses nothing.
async fn changes(session: Session) -> Result<impl IntoResponse> {
    let events = session.jobs().watch_jobs(WatchJobsRequest::default()).await?.into_inner();
    let signs = events.map_while(|event| event.ok()).timeout_repeating(tokio::time::interval(HEARTBEAT));
    let signs = signs.map(|event| if event.is_ok() { "!" } else { " " });
    let body = Body::from_stream(stream::iter([" "]).chain(signs).map(Ok::<_, Infallible>));
    // The second keeps nginx from holding the stream back.
    Ok(([("content-type", "text/plain"), ("x-accel-buffering", "no")], body))
}

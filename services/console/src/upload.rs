//! Passes an upload on as it arrives. The page declares its size and hash, and the coordinator checks them.

use std::time::Duration;

use axum::body::{Body, BodyDataStream};
use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use futures::{StreamExt, stream};
use layerguard_protocol::v1::submit_request::Part;
use layerguard_protocol::v1::{SubmitHeader, SubmitRequest, SubmitResponse};
use serde::Deserialize;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;

use crate::error::Result;
use crate::json::Message;
use crate::session::Session;

/// A browser may show a refusal only if the rest of its upload is read.
const LINGER: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
pub(crate) struct Upload {
    name: String,
    size: u64,
    sha256: String,
    /// Makes a retry safe.
    #[serde(default)]
    key: String,
    #[serde(default)]
    printer: String,
    #[serde(default)]
    order: String,
}

pub(crate) async fn submit(
    session: Session,
    upload: Result<Query<Upload>, QueryRejection>,
    body: Body,
) -> Result<Message<SubmitResponse>> {
    let Query(upload) = upload?;
    let header = SubmitHeader {
        file_name: upload.name,
        size_bytes: upload.size,
        sha256: upload.sha256,
        idempotency_key: upload.key,
        printer: upload.printer,
        order_id: upload.order,
        ..SubmitHeader::default()
    };
    let (sender, chunks) = mpsc::channel(1);
    let answered = CancellationToken::new();
    let _when_done = answered.clone().drop_guard();
    tokio::spawn(pump(body.into_data_stream(), sender, answered));

    let parts = stream::iter([Part::Header(header)]).chain(ReceiverStream::new(chunks));
    let reply = session.jobs().submit(parts.map(|part| SubmitRequest { part: Some(part) })).await?;
    Ok(Message(reply.into_inner()))
}

/// A body that breaks off ends the stream short, and the coordinator refuses it for its size.
async fn pump(mut body: BodyDataStream, sender: mpsc::Sender<Part>, answered: CancellationToken) {
    let forwarding = async {
        while let Some(Ok(chunk)) = body.next().await
            && sender.send(Part::Chunk(chunk)).await.is_ok()
        {}
    };
    answered.run_until_cancelled(forwarding).await;
    drop(sender);
    let _ = tokio::time::timeout(LINGER, async { while let Some(Ok(_)) = body.next().await {} }).await;
}

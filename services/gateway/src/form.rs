//! Reads OctoPrint's upload form. Only `file`, `print` and `select` count: no other field reaches a host.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use axum::body::BodyDataStream;
use axum::http::{HeaderMap, StatusCode, header};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use multer::{Field, Multipart};
use tokio::time::{Instant, timeout_at};

use crate::Backend;
use crate::name::FileName;
use crate::refusal::Refusal;
use crate::spool::{Spool, SpoolWriter};

/// For all of a form that is not the file. The parser keeps that in memory.
const OTHER_BYTES: usize = 4 << 20;
/// A sender must deliver this much in each `upload_stall`, so that a trickle cannot keep a slot.
const PROGRESS_BYTES: usize = 64 << 10;

pub(crate) struct Form {
    pub name: FileName,
    pub file: Spool,
    pub select: bool,
    pub print: bool,
}

impl Form {
    pub(crate) async fn receive(
        headers: &HeaderMap,
        body: &mut BodyDataStream,
        backend: &Backend,
    ) -> Result<Self, Refusal> {
        let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let boundary = multer::parse_boundary(content_type.unwrap_or_default())
            .map_err(|_| malformed("it must be multipart/form-data"))?;
        let other_bytes = Arc::new(AtomicUsize::new(0));
        let mut parts = Multipart::new(paced(body, backend.upload_stall, other_bytes.clone()), boundary);

        let (mut upload, mut select, mut print) = (None, false, false);
        while let Some(part) = parts.next_field().await.map_err(broken)? {
            match part.name() {
                Some("file") if upload.is_some() => return Err(malformed("it holds more than one file")),
                Some("file") => {
                    let name = FileName::new(part.file_name().unwrap_or_default())?;
                    upload = Some((name, spool(part, backend, &other_bytes).await?));
                }
                Some("select") => select = is_true(part).await?,
                Some("print") => print = is_true(part).await?,
                _ => {}
            }
        }
        let (name, file) = upload.ok_or_else(|| malformed("it has no field called `file`"))?;
        name.check_format(&file.head().await.map_err(unwritable)?)?;
        Ok(Self { name, file, select, print })
    }
}

/// Fails if the sender stalls, or if `other_bytes` grows too large. Every byte is added to that count.
fn paced(
    body: &mut BodyDataStream,
    stall: Duration,
    other_bytes: Arc<AtomicUsize>,
) -> impl Stream<Item = io::Result<Bytes>> + Send {
    let start = (body, other_bytes, Instant::now() + stall, 0);
    stream::try_unfold(start, move |(body, other_bytes, mut deadline, mut progress)| async move {
        // The parser takes all that is ready before it hands any of it on.
        tokio::task::yield_now().await;
        if other_bytes.load(Relaxed) > OTHER_BYTES {
            return Err(io::Error::other("too much of it is not the file"));
        }
        let next = timeout_at(deadline, body.next()).await;
        let Some(chunk) = next.map_err(|_| io::Error::other("it made no progress"))? else { return Ok(None) };
        let chunk = chunk.map_err(io::Error::other)?;
        other_bytes.fetch_add(chunk.len(), Relaxed);
        progress += chunk.len();
        if progress >= PROGRESS_BYTES {
            (deadline, progress) = (Instant::now() + stall, 0);
        }
        Ok(Some((chunk, (body, other_bytes, deadline, progress))))
    })
}

async fn spool(mut part: Field<'_>, backend: &Backend, other_bytes: &AtomicUsize) -> Result<Spool, Refusal> {
    let mut writer = SpoolWriter::new(&backend.spool_folder).map_err(unwritable)?;
    while let Some(chunk) = part.chunk().await.map_err(broken)? {
        other_bytes.fetch_sub(chunk.len(), Relaxed);
        writer.write(&chunk).await.map_err(unwritable)?;
        if writer.size() > backend.upload_bytes {
            let reason = format_args!("the file is larger than the limit of {} bytes", backend.upload_bytes);
            return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, reason));
        }
    }
    writer.finish().await.map_err(unwritable)
}

/// The spellings are OctoPrint's.
async fn is_true(part: Field<'_>) -> Result<bool, Refusal> {
    let value = part.bytes().await.map_err(broken)?;
    Ok(matches!(&value.to_ascii_lowercase()[..], b"true" | b"yes" | b"y" | b"1" | b"on"))
}

fn malformed(problem: impl std::fmt::Display) -> Refusal {
    Refusal::new(StatusCode::BAD_REQUEST, format_args!("cannot read the upload: {problem}"))
}

fn broken(error: multer::Error) -> Refusal {
    match error {
        multer::Error::StreamReadFailed(cause) => malformed(cause),
        error => malformed(error),
    }
}

fn unwritable(cause: io::Error) -> Refusal {
    tracing::warn!(%cause, "cannot spool an upload");
    Refusal::new(StatusCode::SERVICE_UNAVAILABLE, format_args!("cannot store the upload: {}", cause.kind()))
}

//! Makes one file into one job, however many tries that takes.

use anyhow::Result;
use futures::{StreamExt, stream};
use layerguard_protocol::v1::submit_request::Part;
use layerguard_protocol::{Cause, v1};
use tokio::task::spawn_blocking;

use crate::client::{Client, refusal};
use crate::content::Content;
use crate::targets::Target;

pub enum Submitted {
    Job(Box<v1::Job>),
    /// The cause concerns this file alone, so the others go on.
    Refused(String),
}

/// An `Err` would meet every other file too.
pub async fn submit(client: &Client, target: &Target, header: v1::SubmitHeader) -> Result<Submitted> {
    if let Some(problem) = &target.problem {
        return Ok(Submitted::Refused(problem.clone()));
    }
    let path = target.path.clone();
    let content = match spawn_blocking(move || Content::open(&path)).await? {
        Ok(content) => content,
        Err(cause) => return Ok(Submitted::Refused(format!("cannot open the file: {cause}"))),
    };
    let header = v1::SubmitHeader { size_bytes: content.size, sha256: content.sha256.clone(), ..header };
    let send = async || {
        let parts = stream::iter([Part::Header(header.clone())]).chain(content.chunks().map(Part::Chunk));
        client.jobs().submit(parts.map(|part| v1::SubmitRequest { part: Some(part) })).await
    };
    match client.retry(send).await {
        Ok(reply) => Ok(Submitted::Job(Box::new(reply.into_inner().job.unwrap_or_default()))),
        Err(status) => match Cause::of(&status) {
            Some(Cause::SizeMismatch | Cause::Sha256Mismatch) => {
                Ok(Submitted::Refused(format!("the file changed while it was sent ({})", status.message())))
            }
            Some(Cause::UploadTooLarge | Cause::IdempotencyConflict | Cause::InvalidRequest) => {
                Ok(Submitted::Refused(status.message().to_owned()))
            }
            _ => Err(refusal(status)),
        },
    }
}

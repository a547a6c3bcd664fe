//! Receives an upload and makes it a job.

use bytes::Bytes;
use layerguard_lake::ObjectWriter;
use layerguard_protocol::Cause;
use layerguard_protocol::v1::submit_request::Part;
use layerguard_protocol::v1::{Priority, SubmitHeader, SubmitRequest, SubmitResponse};
use prometheus_client::metrics::gauge::Gauge;
use sha2::{Digest, Sha256};
use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, timeout_at};
use tonic::Streaming;

use super::Api;
use super::validate::{self, NAME_BYTES};
use crate::auth::Caller;
use crate::clock::{self, Micros};
use crate::error::{Error, Result};
use crate::ledger::new_id;

pub(crate) const UPLOAD_PREFIX: &str = "uploads/";
const FILE_NAME_BYTES: usize = 4096;
/// A sender must deliver this much in each `upload_stall`, so that a trickle cannot keep a slot.
const PROGRESS_BYTES: u64 = 64 << 10;

/// An upload in progress, which holds one of the limited slots.
struct Incoming<'a> {
    api: &'a Api,
    messages: Streaming<SubmitRequest>,
    deadline: Instant,
    in_progress: &'a Gauge,
    _slot: SemaphorePermit<'a>,
}

impl Api {
    /// Everything that can be refused is refused before the first byte of the file is read.
    #[tracing::instrument(name = "submit", skip_all, fields(job_id = job_id, caller = caller.name()))]
    pub(super) async fn accept(
        &self,
        job_id: &str,
        caller: &Caller,
        messages: Streaming<SubmitRequest>,
    ) -> Result<SubmitResponse> {
        let mut incoming = Incoming::admit(self, messages)?;
        let header = self.checked(incoming.header().await?)?;
        caller.require_printer(&header.printer)?;
        let preview = self.ledger.read().await?.preview(&header).await?;

        // Bytes that are stored already are still read and hashed: a verdict goes only to one who has them.
        let began_at = clock::now();
        let key = (!preview.is_stored).then(|| format!("{UPLOAD_PREFIX}{}", new_id()));
        let writer = match &key {
            Some(key) => Some(self.store.writer(key).await?),
            None => None,
        };
        incoming.receive(&header, writer).await?;

        let recorded = self.record(job_id, &header, caller, key.as_deref(), began_at).await;
        let mut response = self.deleting_if_refused(key.as_slice(), recorded).await?;
        if !response.replayed {
            self.metrics.jobs_accepted.inc();
            tracing::info!(
                size_bytes = header.size_bytes,
                sha256 = header.sha256,
                printer = header.printer,
                "job accepted"
            );
        }
        // The job is safe by now, so a failure here only leaves it to the background.
        if let Some(job) = response.job.as_mut().filter(|job| job.reused && !job.has_ended())
            && self.settle(&job.id).await.is_ok()
            && let Ok(settled) = async { self.ledger.read().await?.job(&job.id, None).await }.await
        {
            *job = settled;
        }
        Ok(response)
    }

    async fn record(
        &self,
        job_id: &str,
        header: &SubmitHeader,
        caller: &Caller,
        key: Option<&str>,
        began_at: Micros,
    ) -> Result<SubmitResponse> {
        let mut txn = self.ledger.write().await?;
        txn.check_not_swept(began_at)?;
        let response = txn.submit(job_id, header, caller.name(), key).await?;
        txn.commit().await.map(|()| response)
    }

    fn checked(&self, mut header: SubmitHeader) -> Result<SubmitHeader> {
        header.sha256 = validate::sha256(&header.sha256)?;
        validate::text("file_name", &header.file_name, FILE_NAME_BYTES)?;
        validate::text("idempotency_key", &header.idempotency_key, NAME_BYTES)?;
        validate::text("printer", &header.printer, NAME_BYTES)?;
        validate::text("order_id", &header.order_id, NAME_BYTES)?;
        validate::labels(&header.labels)?;
        match Priority::try_from(header.priority) {
            Ok(Priority::Unspecified) => header.set_priority(Priority::Normal),
            Ok(_) => {}
            Err(_) => return Err(Error::invalid("the priority is unknown")),
        }
        let limit = self.config.limits.upload_bytes;
        if header.size_bytes > limit {
            let detail = format!("the file has {} bytes, and the limit is {limit}", header.size_bytes);
            return Err(Error::refused(Cause::UploadTooLarge, detail));
        }
        Ok(header)
    }
}

impl<'a> Incoming<'a> {
    fn admit(api: &'a Api, messages: Streaming<SubmitRequest>) -> Result<Self> {
        if api.draining.is_cancelled() {
            return Err(Error::shutting_down());
        }
        let limits = &api.config.limits;
        let _slot = api.upload_slots.try_acquire().map_err(|_| {
            let detail = format!("the limit of {} uploads at once is reached", limits.concurrent_uploads);
            Error::refused(Cause::TooManyUploads, detail)
        })?;
        let in_progress = &api.metrics.uploads_in_progress;
        in_progress.inc();
        Ok(Self { api, messages, deadline: Instant::now() + limits.upload_stall, in_progress, _slot })
    }

    async fn header(&mut self) -> Result<SubmitHeader> {
        match self.next().await? {
            Some(SubmitRequest { part: Some(Part::Header(header)) }) => Ok(header),
            _ => Err(Error::invalid("the first message must be the header")),
        }
    }

    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        match self.next().await? {
            Some(SubmitRequest { part: Some(Part::Chunk(chunk)) }) => Ok(Some(chunk)),
            Some(_) => Err(Error::invalid("every message after the header must be a chunk")),
            None => Ok(None),
        }
    }

    async fn next(&mut self) -> Result<Option<SubmitRequest>> {
        let message = timeout_at(self.deadline, self.messages.message()).await;
        message
            .map_err(|_| Error::refused(Cause::UploadStalled, "the upload made no progress"))?
            .map_err(Error::Stream)
    }

    /// The object exists only if the bytes are those that the header declares.
    async fn receive(mut self, header: &SubmitHeader, mut writer: Option<ObjectWriter>) -> Result<()> {
        let stall = self.api.config.limits.upload_stall;
        let (mut hasher, mut received) = (Sha256::new(), 0);
        let wrong_size = |found: String| {
            Error::refused(
                Cause::SizeMismatch,
                format!("{} bytes were declared, and {found} came", header.size_bytes),
            )
        };
        self.deadline = Instant::now() + stall;
        while let Some(chunk) = self.chunk().await? {
            let steps_before = received / PROGRESS_BYTES;
            received += chunk.len() as u64;
            self.api.metrics.upload_bytes.inc_by(chunk.len() as u64);
            if received > header.size_bytes {
                return Err(wrong_size("more".to_owned()));
            }
            hasher.update(&chunk);
            let waited_since = Instant::now();
            if let Some(writer) = &mut writer {
                writer.write(chunk).await?;
            }
            // A slow store is not the sender's fault.
            self.deadline = match received / PROGRESS_BYTES > steps_before {
                true => Instant::now() + stall,
                false => self.deadline + waited_since.elapsed(),
            };
        }
        if received < header.size_bytes {
            return Err(wrong_size(received.to_string()));
        }
        let sha256 = hex::encode(hasher.finalize());
        if sha256 != header.sha256 {
            let detail = format!("{} was declared, and the bytes have {sha256}", header.sha256);
            return Err(Error::refused(Cause::Sha256Mismatch, detail));
        }
        if let Some(writer) = writer {
            writer.finish().await?;
        }
        Ok(())
    }
}

impl Drop for Incoming<'_> {
    fn drop(&mut self) {
        self.in_progress.dec();
    }
}

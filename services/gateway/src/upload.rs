//! Takes one upload from its scan to its printer, while the sender waits.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use futures::{StreamExt, stream};
use layerguard_protocol::v1::begin_delivery_request::Purpose;
use layerguard_protocol::v1::begin_delivery_response::Answer;
use layerguard_protocol::v1::submit_request::Part;
use layerguard_protocol::v1::{self, ClearanceReason, DeliveryOutcome, Job, JobState, Verdict};
use layerguard_protocol::{from_timestamp, to_duration};
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio::time::{Instant, sleep, timeout};
use tonic::{Code, Status};

use crate::Shared;
use crate::api::Sender;
use crate::courier::{self, Lease};
use crate::form::Form;
use crate::host::{Intent, Receipt};
use crate::refusal::Refusal;

const TURN_POLL: Duration = Duration::from_millis(100);
const QUEUED: &str = "If it is cleared, it will be delivered but not started.";

pub(crate) struct Accepted {
    pub job_id: String,
    /// On the host.
    pub path: String,
    pub selected: bool,
    pub started: bool,
}

/// A sender that hangs up before the verdict gets nothing delivered. After it, the delivery runs to its end.
pub(crate) async fn accept(
    shared: Arc<Shared>,
    sender: Sender,
    form: Form,
    idempotency_key: String,
    slot: OwnedSemaphorePermit,
) -> Result<Accepted, Refusal> {
    let job = submit(&sender, &form).await?;
    let mut upload = Upload { shared, sender, form, job };
    upload.await_verdict().await.map_err(|refusal| refusal.naming(&upload.job))?;

    let (reply, replied) = oneshot::channel();
    tokio::spawn(async move {
        let outcome = upload.deliver(idempotency_key, || !reply.is_closed()).await;
        let _ = reply.send(outcome.map_err(|refusal| refusal.naming(&upload.job)));
        drop(slot);
    });
    replied.await.map_err(|_| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "the delivery broke off"))?
}

async fn submit(sender: &Sender, form: &Form) -> Result<Job, Status> {
    let header = v1::SubmitHeader {
        file_name: form.name.to_string(),
        size_bytes: form.file.size,
        sha256: form.file.sha256.clone(),
        printer: sender.printer.clone(),
        labels: [("via".to_owned(), "gateway".to_owned())].into(),
        ..Default::default()
    };
    // The coordinator notices a chunk that is left out.
    let chunks = form.file.chunks().filter_map(|chunk| std::future::ready(chunk.ok().map(Part::Chunk)));
    let parts = stream::iter([Part::Header(header)]).chain(chunks);
    let messages = parts.map(|part| v1::SubmitRequest { part: Some(part) });
    Ok(sender.connection.jobs().submit(messages).await?.into_inner().job.unwrap_or_default())
}

struct Upload {
    shared: Arc<Shared>,
    sender: Sender,
    form: Form,
    job: Job,
}

impl Upload {
    /// Succeeds if the file was read to its end, whatever was found.
    async fn await_verdict(&mut self) -> Result<(), Refusal> {
        let wait = self.shared.config.wait;
        let undecided = match timeout(wait, self.follow_job()).await {
            Ok(Ok(())) => None,
            Ok(Err(status)) if status.code() == Code::Unauthenticated => return Err(status.into()),
            Ok(Err(status)) => Some(Refusal::from(status)),
            Err(_) => Some(Refusal::new(
                StatusCode::GATEWAY_TIMEOUT,
                format_args!(
                    "not scanned within {}, so nothing was sent yet.",
                    humantime::format_duration(wait)
                ),
            )),
        };
        if let Some(refusal) = undecided {
            self.queue().await?;
            return Err(refusal.and(QUEUED));
        }
        let (status, cause) = match (self.job.state(), self.job.verdict()) {
            (JobState::Finished, Verdict::Pass | Verdict::Review | Verdict::Block) => return Ok(()),
            (JobState::Cancelled, _) => (StatusCode::UNPROCESSABLE_ENTITY, "the job was cancelled"),
            _ if self.job.dead => (StatusCode::SERVICE_UNAVAILABLE, self.job.error.as_str()),
            _ => (StatusCode::UNPROCESSABLE_ENTITY, self.job.error.as_str()),
        };
        Err(Refusal::new(status, format_args!("not scanned: {cause}"))
            .and("Nothing was sent to the printer."))
    }

    async fn follow_job(&mut self) -> Result<(), Status> {
        while !self.job.has_ended() {
            let request = v1::WatchJobsRequest { job_id: self.job.id.clone(), ..Default::default() };
            let mut changes = self.sender.connection.jobs().watch_jobs(request).await?.into_inner();
            while let Some(change) = changes.message().await? {
                self.job = change.job.unwrap_or_default();
            }
        }
        Ok(())
    }

    async fn queue(&self) -> Result<(), Status> {
        let request =
            v1::QueueDeliveryRequest { job_id: self.job.id.clone(), file_name: self.form.name.to_string() };
        self.shared.backend.own.deliveries().queue_delivery(request).await.map(drop)
    }

    async fn deliver(
        &self,
        idempotency_key: String,
        sender_waits: impl Fn() -> bool,
    ) -> Result<Accepted, Refusal> {
        let Self { shared, sender, form, job } = self;
        let retry_window = Some(to_duration(shared.config.retry_window));
        let start = form.print.then_some(Purpose::Start(v1::StartRequest { idempotency_key, retry_window }));
        let deadline = Instant::now() + shared.config.wait;
        loop {
            match courier::begin(shared, &sender.host, &job.id, &form.name, start.clone()).await? {
                Answer::Lease(lease) => return self.transfer(Lease::new(shared, lease), sender_waits).await,
                Answer::EarlierStart(earlier) => return self.repeated(&earlier),
                Answer::NotCleared(clearance) => {
                    if clearance.reason() != ClearanceReason::Rejected {
                        self.queue().await?;
                    }
                    return Err(Refusal::held(job, &clearance));
                }
                Answer::Busy(_) => sleep(TURN_POLL).await,
            }
            if Instant::now() > deadline || !sender_waits() {
                let reason = "the printer is still receiving another file. Send this one again.";
                return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, reason));
            }
        }
    }

    async fn transfer(&self, lease: Lease, sender_waits: impl Fn() -> bool) -> Result<Accepted, Refusal> {
        let Self { sender, form, job, .. } = self;
        let intent = Intent::Now { select: form.select, start: lease.may_start() };
        let receipt =
            lease.hold_during(sender.host.send(lease.cargo(form.file.clone()), &form.name, intent)).await;
        lease.finish(&receipt, sender_waits()).await;

        let Receipt { outcome, path, selected, started, detail, .. } = receipt;
        let failure = |what| Refusal::new(StatusCode::BAD_GATEWAY, format_args!("{what}: {detail}"));
        match (outcome, started) {
            (DeliveryOutcome::Delivered, _) => {
                Ok(Accepted { job_id: job.id.clone(), path, selected, started: started == Some(true) })
            }
            (DeliveryOutcome::Failed, _) => Err(failure("not delivered")),
            (_, Some(_)) => Err(failure("not started, and perhaps not delivered")),
            (_, None) => Err(failure("look at the printer, as the print may have started")),
        }
    }

    /// A sure retry gets the first request's answer. Anyone else may want a reprint, and is told how.
    fn repeated(&self, earlier: &v1::EarlierStart) -> Result<Accepted, Refusal> {
        if earlier.confirmed && earlier.surely_retried {
            let path = self.sender.host.path_of(&self.form.name);
            return Ok(Accepted {
                job_id: self.job.id.clone(),
                path,
                selected: self.form.select,
                started: true,
            });
        }
        let happened = if earlier.confirmed { "already started" } else { "may have started" };
        let window = humantime::format_duration(self.shared.config.retry_window);
        let remedy = match earlier {
            v1::EarlierStart { keyed: true, .. } => "use another Idempotency-Key".to_owned(),
            v1::EarlierStart { expired: true, .. } => "send it once more".to_owned(),
            _ => format!("rename it or wait {window}"),
        };
        let reason = format_args!("this file {happened}. To print it again, {remedy}.");
        let made_at = from_timestamp(earlier.made_at).unwrap_or_default().format("%F %T UTC");
        Err(Refusal::new(StatusCode::LOCKED, reason)
            .and(format_args!("The same upload came at {made_at}, so this one was not sent to the printer.")))
    }
}

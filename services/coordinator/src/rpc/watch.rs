//! Streams events to one watcher. Its cursor is the number of the last event that it has.

use std::time::Duration;

use layerguard_protocol::Cause;
use layerguard_protocol::v1::{Role, WatchJobsRequest, WatchJobsResponse};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::{Api, validate};
use crate::auth::Caller;
use crate::error::{Error, Result};
use crate::ledger::Event;

/// How soon an idle watch notices that its token is revoked or the ledger is away.
const RECHECK_INTERVAL: Duration = Duration::from_secs(10);
const BUFFERED_EVENTS: usize = 4;

type Message = Result<WatchJobsResponse, Status>;

pub(super) struct Watch {
    api: Api,
    caller: Caller,
    job_id: Option<String>,
    cursor: i64,
    /// The watched job's last event is in the ledger.
    has_ended: bool,
}

impl Watch {
    pub(super) async fn open(api: Api, caller: Caller, request: WatchJobsRequest) -> Result<Self> {
        let job_id = Some(request.job_id).filter(|id| !id.is_empty());
        let mut reader = api.ledger.read().await?;
        let has_ended = match &job_id {
            Some(id) => {
                validate::name("job_id", id)?;
                reader.job(id, caller.printers()).await?.has_ended()
            }
            None => caller.require(&[Role::Read]).map(|()| false)?,
        };
        let last_event = reader.last_event().await?;
        drop(reader);
        let cursor = match request.cursor.as_str() {
            "" if job_id.is_some() => 0,
            "" => last_event,
            cursor => {
                cursor.parse().map_err(|_| Error::invalid("the cursor is not one that this service gave"))?
            }
        };
        if !(0..=last_event).contains(&cursor) {
            let detail = "the cursor is not in this ledger's history, as happens after a restore; list the jobs afresh";
            return Err(Error::refused(Cause::UnknownCursor, detail));
        }
        Ok(Self { api, caller, job_id, cursor, has_ended })
    }

    pub(super) fn cursor(&self) -> i64 {
        self.cursor
    }

    pub(super) fn spawn(mut self) -> ReceiverStream<Message> {
        let (sender, receiver) = mpsc::channel(BUFFERED_EVENTS);
        let draining = self.api.draining.clone();
        tokio::spawn(async move {
            let ended = tokio::select! {
                ended = self.run(&sender) => ended,
                () = draining.cancelled() => Err(Error::shutting_down()),
                () = sender.closed() => Ok(()),
            };
            if let Err(error) = ended {
                let _ = sender.send(Err(error.into())).await;
            }
        });
        ReceiverStream::new(receiver)
    }

    async fn run(&mut self, sender: &mpsc::Sender<Message>) -> Result<()> {
        loop {
            let next_event = self.api.watchers.next_event(self.job_id.as_deref());
            let mut reader = self.api.ledger.read().await?;
            let last_event = reader.last_event().await?;
            let events = reader.events(self.cursor, self.job_id.as_deref(), self.caller.printers()).await?;
            drop(reader);

            // The events of one job always fit in one batch.
            let is_up_to_date = events.is_empty() || self.job_id.is_some();
            for Event { seq, job } in events {
                self.cursor = seq;
                self.has_ended |= self.job_id.is_some() && job.has_ended();
                let _ = sender.send(Ok(WatchJobsResponse { job: Some(job), cursor: seq.to_string() })).await;
            }
            if self.has_ended {
                return Ok(());
            }
            if is_up_to_date {
                // Passes over the events that this watcher does not see.
                self.cursor = self.cursor.max(last_event);
                let _ = tokio::time::timeout(RECHECK_INTERVAL, next_event).await;
            }
            self.api.authenticate_again(&self.caller).await?;
        }
    }
}

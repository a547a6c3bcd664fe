//! Streams events to one watcher. Its cursor is the number of the last event that it has.

use std::time::Duration;

use layerguard_protocol::Cause;
use layerguard_protocol::v1::{Job, ReviewState, WatchJobsRequest, WatchJobsResponse};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::{Api, OVERVIEW_ROLES, validate};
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
    until_decided: bool,
    cursor: i64,
}

impl Watch {
    pub(super) async fn open(api: Api, caller: Caller, request: WatchJobsRequest) -> Result<Self> {
        let job_id = Some(request.job_id).filter(|id| !id.is_empty());
        let mut reader = api.ledger.read().await?;
        match &job_id {
            Some(id) => {
                validate::name("job_id", id)?;
                reader.job_without_plates(id, caller.printers()).await?;
            }
            None => caller.require(OVERVIEW_ROLES)?,
        }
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
        Ok(Self { api, caller, job_id, until_decided: request.until_decided, cursor })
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

    fn is_done_with(&self, job: &Job) -> bool {
        job.has_ended() && !(self.until_decided && job.review() == ReviewState::Waiting)
    }

    async fn run(&mut self, sender: &mpsc::Sender<Message>) -> Result<()> {
        loop {
            let next_event = self.api.watchers.next_event(self.job_id.as_deref());
            let mut reader = self.api.ledger.read().await?;
            let last_event = reader.last_event().await?;
            // Read before its events, so that none which led to this state is missed.
            let watched = match &self.job_id {
                Some(id) => Some(reader.job_without_plates(id, None).await?),
                None => None,
            };
            let events = reader.events(self.cursor, watched.as_ref(), self.caller.printers()).await?;
            drop(reader);

            let is_up_to_date = events.is_empty();
            for Event { seq, job, decision } in events {
                self.cursor = seq;
                let _ = sender
                    .send(Ok(WatchJobsResponse { job: Some(job), cursor: seq.to_string(), decision }))
                    .await;
            }
            if is_up_to_date && watched.is_some_and(|job| self.is_done_with(&job)) {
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

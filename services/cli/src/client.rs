//! Calls to a coordinator: their replies, their pages, and outlasting a busy server or a broken connection.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use layerguard_protocol::retry::{Backoff, describe};
use layerguard_protocol::v1::job_service_client::JobServiceClient;
use layerguard_protocol::{CURSOR_HEADER, Cause, Connection, Transport, v1};
use tonic::Status;

use crate::terminal;

const MAX_PAGE_SIZE: u32 = 1000;
const NOTE_INTERVAL: Duration = Duration::from_secs(10);
/// A watch that lasted this long was working, even if it had nothing to say.
const WORKING_WATCH: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Patience {
    /// How long to keep trying while the coordinator is busy or away
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = humantime::parse_duration)]
    retry_for: Duration,
}

pub struct Client {
    connection: Connection,
    patience: Duration,
    noted_at: Cell<Option<Instant>>,
}

impl Client {
    pub fn new(connection: Connection, patience: &Patience) -> Self {
        Self { connection, patience: patience.retry_for, noted_at: Cell::default() }
    }

    pub fn jobs(&self) -> JobServiceClient<Transport> {
        self.connection.jobs()
    }

    /// `call` must be safe to repeat.
    pub async fn retry<T>(&self, call: impl AsyncFn() -> Result<T, Status>) -> Result<T, Status> {
        let mut backoff = Backoff::default();
        loop {
            match call().await {
                Err(status) => self.pause(&mut backoff, status).await?,
                reply => return reply,
            }
        }
    }

    /// Waits until the job has a verdict or is cancelled.
    pub async fn ended(&self, mut job: v1::Job) -> Result<v1::Job> {
        while !job.has_ended() {
            let request = v1::WatchJobsRequest { job_id: job.id.clone(), ..Default::default() };
            self.watch(request, |change| {
                job = change.job.unwrap_or_default();
                Ok(())
            })
            .await?;
        }
        Ok(job)
    }

    /// Handles each change once, resuming after a break. It returns when the one job that is watched has ended.
    pub async fn watch(
        &self,
        mut request: v1::WatchJobsRequest,
        mut handle: impl FnMut(v1::WatchJobsResponse) -> Result<()>,
    ) -> Result<()> {
        let mut backoff = Backoff::default();
        loop {
            let reply = match self.jobs().watch_jobs(request.clone()).await {
                Ok(reply) => reply,
                Err(status) => {
                    self.pause(&mut backoff, status).await.map_err(refusal)?;
                    continue;
                }
            };
            if let Some(start) = reply.metadata().get(CURSOR_HEADER) {
                request.cursor = start.to_str()?.to_owned();
            }
            let (mut changes, opened_at) = (reply.into_inner(), Instant::now());
            let status = loop {
                let change = match changes.message().await {
                    Ok(Some(change)) => change,
                    Ok(None) if !request.job_id.is_empty() => return Ok(()),
                    Ok(None) => break Cause::ShuttingDown.status("the watch was closed"),
                    Err(status) => break status,
                };

                request.cursor.clone_from(&change.cursor);
                handle(change)?;
            };
            if opened_at.elapsed() > WORKING_WATCH {
                backoff.reset();
            }
            self.pause(&mut backoff, status).await.map_err(refusal)?;
        }
    }

    /// Gives `status` back if it is not worth another try.
    async fn pause(&self, backoff: &mut Backoff, status: Status) -> Result<(), Status> {
        if !backoff.allows(&status, self.patience) {
            return Err(status);
        }
        if self.noted_at.get().is_none_or(|noted_at| noted_at.elapsed() > NOTE_INTERVAL) {
            self.noted_at.set(Some(Instant::now()));
            terminal::note(&format!("{}; trying again", describe(&status)));
        }
        backoff.pause().await;
        Ok(())
    }
}

/// A failed call, in words for the user.
pub fn refusal(status: Status) -> anyhow::Error {
    anyhow!(describe(&status))
}

/// The message of a call's reply.
pub fn answer<T>(reply: Result<tonic::Response<T>, Status>) -> Result<T> {
    reply.map(tonic::Response::into_inner).map_err(refusal)
}

/// Up to `limit` items. `page` takes a page's size and token, and gives its items and the next token.
pub async fn pages<T>(
    limit: u32,
    mut page: impl AsyncFnMut(u32, String) -> Result<(Vec<T>, String)>,
) -> Result<Vec<T>> {
    let (mut found, mut token) = (Vec::new(), String::new());
    while let wanted @ 1.. = limit.saturating_sub(found.len() as u32) {
        let (items, next_token) = page(wanted.min(MAX_PAGE_SIZE), token).await?;
        found.extend(items);
        if next_token.is_empty() {
            break;
        }
        token = next_token;
    }
    Ok(found)
}

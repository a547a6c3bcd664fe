//! Gathers finished jobs into batches, so that a long run makes neither many tiny files nor one late one.

use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};

use crate::error::LakeError;
use crate::job::Job;
use crate::standalone::Lake;
use crate::store::{Store, StoreConfig};

/// Bounds a writer's memory, at some tens of megabytes.
const BATCH_ROWS: usize = 200_000;
/// Bounds how long a finished job stays invisible, and so what a crash can lose.
const BATCH_AGE: Duration = Duration::from_secs(5);

/// Appends jobs to a lake, for a caller that is not async. Any number of writers can share a lake.
///
/// Jobs that are still pending when the writer is dropped are lost, so end with [`Writer::publish`].
#[derive(Debug)]
pub struct Writer {
    runtime: Runtime,
    lake: Lake,
    pending: Vec<Job>,
    pending_rows: usize,
    pending_since: Option<Instant>,
}

impl Writer {
    /// Creates the lake if need be.
    pub fn open(config: &StoreConfig) -> Result<Self, LakeError> {
        // A thread of its own keeps idle connections answered between batches.
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(|cause| LakeError::Io { path: config.location.clone(), cause })?;
        let lake = runtime.block_on(async { Lake::create(Store::open(config).await?).await })?;
        Ok(Self { runtime, lake, pending: Vec::new(), pending_rows: 0, pending_since: None })
    }

    pub fn push(&mut self, job: Job) -> Result<(), LakeError> {
        self.pending_rows += 1 + job.reports.layer_count() + job.reports.finding_count();
        self.pending_since.get_or_insert_with(Instant::now);
        self.pending.push(job);
        self.publish_if_due()
    }

    /// Publishes a batch that is full or has waited long enough. Call it now and then between jobs.
    pub fn publish_if_due(&mut self) -> Result<(), LakeError> {
        let overdue = self.pending_since.is_some_and(|since| since.elapsed() >= BATCH_AGE);
        if overdue || self.pending_rows >= BATCH_ROWS {
            self.publish()?;
            // Keeps the lake quick during a long run. The caller's last `tidy` reports a lasting failure.
            let _ = self.tidy();
        }
        Ok(())
    }

    /// Publishes every pending job. They are not tried again after an error, because the error may
    /// have come after they became visible.
    pub fn publish(&mut self) -> Result<(), LakeError> {
        let jobs = std::mem::take(&mut self.pending);
        (self.pending_rows, self.pending_since) = (0, None);
        if jobs.is_empty() { Ok(()) } else { self.runtime.block_on(self.lake.publish(&jobs)) }
    }

    /// See [`Lake::tidy`]. An error here loses no job.
    pub fn tidy(&self) -> Result<(), LakeError> {
        self.runtime.block_on(self.lake.tidy())
    }
}

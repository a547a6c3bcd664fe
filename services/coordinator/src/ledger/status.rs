//! The state of the queue, for operators and for autoscaling.

use std::time::Duration;

use layerguard_protocol::to_duration;
use layerguard_protocol::v1::{self, JobState};

use super::Reader;
use super::session::args;
use crate::clock::{Micros, micros, timestamp};
use crate::error::Result;

const WORKER_PRESENT_FOR: Duration = Duration::from_mins(1);

/// Six counts, and when the oldest open job was submitted.
type QueueRow = (i64, i64, i64, i64, i64, i64, Option<Micros>);

impl Reader<'_> {
    pub(crate) async fn queue_status(&mut self) -> Result<v1::GetQueueStatusResponse> {
        let sql = "SELECT (SELECT count(*) FROM jobs WHERE ended_at IS NULL AND started_at IS NULL),
                          (SELECT count(started_at) FROM jobs WHERE ended_at IS NULL),
                          (SELECT count(*) FROM scans s JOIN jobs j ON j.scan_id = s.id
                           WHERE s.state = 'dead' AND j.state = $1 AND j.retried = 0),
                          (SELECT count(lane) - count(lease_id) FROM tasks),
                          (SELECT count(lease_id) FROM tasks),
                          (SELECT count(*) FROM lake_files),
                          (SELECT min(submitted_at) FROM jobs WHERE ended_at IS NULL)";
        let row: Option<QueueRow> = self.first(sql, args![JobState::Finished as i32]).await?;
        let (queued, running, dead, waiting, leased, files, oldest) = row.unwrap_or_default();
        let (waiting_reviews, oldest_review) = self.review_backlog().await?;
        let now = self.now;
        let age = |since: Option<Micros>| {
            Some(to_duration(Duration::from_micros(since.map_or(0, |at| (now - at).max(0)).cast_unsigned())))
        };
        Ok(v1::GetQueueStatusResponse {
            queued_jobs: queued.cast_unsigned(),
            running_jobs: running.cast_unsigned(),
            dead_jobs: dead.cast_unsigned(),
            waiting_tasks: waiting.cast_unsigned(),
            leased_tasks: leased.cast_unsigned(),
            oldest_job_age: age(oldest),
            workers: self.workers().await?,
            lake_files: files.cast_unsigned(),
            waiting_reviews: waiting_reviews.cast_unsigned(),
            oldest_review_age: age(oldest_review),
        })
    }

    async fn workers(&mut self) -> Result<Vec<v1::Worker>> {
        let sql =
            "SELECT id, engine, device, (SELECT count(*) FROM tasks t WHERE t.worker_id = w.id), seen_at
                   FROM workers w WHERE seen_at >= $1 ORDER BY id";
        let worker = |(id, engine, device, leased, seen_at): (_, _, _, i64, _)| v1::Worker {
            id,
            engine,
            device,
            leased_tasks: leased.cast_unsigned(),
            seen_at: Some(timestamp(seen_at)),
        };
        let since = self.now - micros(WORKER_PRESENT_FOR);
        Ok(self.all(sql, args![since]).await?.into_iter().map(worker).collect())
    }
}

//! Gathers finished jobs into batches, so that a long run makes neither many tiny files nor one late one.

use std::time::{Duration, Instant};

use crate::error::LakeError;
use crate::job::Job;
use crate::layout::Lake;

/// Bounds a writer's memory, at some tens of megabytes.
const BATCH_ROWS: usize = 200_000;
/// Bounds how long a finished job stays invisible, and so what a crash can lose.
const BATCH_AGE: Duration = Duration::from_secs(5);

/// Appends jobs to a lake. Any number of writers, in any processes, can share a lake.
///
/// Jobs that are still pending when the writer is dropped are lost, so end with [`Writer::publish`].
#[derive(Debug)]
pub struct Writer {
    lake: Lake,
    pending: Vec<Job>,
    pending_rows: usize,
    pending_since: Option<Instant>,
}

impl Writer {
    /// Takes a lake from [`Lake::create`].
    pub fn new(lake: Lake) -> Self {
        Self { lake, pending: Vec::new(), pending_rows: 0, pending_since: None }
    }

    pub fn push(&mut self, job: Job) -> Result<(), LakeError> {
        if self.pending.first().is_some_and(|first| first.day() != job.day()) {
            self.publish()?;
        }
        self.pending_rows += 1 + job.report.layers.len() + job.report.findings.len();
        self.pending_since.get_or_insert_with(Instant::now);
        self.pending.push(job);
        self.publish_if_due()
    }

    /// Publishes a batch that is full or has waited long enough. Call it now and then between jobs.
    pub fn publish_if_due(&mut self) -> Result<(), LakeError> {
        let overdue = self.pending_since.is_some_and(|since| since.elapsed() >= BATCH_AGE);
        if overdue || self.pending_rows >= BATCH_ROWS { self.publish() } else { Ok(()) }
    }

    /// Publishes every pending job. They are not tried again after an error, because the error may
    /// have come after they became visible.
    pub fn publish(&mut self) -> Result<(), LakeError> {
        let jobs = std::mem::take(&mut self.pending);
        (self.pending_rows, self.pending_since) = (0, None);
        match jobs.first() {
            Some(first) => self.lake.publish(first.day(), &jobs),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use arrow::util::pretty::pretty_format_batches;
    use futures::TryStreamExt;
    use layerguard_detect::{LayerReport, Report};

    use super::*;

    fn job(finished_at: &str, layers: u32) -> Job {
        let time = finished_at.parse().unwrap();
        let layer = |layer| LayerReport {
            layer,
            lines: [1, 2],
            z_mm: 0.2,
            thickness_mm: 0.2,
            duration_s: 1.0,
            filament_mm: 1.0,
            printed_mm: 1.0,
            travel_mm: 1.0,
            nozzle_temp_c: None,
            bed_temp_c: None,
            fan_percent: 0.0,
            scores: [0.0; 7],
        };
        Job {
            id: Job::new_id(),
            submitted_at: time,
            started_at: time,
            finished_at: time,
            path: "part.gcode".into(),
            printer: None,
            order_id: None,
            labels: [("line".to_owned(), "north".to_owned())].into(),
            config_digest: "digest".to_owned(),
            model_version: "1".to_owned(),
            device: "cpu".to_owned(),
            report: Report { layers: (0..layers).map(layer).collect(), ..Report::failed("unused") },
        }
    }

    fn published(jobs: impl IntoIterator<Item = Job>) -> (tempfile::TempDir, Lake) {
        let folder = tempfile::tempdir().unwrap();
        let lake = Lake::create(folder.path()).unwrap();
        let mut writer = Writer::new(lake.clone());
        jobs.into_iter().for_each(|job| writer.push(job).unwrap());
        writer.publish().unwrap();
        (folder, lake)
    }

    #[test]
    fn many_jobs_make_a_few_bounded_batches() {
        let (_folder, lake) = published((0..10_000).map(|_| job("2026-03-14T12:00:00Z", 49)));
        // 500,000 rows need three batches. A stalled machine may close some early.
        assert!((3..10).contains(&lake.batches().unwrap().len()));
    }

    #[test]
    fn a_batch_ends_at_midnight_and_reads_back_exactly() {
        let (folder, lake) = published([job("2026-03-14T23:59:59Z", 1), job("2026-03-15T00:00:00Z", 2)]);
        assert!(folder.path().join("data/2026-03-14").is_dir());
        assert!(folder.path().join("data/2026-03-15").is_dir());

        let sql =
            "SELECT jobs.day, labels['line'] AS line, count(*) AS n FROM jobs JOIN layers USING (job_id)
                   WHERE z_mm = 0.2 GROUP BY 1, 2 ORDER BY 1";
        let rows = async { lake.query(sql).await.unwrap().try_collect::<Vec<_>>().await.unwrap() };
        let rows = tokio::runtime::Runtime::new().unwrap().block_on(rows);
        let table = pretty_format_batches(&rows).unwrap().to_string();
        assert!(table.contains("| 2026-03-14 | north | 1 |\n| 2026-03-15 | north | 2 |"), "{table}");
    }
}

//! Scans: the work on some bytes under one configuration, shared by every job that asks for it.
//!
//! A scan is `open` while it has tasks. It ends as `done` with a verdict that later jobs reuse, as `dead`
//! after a failure of ours, or as `abandoned` when no job wants it any more.

use std::time::Duration;

use layerguard_detect::{ENGINE, Report, Reports};
use layerguard_protocol::v1::{self, JobState, TaskKind, Verdict};
use prost::Message;

use super::pins::Pin;
use super::session::args;
use super::{Reader, Txn, new_id};
use crate::clock::micros;
use crate::error::{Error, Result};

/// How long the workers of an engine may be silent before its scans start again on this one.
const ENGINE_GONE_AFTER: Duration = Duration::from_mins(2);

/// A scan that a new job may share.
pub(super) struct LiveScan {
    pub id: String,
    priority: i32,
    pub is_done: bool,
}

/// A file's reports in the forms that the ledger keeps, made before a transaction begins.
pub(crate) struct Outcome {
    pub verdict: Verdict,
    error: String,
    /// A job that holds nothing but its plates and their verdict.
    plates: Vec<u8>,
    report: Vec<u8>,
}

impl Outcome {
    pub(crate) fn new(reports: &Reports, encoded: Vec<u8>) -> Self {
        let mut job = v1::Job::default();
        job.set_plates(reports.iter().map(Into::into).collect());
        Self {
            verdict: job.verdict(),
            error: job.error.replace('\0', ""),
            plates: job.encode_to_vec(),
            report: encoded,
        }
    }
}

impl Reader<'_> {
    pub(super) async fn live_scan(&mut self, sha256: &str, config_digest: &str) -> Result<Option<LiveScan>> {
        let sql = "SELECT id, priority, state FROM scans
                   WHERE sha256 = $1 AND config_digest = $2 AND state IN ('open', 'done')";
        let row: Option<(String, i32, String)> = self.first(sql, args![sha256, config_digest]).await?;
        Ok(row.map(|(id, priority, state)| LiveScan { id, priority, is_done: state == "done" }))
    }

    /// Some jobs whose scan has ended and whose rows are not published yet.
    pub(crate) async fn unsettled_jobs(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT j.id FROM jobs j WHERE j.ended_at IS NULL
                   AND (SELECT s.state FROM scans s WHERE s.id = j.scan_id) <> 'open'
                   ORDER BY j.priority DESC, j.submitted_at LIMIT 64";
        self.values(sql, args![]).await
    }

    /// The job, with its scan's device, and the encoded report, if it is one of [`Self::unsettled_jobs`].
    pub(crate) async fn unsettled_job(&mut self, id: &str) -> Result<Option<(v1::Job, Vec<u8>)>> {
        let record = self.job_record(id, None).await?;
        let sql = "SELECT s.device, r.report FROM results r JOIN scans s ON s.id = r.scan_id WHERE s.id = $1";
        let result =
            if record.job.has_ended() { None } else { self.first(sql, args![record.scan_id]).await? };
        Ok(result.map(|(device, report)| (v1::Job { device, ..record.job }, report)))
    }

    pub(super) async fn plates(&mut self, scan_id: &str) -> Result<Vec<v1::Plate>> {
        let plates: Vec<u8> =
            self.value("SELECT plates FROM results WHERE scan_id = $1", args![scan_id]).await?;
        Ok(v1::Job::decode(plates.as_slice()).map_err(Error::record)?.plates)
    }

    pub(crate) async fn report(
        &mut self,
        job_id: &str,
        printers: Option<&[String]>,
    ) -> Result<v1::GetReportResponse> {
        let record = self.job_record(job_id, printers).await?;
        if record.job.state() != JobState::Finished {
            return Err(Error::job_not_finished(&record.job));
        }
        let sql =
            "SELECT r.report, s.profile FROM results r JOIN scans s ON s.id = r.scan_id WHERE s.id = $1";
        let row = self.first(sql, args![record.scan_id]).await?;
        let (report, profile_toml): (Vec<u8>, String) = row.ok_or(sqlx::Error::RowNotFound)?;
        Ok(v1::GetReportResponse { reports_json: report.into(), profile_toml })
    }

    /// Open scans of another engine whose workers have all gone, while workers of this one are here.
    pub(crate) async fn stranded_scans(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT s.id FROM scans s WHERE s.state = 'open' AND s.engine <> $1 AND s.created_at < $2
                   AND NOT EXISTS (SELECT 1 FROM workers w WHERE w.engine = s.engine AND w.seen_at >= $2)
                   AND EXISTS (SELECT 1 FROM workers w WHERE w.engine = $1 AND w.seen_at >= $2) LIMIT 100";
        self.values(sql, args![ENGINE, self.now - micros(ENGINE_GONE_AFTER)]).await
    }
}

impl Txn<'_> {
    /// Returns the scan's id, and whether it was there already.
    pub(super) async fn find_or_open_scan(
        &mut self,
        sha256: &str,
        size_bytes: u64,
        pin: &Pin,
        priority: i32,
    ) -> Result<(String, bool)> {
        if let Some(scan) = self.live_scan(sha256, &pin.config_digest).await? {
            if !scan.is_done && priority > scan.priority {
                self.execute("UPDATE scans SET priority = $2 WHERE id = $1", args![&scan.id, priority])
                    .await?;
                self.requeue_waiting_tasks(&scan.id).await?;
            }
            return Ok((scan.id, true));
        }
        let id = new_id();
        let sql = "INSERT INTO scans (id, state, sha256, size_bytes, config_digest, engine, pack_digest,
                                      model_version, profile, priority, created_at, watchlist_revision, watchlist_digest)
                   VALUES ($1, 'open', $2, $3, $4, $5, $6, (SELECT version FROM packs WHERE digest = $6), $7, $8, $9,
                           $10, $11)";
        let Pin { pack_digest, watchlist, profile, config_digest } = pin;
        let mut values =
            args![&id, sha256, size_bytes, config_digest, ENGINE, pack_digest, profile, priority, self.now];
        values.extend(args![watchlist.number, &watchlist.digest]);
        self.execute(sql, values).await?;
        let kind = if size_bytes <= self.ledger.config.tasks.shard_bytes {
            TaskKind::Whole
        } else {
            TaskKind::Index
        };
        self.add_tasks(&id, kind, std::slice::from_ref(&(0..size_bytes))).await?;
        Ok((id, false))
    }

    pub(crate) async fn finish_scan(&mut self, id: &str, outcome: Outcome, device: &str) -> Result<()> {
        self.execute("UPDATE scans SET device = $2 WHERE id = $1", args![id, device]).await?;
        self.end_scan(id, "done", outcome).await
    }

    pub(super) async fn kill_scan(&mut self, id: &str, cause: &str) -> Result<()> {
        let row = self.first("SELECT sha256, size_bytes FROM scans WHERE id = $1", args![id]).await?;
        let (sha256, size_bytes): (String, i64) = row.ok_or(sqlx::Error::RowNotFound)?;
        let reports = Reports::from(Report {
            sha256: Some(sha256),
            size_bytes: Some(size_bytes.cast_unsigned()),
            ..Report::failed(cause)
        });
        self.end_scan(id, "dead", Outcome::new(&reports, reports.encode())).await
    }

    async fn end_scan(&mut self, id: &str, state: &str, outcome: Outcome) -> Result<()> {
        let Outcome { verdict, error, plates, report } = outcome;
        let sql = "UPDATE scans SET state = $2, verdict = $3, error = $4 WHERE id = $1 AND state = 'open'";
        if self.execute(sql, args![id, state, verdict as i32, error]).await? == 0 {
            return Err(Error::record(format!("scan {id} has a task, but is not open")));
        }
        self.execute(
            "INSERT INTO results (scan_id, plates, report) VALUES ($1, $2, $3)",
            args![id, plates, report],
        )
        .await?;
        self.drop_tasks(id).await
    }

    pub(super) async fn abandon_if_unwanted(&mut self, id: &str) -> Result<()> {
        let sql = "UPDATE scans SET state = 'abandoned' WHERE id = $1 AND state = 'open'
                   AND NOT EXISTS (SELECT 1 FROM jobs WHERE scan_id = $1 AND ended_at IS NULL)";
        if self.execute(sql, args![id]).await? == 1 {
            self.drop_tasks(id).await?;
        }
        Ok(())
    }

    /// Starts a stranded scan's jobs again from nothing, on this engine and the active pack and watchlist.
    pub(crate) async fn adopt(&mut self, id: &str) -> Result<()> {
        let sql = "SELECT sha256, size_bytes, profile, priority FROM scans WHERE id = $1 AND state = 'open'";
        let row: Option<(String, i64, String, i32)> = self.first(sql, args![id]).await?;
        let Some((sha256, size_bytes, profile, priority)) = row else { return Ok(()) };
        let Ok(pin) = Pin::new(self.active_pack().await?, self.watchlist_revision().await?, profile) else {
            return self
                .kill_scan(id, "the job's engine is gone, and this one cannot read its printer profile")
                .await;
        };
        let (successor, _) =
            self.find_or_open_scan(&sha256, size_bytes.cast_unsigned(), &pin, priority).await?;
        self.execute(
            "UPDATE jobs SET scan_id = $2 WHERE scan_id = $1 AND ended_at IS NULL",
            args![id, successor],
        )
        .await?;
        self.abandon_if_unwanted(id).await
    }
}

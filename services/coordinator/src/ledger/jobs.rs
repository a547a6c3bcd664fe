//! Jobs: what callers submit, look up and cancel.

use layerguard_lake::DataFile;
use layerguard_protocol::v1::{self, JobState, ReviewState, Verdict};
use layerguard_protocol::{Cause, from_timestamp};
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, FromRow, Row};

use super::conditions::Conditions;
use super::decisions::{DecisionRecord, decision_columns};
use super::session::{Arg, args, from_json, to_json};
use super::{Reader, Txn};
use crate::clock::{Micros, timestamp};
use crate::error::{Error, Result};

/// `|| ''` keeps the planner from going through all of a printer's jobs for each of its reviews.
pub(super) const JOB_TABLES: &str = "jobs j JOIN scans s ON s.id = j.scan_id
    LEFT JOIN reviews r ON r.sha256 = s.sha256 AND r.printer = j.printer || ''
    LEFT JOIN decisions d ON d.seq = r.decision_seq";
pub(super) const JOB_COLUMNS: &str = concat!("j.id, j.seq, j.scan_id, j.state, j.file_name, j.idempotency_key, j.printer,
    j.order_id, j.labels, j.priority, j.reused, j.source_job_id, j.submitted_at, j.started_at, j.ended_at,
    s.state AS scan_state, s.sha256, s.size_bytes, s.config_digest, s.model_version, s.device, s.verdict, s.error,
    j.submitter, r.review, ", decision_columns!());

pub(crate) struct JobRecord {
    pub seq: i64,
    pub scan_id: String,
    /// Without its plates.
    pub job: v1::Job,
}

impl FromRow<'_, AnyRow> for JobRecord {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        let time = |column| row.try_get::<Option<Micros>, _>(column).map(|time| time.map(timestamp));
        let job = v1::Job {
            id: row.try_get("id")?,
            state: row.try_get("state")?,
            verdict: row.try_get("verdict")?,
            error: row.try_get("error")?,
            plates: Vec::new(),
            file_name: row.try_get("file_name")?,
            size_bytes: row.try_get::<i64, _>("size_bytes")?.cast_unsigned(),
            sha256: row.try_get("sha256")?,
            idempotency_key: row.try_get::<Option<String>, _>("idempotency_key")?.unwrap_or_default(),
            printer: row.try_get("printer")?,
            order_id: row.try_get("order_id")?,
            labels: from_json(row.try_get("labels")?)?,
            priority: row.try_get("priority")?,
            config_digest: row.try_get("config_digest")?,
            model_version: row.try_get("model_version")?,
            device: row.try_get("device")?,
            reused: row.try_get::<i64, _>("reused")? != 0,
            dead: row.try_get::<&str, _>("scan_state")? == "dead",
            source_job_id: row.try_get("source_job_id")?,
            submitted_at: time("submitted_at")?,
            started_at: time("started_at")?,
            finished_at: time("ended_at")?,
            submitter: row.try_get("submitter")?,
            review: row.try_get::<Option<i32>, _>("review")?.unwrap_or_default(),
            decision: DecisionRecord::from_row(row)?.0.map(|(_, decision)| decision),
        };
        let state = job.state;
        Ok(Self { seq: row.try_get("seq")?, scan_id: row.try_get("scan_id")?, job }.rewind_to(state))
    }
}

impl JobRecord {
    /// Hides what the job did not have yet in `state`. A scan's verdict is a job's only once its rows are
    /// published.
    pub(super) fn rewind_to(mut self, state: i32) -> Self {
        let job = &mut self.job;
        job.state = state;
        if job.state() != JobState::Finished {
            (job.verdict, job.error, job.dead, job.device) = Default::default();
        }
        job.reused &= !job.dead;
        let is_reviewed = match job.verdict() {
            Verdict::Review | Verdict::Block => true,
            Verdict::Pass => job.review() == ReviewState::Rejected,
            Verdict::Error | Verdict::Unspecified => false,
        };
        if !is_reviewed {
            (job.review, job.decision) = Default::default();
        }
        if !job.has_ended() {
            job.finished_at = None;
        }
        if job.state() == JobState::Queued {
            job.started_at = None;
        }
        self
    }
}

impl Conditions {
    fn add_filter(&mut self, filter: &v1::JobFilter) -> Result<()> {
        let sha256 = filter.sha256.to_ascii_lowercase();
        let texts = [
            ("j.printer = ?", &filter.printer),
            ("j.order_id = ?", &filter.order_id),
            ("s.sha256 = ?", &sha256),
            ("j.submitter = ?", &filter.submitter),
            // Unlike LIKE, this gives no character a meaning.
            ("replace(lower(j.file_name), lower(?), '') <> lower(j.file_name)", &filter.file_name_contains),
        ];
        for (condition, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
            self.add(condition, args![text]);
        }
        for (name, value) in &filter.labels {
            self.add("j.id IN (SELECT job_id FROM labels WHERE name = ? AND value = ?)", args![name, value]);
        }
        let times = [
            ("j.submitted_at >= ?", filter.submitted_after),
            ("j.submitted_at < ?", filter.submitted_before),
        ];
        for (condition, time) in times.into_iter().filter(|(_, time)| time.is_some()) {
            let time =
                from_timestamp(time).ok_or_else(|| Error::invalid("a time in the filter is out of range"))?;
            self.add(condition, args![time.timestamp_micros()]);
        }
        if filter.state != 0 {
            self.add("j.state = ?", args![filter.state]);
        }
        if filter.verdict != 0 {
            self.add("j.state = ? AND s.verdict = ?", args![JobState::Finished as i32, filter.verdict]);
        }
        if filter.review != 0 {
            let best = if filter.review() == ReviewState::Rejected { Verdict::Pass } else { Verdict::Review };
            self.add(
                "j.state = ? AND r.review = ? AND s.verdict BETWEEN ? AND ?",
                args![JobState::Finished as i32, filter.review, best as i32, Verdict::Block as i32],
            );
        }
        if filter.dead {
            self.add("j.state = ? AND s.state = 'dead' AND j.retried = 0", args![JobState::Finished as i32]);
        }
        Ok(())
    }
}

/// A page of jobs, newest first.
pub(crate) struct Selection<'a> {
    pub filter: &'a v1::JobFilter,
    /// `None` means all.
    pub printers: Option<&'a [String]>,
    pub before_seq: i64,
    pub limit: u32,
}

/// What the ledger knows about a submission before its bytes arrive.
pub(crate) struct Submission {
    /// The job that its idempotency key made.
    pub replay: Option<v1::Job>,
    /// A job for the same bytes and configuration has left them in the store.
    pub is_stored: bool,
}

impl Reader<'_> {
    pub(super) async fn jobs_where(&mut self, clause: &str, args: Vec<Arg>) -> Result<Vec<JobRecord>> {
        self.all(AssertSqlSafe(format!("SELECT {JOB_COLUMNS} FROM {JOB_TABLES} WHERE {clause}")), args).await
    }

    /// A job on another printer is as unknown as one that does not exist.
    pub(super) async fn job_record(&mut self, id: &str, printers: Option<&[String]>) -> Result<JobRecord> {
        let mut conditions = Conditions::on_printers(printers);
        conditions.add("j.id = ?", args![id]);
        let found = self.jobs_where(&conditions.sql, conditions.args).await?.pop();
        found.ok_or_else(|| Error::refused(Cause::UnknownJob, format!("there is no job {id:?}")))
    }

    pub(crate) async fn job(&mut self, id: &str, printers: Option<&[String]>) -> Result<v1::Job> {
        let record = self.job_record(id, printers).await?;
        self.with_plates(record).await
    }

    pub(crate) async fn job_without_plates(
        &mut self,
        id: &str,
        printers: Option<&[String]>,
    ) -> Result<v1::Job> {
        Ok(self.job_record(id, printers).await?.job)
    }

    pub(super) async fn with_plates(
        &mut self,
        JobRecord { scan_id, mut job, .. }: JobRecord,
    ) -> Result<v1::Job> {
        if job.state() == JobState::Finished {
            job.set_plates(self.plates(&scan_id).await?);
        }
        Ok(job)
    }

    pub(crate) async fn jobs(&mut self, selection: Selection<'_>) -> Result<Vec<JobRecord>> {
        let mut conditions = Conditions::on_printers(selection.printers);
        conditions.add_filter(selection.filter)?;
        conditions.add("j.seq < ? ORDER BY j.seq DESC LIMIT ?", args![selection.before_seq, selection.limit]);
        self.jobs_where(&conditions.sql, conditions.args).await
    }

    /// Refuses a submission that cannot be accepted, whatever its bytes.
    pub(crate) async fn preview(&mut self, header: &v1::SubmitHeader) -> Result<Submission> {
        if let Some(job) = self.replay(header).await? {
            return Ok(Submission { replay: Some(job), is_stored: true });
        }
        let pin = self.pin(&header.printer).await?;
        let scan = self.live_scan(&header.sha256, &pin.config_digest).await?;
        if !scan.as_ref().is_some_and(|scan| scan.is_done) {
            self.check_queue_depth().await?;
        }
        // After a failure the bytes are stored afresh, in case the stored copy was its cause.
        Ok(Submission {
            replay: None,
            is_stored: scan.is_some() && self.upload_key(&header.sha256).await?.is_some(),
        })
    }

    async fn replay(&mut self, header: &v1::SubmitHeader) -> Result<Option<v1::Job>> {
        let key = &header.idempotency_key;
        if key.is_empty() {
            return Ok(None);
        }
        let Some(record) = self.jobs_where("j.idempotency_key = $1", args![key]).await?.pop() else {
            return Ok(None);
        };
        let other = match &record.job {
            job if job.printer != header.printer => "another printer",
            job if job.sha256 != header.sha256 => "other bytes",
            _ => return self.with_plates(record).await.map(Some),
        };
        Err(Error::refused(
            Cause::IdempotencyConflict,
            format!("the idempotency key {key:?} was used with {other}"),
        ))
    }

    /// Rescans and retries do not count, so that they never shut submissions out.
    async fn check_queue_depth(&mut self) -> Result<()> {
        let limit = self.ledger.config.limits.queued_jobs;
        let sql = "SELECT count(*) FROM jobs WHERE ended_at IS NULL AND source_job_id = ''";
        if self.value::<i64>(sql, args![]).await? >= limit.into() {
            return Err(Error::refused(
                Cause::QueueFull,
                format!("the queue holds its limit of {limit} jobs"),
            ));
        }
        Ok(())
    }
}

impl Txn<'_> {
    /// `upload_key` is where the bytes were stored, unless the preview found them stored.
    pub(crate) async fn submit(
        &mut self,
        job_id: &str,
        header: &v1::SubmitHeader,
        submitter: &str,
        upload_key: Option<&str>,
    ) -> Result<v1::SubmitResponse> {
        if let Some(job) = self.preview(header).await?.replay {
            if let Some(key) = upload_key {
                self.discard(key, self.now).await?;
            }
            return Ok(v1::SubmitResponse { job: Some(job), replayed: true });
        }
        self.keep_upload(&header.sha256, upload_key).await?;
        self.create_job(job_id, header, submitter, "").await?;
        Ok(v1::SubmitResponse { job: Some(self.job(job_id, None).await?), replayed: false })
    }

    pub(super) async fn create_job(
        &mut self,
        id: &str,
        header: &v1::SubmitHeader,
        submitter: &str,
        source_job_id: &str,
    ) -> Result<()> {
        let pin = self.pin(&header.printer).await?;
        let (scan_id, reused) =
            self.find_or_open_scan(&header.sha256, header.size_bytes, &pin, header.priority).await?;
        let seq = self.record_event(id, JobState::Queued).await?;
        let sql = "INSERT INTO jobs (id, seq, scan_id, state, file_name, idempotency_key, printer, order_id, labels,
                                     priority, reused, source_job_id, submitted_at, submitter)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)";
        let values = args![
            id,
            seq,
            &scan_id,
            JobState::Queued as i32,
            &header.file_name,
            Some(header.idempotency_key.as_str()).filter(|key| !key.is_empty()),
            &header.printer,
            &header.order_id,
            to_json(&header.labels),
            header.priority,
            reused,
            source_job_id,
            self.now,
            submitter,
        ];
        self.execute(sql, values).await?;
        for (name, value) in &header.labels {
            self.execute(
                "INSERT INTO labels (name, value, job_id) VALUES ($1, $2, $3)",
                args![name, value, id],
            )
            .await?;
        }
        if reused
            && self.exists("SELECT 1 FROM tasks WHERE scan_id = $1 AND attempts > 0", args![&scan_id]).await?
        {
            self.start_jobs(&scan_id).await?;
        }
        Ok(())
    }

    pub(super) async fn start_jobs(&mut self, scan_id: &str) -> Result<()> {
        let sql = "UPDATE jobs SET state = $2, started_at = $3
                   WHERE scan_id = $1 AND started_at IS NULL AND ended_at IS NULL RETURNING id";
        let values = args![scan_id, JobState::Running as i32, self.now];
        for id in self.values::<String>(sql, values).await? {
            self.record_event(&id, JobState::Running).await?;
        }
        Ok(())
    }

    /// Gives a job its verdict and its rows together, and says whether it did. A job that has ended gets
    /// neither, which is why no row is ever published twice.
    pub(crate) async fn publish(
        &mut self,
        id: &str,
        finished_at: Micros,
        files: &[DataFile],
    ) -> Result<bool> {
        if !self.end_job(id, JobState::Finished, finished_at).await? {
            for file in files {
                self.discard(&file.key, self.now).await?;
            }
            return Ok(false);
        }
        self.execute(
            "UPDATE jobs SET started_at = coalesce(started_at, submitted_at) WHERE id = $1",
            args![id],
        )
        .await?;
        self.list_new_rows(id, files).await?;
        Ok(true)
    }

    pub(crate) async fn cancel(&mut self, id: &str, printers: Option<&[String]>) -> Result<v1::Job> {
        let JobRecord { scan_id, job, .. } = self.job_record(id, printers).await?;
        if job.state() == JobState::Finished {
            return Err(Error::refused(Cause::JobFinished, format!("job {id} has its verdict already")));
        }
        self.end_job(id, JobState::Cancelled, self.now).await?;
        self.abandon_if_unwanted(&scan_id).await?;
        self.withdraw_parcel(id).await?;
        self.job(id, None).await
    }

    async fn end_job(&mut self, id: &str, state: JobState, at: Micros) -> Result<bool> {
        let sql = "UPDATE jobs SET state = $2, ended_at = $3 WHERE id = $1 AND ended_at IS NULL";
        let was_open = self.execute(sql, args![id, state as i32, at]).await? == 1;
        if was_open {
            let event = self.record_event(id, state).await?;
            self.triage(id, event).await?;
        }
        Ok(was_open)
    }
}

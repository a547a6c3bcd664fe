//! The review queue. A review is of some bytes on one printer, however many jobs brought them.

use layerguard_protocol::v1::{self, DecisionKind, ReviewState, Verdict};
use sqlx::AssertSqlSafe;

use super::conditions::Conditions;
use super::jobs::{JOB_COLUMNS, JOB_TABLES, JobRecord};
use super::session::args;
use super::{Reader, Txn};
use crate::clock::{Micros, timestamp};
use crate::error::Result;

/// What a review's state follows from.
pub(super) struct Review {
    sha256: String,
    printer: String,
    state: ReviewState,
    /// The latest flagged job, and the latest that passed.
    pub flagged_seq: i64,
    passed_seq: i64,
    /// The latest decision, with its number.
    pub decision: Option<(i64, v1::Decision)>,
}

impl Review {
    /// The release or rejection that is in force.
    pub(super) fn standing(&self) -> Option<&v1::Decision> {
        let (_, decision) = self.decision.as_ref()?;
        matches!(decision.kind(), DecisionKind::Release | DecisionKind::Reject).then_some(decision)
    }

    fn next_state(&self) -> ReviewState {
        match self.standing().map(v1::Decision::kind) {
            Some(DecisionKind::Release) => ReviewState::Released,
            Some(_) => ReviewState::Rejected,
            None if self.passed_seq > self.flagged_seq => ReviewState::PassedLater,
            None => ReviewState::Waiting,
        }
    }
}

/// A page of the queue, each entry with its place in it, and the length of the whole.
pub(crate) struct QueuePage {
    pub entries: Vec<(i64, v1::ReviewQueueEntry)>,
    pub total: u64,
}

impl Reader<'_> {
    /// Its state is unspecified if the job's bytes were never flagged on its printer.
    pub(super) async fn review_of(&mut self, job: &v1::Job) -> Result<Review> {
        let (sha256, printer) = (job.sha256.clone(), job.printer.clone());
        let sql = "SELECT review, flagged_seq, passed_seq FROM reviews WHERE sha256 = $1 AND printer = $2";
        let row: Option<(i32, i64, i64)> = self.first(sql, args![&sha256, &printer]).await?;
        let (state, flagged_seq, passed_seq) = row.unwrap_or_default();
        let decision = if row.is_some() { self.last_decision(&sha256, &printer).await? } else { None };
        let state = state.try_into().unwrap_or_default();
        Ok(Review { sha256, printer, state, flagged_seq, passed_seq, decision })
    }

    /// Those that have waited longest come first.
    pub(crate) async fn review_queue(
        &mut self,
        caller: &v1::Token,
        printers: Option<&[String]>,
        after: i64,
        limit: u32,
    ) -> Result<QueuePage> {
        let waiting = || {
            let mut conditions = Conditions::on_printers_in("r.printer", printers);
            conditions.add("r.review = ?", args![ReviewState::Waiting as i32]);
            conditions
        };
        let Conditions { sql, args } = waiting();
        let sql = format!("SELECT count(*) FROM reviews r WHERE {sql}");
        let total = self.value::<i64>(AssertSqlSafe(sql), args).await?.cast_unsigned();

        let mut conditions = waiting();
        conditions.add(
            "j.seq = r.flagged_seq AND r.queued_seq > ? ORDER BY r.queued_seq LIMIT ?",
            args![after, limit],
        );
        let Conditions { sql, args } = conditions;
        let sql = format!("SELECT r.queued_seq, r.queued_at, {JOB_COLUMNS} FROM {JOB_TABLES} WHERE {sql}");
        let mut entries = Vec::new();
        for Queued { seq, at, record } in self.all(AssertSqlSafe(sql), args).await? {
            let own_submission = self.has_submitted(caller, &record.job.sha256).await?;
            let (job, waiting_since) = (Some(record.job), Some(timestamp(at)));
            entries.push((seq, v1::ReviewQueueEntry { job, waiting_since, own_submission }));
        }
        Ok(QueuePage { entries, total })
    }

    /// The queue's length, and since when its first entry has waited.
    pub(super) async fn review_backlog(&mut self) -> Result<(i64, Option<Micros>)> {
        let sql = "SELECT count(*), min(queued_at) FROM reviews WHERE review = $1";
        Ok(self.first(sql, args![ReviewState::Waiting as i32]).await?.unwrap_or_default())
    }
}

impl Txn<'_> {
    /// Takes in the verdict that a job got at `event`: it may join the queue, leave it, or end a release.
    pub(super) async fn triage(&mut self, job_id: &str, event: i64) -> Result<()> {
        let record = self.job_record(job_id, None).await?;
        let mut review = self.review_of(&record.job).await?;
        match record.job.verdict() {
            Verdict::Review | Verdict::Block => {
                review.flagged_seq = review.flagged_seq.max(record.seq);
                self.lapse_if_outdated(&mut review, &record).await?;
            }
            Verdict::Pass if review.state != ReviewState::Unspecified => {
                review.passed_seq = review.passed_seq.max(record.seq);
            }
            _ => return Ok(()),
        }
        self.save_review(&mut review, event).await
    }

    /// Also notes the new state on `event`, for watchers who come later.
    pub(super) async fn save_review(&mut self, review: &mut Review, event: i64) -> Result<()> {
        let before = std::mem::replace(&mut review.state, ReviewState::Unspecified);
        review.state = review.next_state();
        let (state, decision_seq) = (review.state as i32, review.decision.as_ref().map(|(seq, _)| *seq));
        let sql = "INSERT INTO reviews (sha256, printer, review, flagged_seq, passed_seq, decision_seq,
                                        queued_seq, queued_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
                   ON CONFLICT (sha256, printer) DO UPDATE
                   SET review = $3, flagged_seq = $4, passed_seq = $5, decision_seq = $6,
                       queued_seq = CASE WHEN reviews.review = $3 THEN reviews.queued_seq ELSE $7 END,
                       queued_at = CASE WHEN reviews.review = $3 THEN reviews.queued_at ELSE $8 END";
        let Review { sha256, printer, flagged_seq, passed_seq, .. } = &*review;
        let values = args![sha256, printer, state, *flagged_seq, *passed_seq, decision_seq, event, self.now];
        self.execute(sql, values).await?;
        let sql = "UPDATE events SET review = $2, decision_seq = $3 WHERE seq = $1";
        self.execute(sql, args![event, state, decision_seq]).await?;

        // The upload may be far past its retention, and whoever doubts the decision will want to see it.
        if before == ReviewState::Waiting && review.state != before {
            self.execute("UPDATE uploads SET used_at = $2 WHERE sha256 = $1", args![sha256, self.now])
                .await?;
        }
        Ok(())
    }
}

struct Queued {
    seq: i64,
    at: Micros,
    record: JobRecord,
}

impl sqlx::FromRow<'_, sqlx::any::AnyRow> for Queued {
    fn from_row(row: &sqlx::any::AnyRow) -> sqlx::Result<Self> {
        use sqlx::Row;
        Ok(Self {
            seq: row.try_get("queued_seq")?,
            at: row.try_get("queued_at")?,
            record: JobRecord::from_row(row)?,
        })
    }
}

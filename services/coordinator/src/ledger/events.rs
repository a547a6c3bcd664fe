//! The history of jobs' states and of decisions, which watchers follow.

use layerguard_protocol::v1::{self, JobState};
use sqlx::AssertSqlSafe;

use super::conditions::Conditions;
use super::decisions::DecisionRecord;
use super::jobs::{JOB_COLUMNS, JobRecord};
use super::session::args;
use super::{Reader, Txn};
use crate::error::Result;

pub(crate) struct Event {
    pub seq: i64,
    /// As it was just after the change.
    pub job: v1::Job,
    /// The change, if it was a decision.
    pub decision: Option<v1::Decision>,
}

impl Txn<'_> {
    /// Returns the event's number.
    pub(super) async fn record_event(&mut self, job_id: &str, state: JobState) -> Result<i64> {
        self.has_news = true;
        let sql = "INSERT INTO events (seq, job_id, state)
                   SELECT coalesce(max(seq), 0) + 1, $1, $2 FROM events RETURNING seq";
        self.value(sql, args![job_id, state as i32]).await
    }
}

impl Reader<'_> {
    pub(crate) async fn last_event(&mut self) -> Result<i64> {
        self.value("SELECT coalesce(max(seq), 0) FROM events", args![]).await
    }

    /// The numbers of the next few events, with each job that they concern.
    pub(crate) async fn changed_jobs(&mut self, after: i64) -> Result<Vec<(i64, String)>> {
        // `|| ''` keeps the planner from going through all of the printer's jobs.
        let sql = "SELECT seq, job_id FROM events WHERE seq > $1 AND seq <= $1 + 1000
                   UNION SELECT d.seq, j.id FROM decisions d JOIN scans s ON s.sha256 = d.sha256
                         JOIN jobs j ON j.scan_id = s.id AND j.printer || '' = d.printer
                         WHERE d.seq > $1 AND d.seq <= $1 + 1000
                   ORDER BY 1";
        self.all(sql, args![after]).await
    }

    /// The next few events of one job or of all, on the given printers or on all. Those of one job include
    /// every decision on its bytes and printer since it finished.
    pub(crate) async fn events(
        &mut self,
        after: i64,
        job: Option<&v1::Job>,
        printers: Option<&[String]>,
    ) -> Result<Vec<Event>> {
        let mut conditions = Conditions::on_printers(printers);
        conditions.add("r.seq > ?", args![after]);
        match job {
            None => conditions.add("j.id = r.job_id", args![]),
            Some(v1::Job { id, sha256, printer, .. }) => conditions.add(
                "j.id = ? AND r.seq IN (
                     SELECT seq FROM events WHERE job_id = ?
                     UNION SELECT seq FROM decisions WHERE sha256 = ? AND printer = ?
                           AND seq > (SELECT min(seq) FROM events WHERE job_id = ? AND state = ?))",
                args![id, id, sha256, printer, id, JobState::Finished as i32],
            ),
        }
        let Conditions { sql, args } = conditions;
        // The event stands in for the review, so that the job shows it as it was then.
        let sql = format!(
            "SELECT r.seq AS event_seq, r.state AS event_state, {JOB_COLUMNS}
             FROM events r CROSS JOIN jobs j JOIN scans s ON s.id = j.scan_id
             LEFT JOIN decisions d ON d.seq = r.decision_seq WHERE {sql} ORDER BY r.seq LIMIT 64"
        );
        let mut events = Vec::new();
        for EventRecord { seq, state, job, decision } in self.all(AssertSqlSafe(sql), args).await? {
            events.push(Event { seq, job: self.with_plates(job.rewind_to(state)).await?, decision });
        }
        Ok(events)
    }
}

struct EventRecord {
    seq: i64,
    state: i32,
    job: JobRecord,
    decision: Option<v1::Decision>,
}

impl sqlx::FromRow<'_, sqlx::any::AnyRow> for EventRecord {
    fn from_row(row: &sqlx::any::AnyRow) -> sqlx::Result<Self> {
        use sqlx::Row;
        let seq = row.try_get("event_seq")?;
        let own_decision = DecisionRecord::from_row(row)?.0.filter(|(decision_seq, _)| *decision_seq == seq);
        Ok(Self {
            seq,
            decision: own_decision.map(|(_, decision)| decision),
            state: row.try_get("event_state")?,
            job: JobRecord::from_row(row)?,
        })
    }
}

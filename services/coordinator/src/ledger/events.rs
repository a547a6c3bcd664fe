//! The history of jobs' states, which watchers follow.

use layerguard_protocol::v1::{self, JobState};
use sqlx::AssertSqlSafe;

use super::jobs::{Conditions, JOB_COLUMNS, JOB_TABLES, JobRecord};
use super::session::args;
use super::{Reader, Txn};
use crate::error::Result;

pub(crate) struct Event {
    pub seq: i64,
    /// As it was just after the change.
    pub job: v1::Job,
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

    /// The number and the job of the next few events.
    pub(crate) async fn changed_jobs(&mut self, after: i64) -> Result<Vec<(i64, String)>> {
        self.all("SELECT seq, job_id FROM events WHERE seq > $1 ORDER BY seq LIMIT 1000", args![after]).await
    }

    /// The next few events of one job or of all, on the given printers or on all.
    pub(crate) async fn events(
        &mut self,
        after: i64,
        job_id: Option<&str>,
        printers: Option<&[String]>,
    ) -> Result<Vec<Event>> {
        let mut conditions = Conditions::on_printers(printers);
        conditions.add("e.seq > ?", args![after]);
        if let Some(job_id) = job_id {
            conditions.add("e.job_id = ?", args![job_id]);
        }
        let Conditions { sql, args } = conditions;
        let sql = format!(
            "SELECT e.seq AS event_seq, e.state AS event_state, {JOB_COLUMNS}
             FROM {JOB_TABLES} JOIN events e ON e.job_id = j.id WHERE {sql} ORDER BY e.seq LIMIT 64"
        );
        let mut events = Vec::new();
        for EventRecord { seq, state, job } in self.all(AssertSqlSafe(sql), args).await? {
            events.push(Event { seq, job: self.with_plates(job.rewind_to(state)).await? });
        }
        Ok(events)
    }
}

struct EventRecord {
    seq: i64,
    state: i32,
    job: JobRecord,
}

impl sqlx::FromRow<'_, sqlx::any::AnyRow> for EventRecord {
    fn from_row(row: &sqlx::any::AnyRow) -> sqlx::Result<Self> {
        use sqlx::Row;
        Ok(Self {
            seq: row.try_get("event_seq")?,
            state: row.try_get("event_state")?,
            job: JobRecord::from_row(row)?,
        })
    }
}

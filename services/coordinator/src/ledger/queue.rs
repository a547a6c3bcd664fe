//! The lanes as queues: PGMQ on PostgreSQL, in the ledger's own transactions. On SQLite a task's row is
//! its message. Nothing else in the ledger knows the difference.

use std::time::Duration;

use super::session::args;
use super::{Task, Txn, lanes};
use crate::clock::micros;
use crate::error::Result;

fn queue(lane: &str) -> String {
    format!("layerguard_{lane}")
}

impl Txn<'_> {
    pub(super) async fn create_lanes(&mut self) -> Result<()> {
        if self.ledger.is_postgres() {
            let existing: Vec<String> =
                self.values("SELECT queue_name::TEXT FROM pgmq.meta", args![]).await?;
            for name in lanes::all().map(queue).filter(|name| !existing.contains(name)).collect::<Vec<_>>() {
                self.execute("SELECT 1 FROM pgmq.create($1)", args![name]).await?;
            }
        }
        Ok(())
    }

    /// Puts a task that is in no lane at the back of one.
    pub(super) async fn send(&mut self, task_id: &str, lane: &str, delay: Duration) -> Result<()> {
        let message_id: i64 = if self.ledger.is_postgres() {
            let sql = "SELECT pgmq.send($1, jsonb_build_object('task', id, 'engine', engine), $3::INTEGER)
                       FROM tasks WHERE id = $2";
            self.value(sql, args![queue(lane), task_id, delay.as_secs()]).await?
        } else {
            self.value("SELECT coalesce(max(message_id), 0) + 1 FROM tasks WHERE lane = $1", args![lane])
                .await?
        };
        let visible_at = if delay.is_zero() { 0 } else { self.now + micros(delay) };
        let sql = "UPDATE tasks SET lane = $2, message_id = $3, visible_at = $4 WHERE id = $1";
        self.execute(sql, args![task_id, lane, message_id, visible_at]).await?;
        self.has_news = true;
        Ok(())
    }

    /// The id of a lane's first task for this engine. The caller leases it.
    pub(super) async fn receive(&mut self, lane: &str, engine: &str) -> Result<Option<String>> {
        let (now, hidden_seconds) = (self.now, self.hidden_seconds());
        if self.ledger.is_postgres() {
            let sql = "SELECT message ->> 'task' FROM pgmq.read($1, $2::INTEGER, 1, jsonb_build_object('engine', $3))";
            return self.optional(sql, args![queue(lane), hidden_seconds, engine]).await;
        }
        // The plus sign keeps SQLite to the lane's index.
        let sql =
            "SELECT id FROM tasks WHERE lane = $1 AND engine = $2 AND visible_at <= $3 AND +lease_id IS NULL
                   ORDER BY message_id LIMIT 1";
        self.optional(sql, args![lane, engine, now]).await
    }

    pub(super) async fn keep_hidden(&mut self, task: &Task) -> Result<()> {
        if let Some((lane, message_id)) = task.message.as_ref().filter(|_| self.ledger.is_postgres()) {
            let sql = "SELECT 1 FROM pgmq.set_vt($1, $2, $3::INTEGER)";
            self.execute(sql, args![queue(lane), *message_id, self.hidden_seconds()]).await?;
        }
        Ok(())
    }

    /// Takes a task out of its lane, and ends its lease.
    pub(super) async fn remove(&mut self, task: &Task) -> Result<()> {
        self.take_out(task, "SELECT pgmq.delete($1, $2)").await
    }

    /// As [`Self::remove`], but PGMQ keeps the message in the lane's archive as a dead letter.
    pub(super) async fn bury(&mut self, task: &Task) -> Result<()> {
        self.take_out(task, "SELECT pgmq.archive($1, $2)").await
    }

    async fn take_out(&mut self, task: &Task, pgmq_call: &'static str) -> Result<()> {
        if let Some((lane, message_id)) = task.message.as_ref().filter(|_| self.ledger.is_postgres()) {
            self.execute(pgmq_call, args![queue(lane), *message_id]).await?;
        }
        // Its worker may now be idle, and so able to take a suspect.
        self.has_news = true;
        let sql = "UPDATE tasks SET lane = NULL, message_id = NULL, lease_id = NULL, worker_id = NULL WHERE id = $1";
        self.execute(sql, args![&task.id]).await.map(drop)
    }

    /// Longer than a lease, so that the task's loss is counted before PGMQ would deliver it again.
    fn hidden_seconds(&self) -> u64 {
        (self.ledger.config.tasks.lease.as_secs() + 30).min(i32::MAX as u64)
    }
}

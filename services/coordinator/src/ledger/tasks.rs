//! The tasks of a scan, and how one leads to the next.

use std::ops::Range;
use std::time::Duration;

use layerguard_protocol::v1::TaskKind;
use layerguard_protocol::{Cause, join_devices};
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, FromRow, Row};

use super::session::{Arg, args};
use super::{Reader, Txn, lanes, new_id};
use crate::clock::Micros;
use crate::error::{Error, Result};

pub(crate) struct Task {
    pub id: String,
    pub scan_id: String,
    pub kind: TaskKind,
    pub shard: u32,
    pub range: Range<u64>,
    pub attempts: u32,
    /// The job whose rows the last holder of the lease writes.
    pub job_id: String,
    pub sha256: String,
    pub file_bytes: u64,
    pub(super) worker_id: String,
    pub(super) failures: u32,
    pub(super) times_out_at: Option<Micros>,
    /// Its lane, and its number there.
    pub(super) message: Option<(String, i64)>,
    pub(super) output_key: Option<String>,
}

impl FromRow<'_, AnyRow> for Task {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        let number = |column| row.try_get::<i64, _>(column).map(i64::cast_unsigned);
        let text = |column| row.try_get::<Option<String>, _>(column);
        Ok(Self {
            id: row.try_get("id")?,
            scan_id: row.try_get("scan_id")?,
            kind: row.try_get::<i32, _>("kind")?.try_into().map_err(sqlx::Error::decode)?,
            shard: number("shard")? as u32,
            range: number("range_start")?..number("range_end")?,
            attempts: number("attempts")? as u32,
            job_id: text("job_id")?.unwrap_or_default(),
            sha256: row.try_get("sha256")?,
            file_bytes: number("size_bytes")?,
            worker_id: text("worker_id")?.unwrap_or_default(),
            failures: number("failures")? as u32,
            times_out_at: row.try_get("times_out_at")?,
            message: text("lane")?.zip(row.try_get("message_id")?),
            output_key: text("output_key")?,
        })
    }
}

impl Reader<'_> {
    pub(super) async fn tasks_where(&mut self, clause: &'static str, args: Vec<Arg>) -> Result<Vec<Task>> {
        let sql = format!(
            "SELECT t.id, t.scan_id, t.kind, t.shard, t.range_start, t.range_end, t.attempts, t.job_id, t.worker_id,
                    t.failures, t.times_out_at, t.lane, t.message_id, t.output_key, s.sha256, s.size_bytes
             FROM tasks t JOIN scans s ON s.id = t.scan_id WHERE {clause}"
        );
        self.all(AssertSqlSafe(sql), args).await
    }

    /// A lease that has run out still holds until its task is taken back.
    pub(crate) async fn leased_task(&mut self, lease_id: &str) -> Result<Task> {
        let task = self.tasks_where("t.lease_id = $1", args![lease_id]).await?.pop();
        task.ok_or_else(|| Error::refused(Cause::LeaseLost, "the task has ended or gone to another worker"))
    }

    /// Where an earlier task of the scan left its output.
    pub(crate) async fn output_key(
        &mut self,
        scan_id: &str,
        kind: TaskKind,
        shard: u32,
    ) -> Result<Option<String>> {
        let sql = "SELECT output_key FROM tasks WHERE scan_id = $1 AND kind = $2 AND shard = $3";
        Ok(self.optional::<Option<String>>(sql, args![scan_id, kind as i32, shard]).await?.flatten())
    }

    async fn lane_of_new_task(&mut self, scan_id: &str, kind: TaskKind) -> Result<&'static str> {
        let row = self.first("SELECT priority, size_bytes FROM scans WHERE id = $1", args![scan_id]).await?;
        let (priority, size_bytes): (i32, i64) = row.ok_or(sqlx::Error::RowNotFound)?;
        Ok(lanes::of_new_task(
            kind,
            priority,
            size_bytes.cast_unsigned(),
            self.ledger.config.tasks.shard_bytes,
        ))
    }
}

impl Txn<'_> {
    /// One task for each range of the upload.
    pub(super) async fn add_tasks(
        &mut self,
        scan_id: &str,
        kind: TaskKind,
        ranges: &[Range<u64>],
    ) -> Result<()> {
        let lane = self.lane_of_new_task(scan_id, kind).await?;
        for (shard, range) in (0_u32..).zip(ranges) {
            let id = new_id();
            let sql = "INSERT INTO tasks (id, scan_id, engine, kind, shard, range_start, range_end)
                       SELECT $1, id, engine, $3, $4, $5, $6 FROM scans WHERE id = $2";
            self.execute(sql, args![&id, scan_id, kind as i32, shard, range.start, range.end]).await?;
            self.send(&id, lane, Duration::ZERO).await?;
        }
        Ok(())
    }

    /// Moves the tasks that have never been delivered to the lanes of the scan's present priority.
    pub(super) async fn requeue_waiting_tasks(&mut self, scan_id: &str) -> Result<()> {
        for task in
            self.tasks_where("t.scan_id = $1 AND t.attempts = 0 ORDER BY t.shard", args![scan_id]).await?
        {
            let lane = self.lane_of_new_task(scan_id, task.kind).await?;
            self.remove(&task).await?;
            self.send(&task.id, lane, Duration::ZERO).await?;
        }
        Ok(())
    }

    pub(crate) async fn complete_index(
        &mut self,
        task: &Task,
        output_key: &str,
        shards: &[Range<u64>],
    ) -> Result<()> {
        self.execute(
            "UPDATE scans SET shard_count = $2 WHERE id = $1",
            args![&task.scan_id, shards.len() as u64],
        )
        .await?;
        self.add_tasks(&task.scan_id, TaskKind::Shard, shards).await?;
        self.complete_step(task, output_key).await
    }

    pub(crate) async fn complete_shard(&mut self, task: &Task, output_key: &str) -> Result<()> {
        let sql = "SELECT s.device, coalesce(w.device, '')
                   FROM scans s LEFT JOIN workers w ON w.id = $2 WHERE s.id = $1";
        let row = self.first(sql, args![&task.scan_id, &task.worker_id]).await?;
        let (so_far, device): (String, String) = row.unwrap_or_default();
        self.execute(
            "UPDATE scans SET device = $2 WHERE id = $1",
            args![&task.scan_id, join_devices(&so_far, &device)],
        )
        .await?;
        self.complete_step(task, output_key).await
    }

    async fn complete_step(&mut self, task: &Task, output_key: &str) -> Result<()> {
        self.remove(task).await?;
        self.execute("UPDATE tasks SET output_key = $2 WHERE id = $1", args![&task.id, output_key]).await?;
        if !self
            .exists("SELECT 1 FROM tasks WHERE scan_id = $1 AND output_key IS NULL", args![&task.scan_id])
            .await?
        {
            self.add_tasks(&task.scan_id, TaskKind::Reduce, std::slice::from_ref(&(0..0))).await?;
        }
        Ok(())
    }

    /// Workers that still hold one of them learn of it from their next heartbeat.
    pub(super) async fn drop_tasks(&mut self, scan_id: &str) -> Result<()> {
        for task in self.tasks_where("t.scan_id = $1", args![scan_id]).await? {
            match &task.output_key {
                Some(key) => self.discard(key, self.now).await?,
                None => self.remove(&task).await?,
            }
        }
        self.execute(
            "DELETE FROM losses WHERE task_id IN (SELECT id FROM tasks WHERE scan_id = $1)",
            args![scan_id],
        )
        .await?;
        self.execute("DELETE FROM tasks WHERE scan_id = $1", args![scan_id]).await.map(drop)
    }
}

//! Hands tasks to workers, and takes them back.
//!
//! A task uses up a try when a worker reports a failure, when it times out, or when its worker vanishes.
//! A lease that runs out is only a suspicion of the last: the loss is struck out when that worker is heard
//! from again. So an outage, a broken connection or a paused worker costs no try.

use std::time::Duration;

use layerguard_detect::ENGINE;
use layerguard_protocol::{to_duration, v1};

use super::session::args;
use super::{Reader, Task, Txn, lanes, new_id};
use crate::clock::micros;
use crate::error::{Error, Result};

/// Keeps a task that fails at once from spinning. Whole seconds, as PGMQ counts them.
const RETRY_DELAY: Duration = Duration::from_secs(1);

pub(crate) struct Worker {
    pub id: String,
    pub engine: String,
    pub device: String,
}

pub(crate) enum Pulled {
    Task(Box<v1::Task>),
    Nothing,
    /// The worker has let a lease run out since it asked. It may be frozen, so it must ask again.
    Silent,
}

impl Reader<'_> {
    pub(crate) async fn ready_lanes(&mut self, engine: &str) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT lane FROM tasks
                   WHERE lane IS NOT NULL AND worker_id IS NULL AND engine = $1 AND visible_at <= $2";
        self.values(sql, args![engine, self.now]).await
    }

    pub(crate) async fn overdue_task(&mut self) -> Result<Option<Task>> {
        let clause = "t.worker_id > '' AND (t.visible_at <= $1 OR t.times_out_at <= $1) LIMIT 1";
        Ok(self.tasks_where(clause, args![self.now]).await?.pop())
    }
}

impl Txn<'_> {
    pub(crate) async fn greet(&mut self, worker: &Worker) -> Result<()> {
        let Worker { id: worker_id, engine, .. } = worker;
        if engine != ENGINE && !self.exists("SELECT 1 FROM workers WHERE id = $1", args![worker_id]).await? {
            tracing::warn!(
                worker_id,
                engine,
                wanted = ENGINE,
                "a worker has another engine, and gets no job that this coordinator accepts"
            );
        }
        let sql = "INSERT INTO workers (id, engine, device, seen_at) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (id) DO UPDATE SET engine = $2, device = $3, seen_at = $4";
        self.execute(sql, args![&worker.id, &worker.engine, &worker.device, self.now]).await?;
        self.strike_losses(&worker.id).await
    }

    async fn strike_losses(&mut self, worker_id: &str) -> Result<()> {
        self.execute("DELETE FROM losses WHERE worker_id = $1", args![worker_id]).await.map(drop)
    }

    pub(crate) async fn pull(&mut self, worker: &Worker) -> Result<Pulled> {
        if self.exists("SELECT 1 FROM losses WHERE worker_id = $1", args![&worker.id]).await? {
            return Ok(Pulled::Silent);
        }
        let held: Vec<String> =
            self.values("SELECT lane FROM tasks WHERE worker_id = $1", args![&worker.id]).await?;
        let mut ready = self.ready_lanes(&worker.engine).await?;
        let has_suspect = |lanes: &[String]| lanes.iter().any(|lane| lane == lanes::SUSPECT);
        // While a suspect waits, busy workers get nothing, so that one of them soon becomes idle.
        if has_suspect(&held) || (has_suspect(&ready) && !held.is_empty()) {
            return Ok(Pulled::Nothing);
        }

        let turns = self.all("SELECT lane, served_at FROM turns", args![]).await?;
        lanes::sort(&mut ready, &turns.into_iter().collect());
        for lane in ready {
            let Some(task_id) = self.receive(&lane, &worker.engine).await? else { continue };
            // Workers that were held back for a suspect may go on.
            self.has_news |= lane == lanes::SUSPECT;
            let sql = "INSERT INTO turns (lane, served_at) VALUES ($1, $2)
                       ON CONFLICT (lane) DO UPDATE SET served_at = $2";
            self.execute(sql, args![lane, self.now]).await?;
            return Ok(Pulled::Task(Box::new(self.lease(&task_id, worker).await?)));
        }
        Ok(Pulled::Nothing)
    }

    async fn lease(&mut self, task_id: &str, worker: &Worker) -> Result<v1::Task> {
        let (lease_id, limits) = (new_id(), &self.ledger.config.tasks);
        let sql = "UPDATE tasks SET lease_id = $2, worker_id = $3, visible_at = $4, times_out_at = $5,
                       attempts = attempts + 1,
                       job_id = (SELECT j.id FROM jobs j WHERE j.scan_id = tasks.scan_id AND j.ended_at IS NULL
                                 ORDER BY j.seq LIMIT 1)
                   WHERE id = $1";
        let (ends_at, times_out_at) = (self.now + micros(limits.lease), self.now + micros(limits.timeout));
        self.execute(sql, args![task_id, &lease_id, &worker.id, ends_at, times_out_at]).await?;
        let task = self.leased_task(&lease_id).await?;
        self.start_jobs(&task.scan_id).await?;

        let sql =
            "SELECT pack_digest, watchlist_digest, profile, shard_count, device FROM scans WHERE id = $1";
        let row = self.first(sql, args![&task.scan_id]).await?;
        let (pack_digest, watchlist_digest, profile_toml, shard_count, device): (_, _, _, i32, _) =
            row.ok_or(sqlx::Error::RowNotFound)?;
        Ok(v1::Task {
            lease_id,
            lease_duration: Some(to_duration(limits.lease)),
            kind: task.kind.into(),
            attempt: task.attempts,
            job: Some(v1::Job { device, ..self.job(&task.job_id, None).await? }),
            pack_digest,
            watchlist_digest,
            profile_toml,
            shard_bytes: limits.shard_bytes,
            shard: task.shard,
            shard_count: shard_count.cast_unsigned(),
            upload_range: Some(task.range.into()),
        })
    }

    /// Says whether the lease still holds.
    pub(crate) async fn renew(&mut self, lease_id: &str) -> Result<bool> {
        let task = match self.leased_task(lease_id).await {
            Err(Error::Refused(..)) => return Ok(false),
            task => task?,
        };
        let ends_at = self.now + micros(self.ledger.config.tasks.lease);
        self.execute("UPDATE tasks SET visible_at = $2 WHERE id = $1", args![&task.id, ends_at]).await?;
        self.keep_hidden(&task).await?;
        self.execute("UPDATE workers SET seen_at = $2 WHERE id = $1", args![&task.worker_id, self.now])
            .await?;
        self.strike_losses(&task.worker_id).await?;
        Ok(true)
    }

    /// Time that a try spends waiting for the store does not count towards its time-out.
    pub(crate) async fn restart_timeout(&mut self, lease_id: &str) -> Result<()> {
        let times_out_at = self.now + micros(self.ledger.config.tasks.timeout);
        self.execute("UPDATE tasks SET times_out_at = $2 WHERE lease_id = $1", args![lease_id, times_out_at])
            .await
            .map(drop)
    }

    /// Takes back an overdue task.
    pub(crate) async fn take_back(&mut self, task: &Task) -> Result<()> {
        if task.times_out_at.is_some_and(|time| time <= self.now) && !self.has_run_out(task).await? {
            return self.fail(task, "the task timed out").await;
        }
        let sql = "INSERT INTO losses (task_id, worker_id) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.execute(sql, args![&task.id, &task.worker_id]).await?;
        self.retry(task, task.failures, "the worker died or went silent", Duration::ZERO).await
    }

    async fn has_run_out(&mut self, task: &Task) -> Result<bool> {
        let values = args![&task.id, self.now];
        self.exists("SELECT 1 FROM tasks WHERE id = $1 AND visible_at <= $2", values).await
    }

    pub(crate) async fn fail(&mut self, task: &Task, cause: &str) -> Result<()> {
        self.execute("UPDATE tasks SET failures = failures + 1 WHERE id = $1", args![&task.id]).await?;
        self.retry(task, task.failures + 1, cause, RETRY_DELAY).await
    }

    /// Ends a try that the task is not to blame for.
    pub(crate) async fn hand_back(&mut self, task: &Task, cause: &str) -> Result<()> {
        self.retry(task, task.failures, cause, RETRY_DELAY).await
    }

    async fn retry(&mut self, task: &Task, failures: u32, cause: &str, delay: Duration) -> Result<()> {
        let losses: i32 =
            self.value("SELECT count(*) FROM losses WHERE task_id = $1", args![&task.id]).await?;
        let (losses, tries) = (losses.cast_unsigned(), self.ledger.config.tasks.tries);
        let Task { job_id, kind, shard, worker_id, .. } = task;
        if failures + losses >= tries {
            tracing::error!(job_id, ?kind, shard, worker_id, cause, "a task is dead");
            self.bury(task).await?;
            return self
                .kill_scan(&task.scan_id, &format!("the service gave up after {tries} tries: {cause}"))
                .await;
        }
        tracing::warn!(job_id, ?kind, shard, worker_id, cause, "a task will be tried again");
        // One lost worker is an everyday event. The later half of the tries tell the killer from its neighbours.
        let lane = if losses > 0 && failures + losses >= tries / 2 { lanes::SUSPECT } else { lanes::RETRY };
        self.remove(task).await?;
        self.send(&task.id, lane, delay).await
    }
}

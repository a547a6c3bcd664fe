//! `WorkerService`

use std::time::Duration;

use futures::stream::BoxStream;
use layerguard_protocol::v1::worker_service_server::WorkerService;
use layerguard_protocol::{Cause, from_duration, v1};
use tokio::time::{Instant, sleep_until};
use tonic::{Request, Response, Status, Streaming};

use super::{Api, Reply, validate};
use crate::auth::Caller;
use crate::error::{Error, Result};
use crate::ledger::{Pulled, Worker};

const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// Finds tasks whose delay has passed, and those whose announcement was lost.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const CAUSE_CHARS: usize = 500;

#[tonic::async_trait]
impl WorkerService for Api {
    async fn pull_task(&self, request: Request<v1::PullTaskRequest>) -> Reply<v1::PullTaskResponse> {
        let caller = Caller::of(&request)?;
        let v1::PullTaskRequest { worker_id: id, engine, device, wait } = request.into_inner();
        validate::name("worker_id", &id)?;
        validate::name("engine", &engine)?;
        validate::text("device", &device, validate::NAME_BYTES)?;
        let deadline = Instant::now() + from_duration(wait).unwrap_or_default().min(LONGEST_WAIT);
        let task = self.wait_for_task(&caller, &Worker { id, engine, device }, deadline).await?;
        Ok(Response::new(v1::PullTaskResponse { task }))
    }

    async fn heartbeat(&self, request: Request<v1::HeartbeatRequest>) -> Reply<v1::HeartbeatResponse> {
        let mut txn = self.ledger.write().await?;
        let held = txn.renew(&request.get_ref().lease_id).await?;
        txn.commit().await?;
        Ok(Response::new(v1::HeartbeatResponse { held }))
    }

    type ReadInputStream = BoxStream<'static, Result<v1::ReadInputResponse, Status>>;

    async fn read_input(&self, request: Request<v1::ReadInputRequest>) -> Reply<Self::ReadInputStream> {
        let request = request.into_inner();
        let input = self.open_input(&request).await;
        Ok(Response::new(self.noting_outage(&request.lease_id, input).await?))
    }

    async fn complete_task(
        &self,
        request: Request<Streaming<v1::CompleteTaskRequest>>,
    ) -> Reply<v1::CompleteTaskResponse> {
        self.complete(request.into_inner()).await?;
        Ok(Response::new(v1::CompleteTaskResponse {}))
    }

    async fn fail_task(&self, request: Request<v1::FailTaskRequest>) -> Reply<v1::FailTaskResponse> {
        let v1::FailTaskRequest { lease_id, cause, blameless } = request.into_inner();
        let cause: String = cause.replace(char::is_control, " ").chars().take(CAUSE_CHARS).collect();
        self.end_try(&lease_id, &cause, blameless).await?;
        Ok(Response::new(v1::FailTaskResponse {}))
    }
}

impl Api {
    async fn wait_for_task(
        &self,
        caller: &Caller,
        worker: &Worker,
        deadline: Instant,
    ) -> Result<Option<v1::Task>> {
        let mut changes = self.ledger.changes();
        let mut has_just_asked = true;
        while !self.draining.is_cancelled() {
            match self.try_to_pull(caller, worker, has_just_asked).await? {
                Pulled::Task(task) => return Ok(Some(*task)),
                Pulled::Nothing if Instant::now() < deadline => has_just_asked = false,
                Pulled::Nothing | Pulled::Silent => return Ok(None),
            }
            tokio::select! {
                _ = changes.changed() => {}
                () = sleep_until(deadline.min(Instant::now() + POLL_INTERVAL)) => {}
                () = self.draining.cancelled() => {}
            }
        }
        Err(Error::shutting_down())
    }

    async fn try_to_pull(&self, caller: &Caller, worker: &Worker, has_just_asked: bool) -> Result<Pulled> {
        if !has_just_asked {
            // Idle workers look without the write lock.
            if self.ledger.read().await?.ready_lanes(&worker.engine).await?.is_empty() {
                return Ok(Pulled::Nothing);
            }
            self.authenticate_again(caller).await?;
        }
        let mut txn = self.ledger.write().await?;
        if has_just_asked {
            txn.greet(worker).await?;
        }
        let pulled = txn.pull(worker).await?;
        txn.commit().await?;
        if let Pulled::Task(task) = &pulled {
            let job_id = task.job.as_ref().map(|job| &job.id);
            let (kind, worker_id) = (task.kind(), &worker.id);
            tracing::debug!(job_id, ?kind, task.shard, task.attempt, worker_id, "task leased");
        }
        Ok(pulled)
    }

    pub(super) async fn end_try(&self, lease_id: &str, cause: &str, blameless: bool) -> Result<()> {
        let mut txn = self.ledger.write().await?;
        let task = txn.leased_task(lease_id).await?;
        if blameless {
            txn.hand_back(&task, cause).await?
        } else {
            txn.fail(&task, cause).await?
        }
        txn.commit().await?;
        self.metrics.tasks_failed.inc_by((!blameless).into());
        self.scan_ended.notify_one();
        Ok(())
    }

    /// Keeps a task from timing out while the store is away or full.
    pub(super) async fn noting_outage<T>(&self, lease_id: &str, outcome: Result<T>) -> Result<T> {
        if outcome
            .as_ref()
            .is_err_and(|error| matches!(error.cause(), Cause::StoreUnavailable | Cause::DiskFull))
            && let Ok(mut txn) = self.ledger.write().await
            && txn.restart_timeout(lease_id).await.is_ok()
        {
            let _ = txn.commit().await;
        }
        outcome
    }
}

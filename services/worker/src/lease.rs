//! One delivery of a task, from its arrival until it is completed, handed back or lost.

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use layerguard_protocol::v1::worker_service_client::WorkerServiceClient;
use layerguard_protocol::v1::{FailTaskRequest, HeartbeatRequest, HeartbeatResponse, Job, Task, TaskKind};
use layerguard_protocol::{Cause, Connection, Transport, from_duration};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tonic::{Response, Status};
use tracing::{Span, debug, info, info_span, warn};

use crate::compute::Slot;
use crate::error::TaskError;
use crate::scanners::Scanners;
use crate::steps;
use layerguard_protocol::retry::{Backoff, describe, is_transient};

const HEARTBEATS_PER_LEASE: u32 = 4;
/// How long a transfer may keep failing before another worker gets its chance.
const PATIENCE: Duration = Duration::from_secs(60);
/// A task that could not be handed back is redone anyway, when its lease runs out.
const HAND_BACK_TIMEOUT: Duration = Duration::from_secs(3);

/// What all of a worker's tasks share.
pub struct Context {
    pub coordinator: Connection,
    pub scanners: Scanners,
    /// Cancelled when the worker can wait no longer for its tasks.
    pub evicted: CancellationToken,
}

pub struct Lease {
    pub task: Task,
    pub job: Job,
    pub slot: Slot,
    pub context: Arc<Context>,
    /// Cancelled when nobody wants the result any more.
    pub ended: CancellationToken,
}

impl Lease {
    pub fn new(mut task: Task, slot: Slot, context: Arc<Context>) -> Self {
        Self {
            job: task.job.take().unwrap_or_default(),
            task,
            slot,
            context,
            ended: CancellationToken::new(),
        }
    }

    pub fn client(&self) -> WorkerServiceClient<Transport> {
        self.context.coordinator.worker()
    }

    pub fn span(&self) -> Span {
        let kind = layerguard_protocol::short_name(self.task.kind().as_str_name(), "TASK_KIND_");
        let shard = (self.task.kind() == TaskKind::Shard).then_some(self.task.shard);
        info_span!("task", job_id = self.job.id, kind, shard, attempt = self.task.attempt)
    }

    pub async fn run(self) {
        let _when_done = self.ended.drop_guard_ref();
        let start = Instant::now();
        debug!("task started");
        let outcome = tokio::select! {
            biased;
            outcome = self.work() => outcome,
            () = self.renew_until_lost() => Err(Cause::LeaseLost.status("cancelled, or given to another worker").into()),
            () = self.context.evicted.cancelled() => Err(TaskError::ShuttingDown),
        };
        match outcome {
            Ok(()) => info!(elapsed_ms = start.elapsed().as_millis() as u64, "task done"),
            Err(TaskError::Call(status)) if Cause::of(&status) == Some(Cause::LeaseLost) => {
                info!(cause = status.message(), "task given up");
            }
            Err(error) => self.hand_back(&error).await,
        }
    }

    async fn work(&self) -> Result<(), TaskError> {
        let outputs = persevere(|| steps::perform(self)).await?;
        persevere(|| outputs.deliver(self)).await
    }

    /// A heartbeat that fails or hangs holds nothing up: the next may reach another coordinator in time.
    async fn renew_until_lost(&self) {
        let duration = from_duration(self.task.lease_duration).unwrap_or(PATIENCE);
        let ticks = stream::repeat(()).then(|()| sleep(duration / HEARTBEATS_PER_LEASE));
        let replies = ticks.map(|()| timeout(duration, self.heartbeat())).buffer_unordered(usize::MAX);
        replies.any(|reply| ready(matches!(reply, Ok(Ok(HeartbeatResponse { held: false }))))).await;
    }

    async fn heartbeat(&self) -> Result<HeartbeatResponse, Status> {
        let reply = self.client().heartbeat(HeartbeatRequest { lease_id: self.task.lease_id.clone() }).await;
        reply
            .map(Response::into_inner)
            .inspect_err(|status| debug!(cause = describe(status), "a heartbeat failed"))
    }

    async fn hand_back(&self, error: &TaskError) {
        let blameless = match error {
            TaskError::ShuttingDown => true,
            TaskError::Call(status) => is_transient(status),
            _ => false,
        };
        let cause = error.to_string();
        warn!(cause, blameless, "task handed back");
        let request = FailTaskRequest { lease_id: self.task.lease_id.clone(), cause, blameless };
        let _ = timeout(HAND_BACK_TIMEOUT, self.client().fail_task(request)).await;
    }
}

/// Repeats a step whose calls to the coordinator fail for a reason that may pass.
async fn persevere<T, Step: Future<Output = Result<T, TaskError>>>(
    step: impl Fn() -> Step,
) -> Result<T, TaskError> {
    let mut backoff = Backoff::default();
    loop {
        match step().await {
            Err(TaskError::Call(status)) if backoff.allows(&status, PATIENCE) => {
                if !backoff.is_failing() {
                    warn!(cause = describe(&status), "a transfer failed; trying again");
                }
                backoff.pause().await;
            }
            outcome => return outcome,
        }
    }
}

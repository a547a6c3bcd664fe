//! Takes a task whenever a slot is free.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use layerguard_detect::ENGINE;
use layerguard_inference::Device;
use layerguard_protocol::v1::{PullTaskRequest, Task};
use layerguard_protocol::{Connection, to_duration};
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic::Code;
use tracing::{Instrument, info, warn};

use crate::WorkerError;
use crate::compute::Slot;
use crate::lease::{Context, Lease};
use crate::scanners::Scanners;
use layerguard_protocol::retry::{Backoff, describe, is_transient};

const PULL_WAIT: Duration = Duration::from_secs(20);

pub struct Options {
    pub device: Device,
    /// All of the machine's unless set.
    pub cores: Option<NonZeroUsize>,
    /// How many tasks are held at once. Unless set, one for each scanning thread and one in transfer for each core.
    pub slots: Option<NonZeroUsize>,
    /// How long tasks get to finish at shutdown, before they are handed back.
    pub drain_timeout: Duration,
}

pub struct Worker {
    id: String,
    device: Device,
    pool: Arc<ThreadPool>,
    slots: Arc<Semaphore>,
    drain_timeout: Duration,
}

impl Worker {
    pub fn new(options: Options) -> Result<Self, WorkerError> {
        let Options { device, cores, slots, drain_timeout } = options;
        let cores = cores.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
        let threads = device.threads(cores);
        let slots = slots.map_or(threads.saturating_add(cores), usize::from);
        let pool = ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|number| format!("scan-{number}"))
            .build()?;
        let slots = Arc::new(Semaphore::new(slots.min(Semaphore::MAX_PERMITS)));
        Ok(Self { id: new_id(), device, pool: Arc::new(pool), slots, drain_timeout })
    }

    /// Works until `shutdown` is cancelled, and then drains. It outlasts any absence of the coordinator,
    /// but not a refusal of its token or a certificate that it does not trust.
    pub async fn run(self, coordinator: Connection, shutdown: CancellationToken) -> Result<(), WorkerError> {
        let (threads, slots) = (self.pool.current_num_threads(), self.slots.available_permits());
        info!(id = self.id, device = self.device.as_str(), threads, slots, "worker started");
        let scanners = Scanners::new(self.device);
        let context = Arc::new(Context { coordinator, scanners, evicted: CancellationToken::new() });
        let tasks = TaskTracker::new();
        let outcome = shutdown.run_until_cancelled(self.take_tasks(&context, &tasks)).await;

        tasks.close();
        info!(in_progress = tasks.len(), "taking no more tasks");
        if timeout(self.drain_timeout, tasks.wait()).await.is_err() {
            context.evicted.cancel();
            tasks.wait().await;
        }
        info!("worker stopped");
        outcome.unwrap_or(Ok(()))
    }

    async fn take_tasks(&self, context: &Arc<Context>, tasks: &TaskTracker) -> Result<(), WorkerError> {
        while let Ok(permit) = self.slots.clone().acquire_owned().await {
            let task = self.next_task(&context.coordinator).await?;
            let lease = Lease::new(task, Slot::new(self.pool.clone(), permit), context.clone());
            let span = lease.span();
            tasks.spawn(lease.run().instrument(span));
        }
        Ok(())
    }

    async fn next_task(&self, coordinator: &Connection) -> Result<Task, WorkerError> {
        let mut backoff = Backoff::default();
        loop {
            let request = PullTaskRequest {
                worker_id: self.id.clone(),
                engine: ENGINE.to_owned(),
                device: self.device.to_string(),
                // After a failure, a quick answer shows that the coordinator is back.
                wait: (!backoff.is_failing()).then(|| to_duration(PULL_WAIT)),
            };
            match coordinator.worker().pull_task(request).await {
                Ok(reply) => {
                    if backoff.is_failing() {
                        info!("reached the coordinator again");
                        backoff.reset();
                    }
                    if let Some(task) = reply.into_inner().task {
                        return Ok(task);
                    }
                }
                // A fault inside the coordinator is not this worker's to die of.
                Err(status)
                    if is_transient(&status) || matches!(status.code(), Code::Internal | Code::DataLoss) =>
                {
                    if !backoff.is_failing() {
                        warn!(cause = describe(&status), "cannot get a task; trying again");
                    }
                    backoff.pause().await;
                }
                Err(status) => return Err(WorkerError::Refused(status)),
            }
        }
    }
}

/// New for each process. In a container, `HOSTNAME` names the pod.
fn new_id() -> String {
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "worker".to_owned());
    format!("{host:.63}-{:012x}", fastrand::u64(..1 << 48))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn by_default_every_scanning_thread_has_a_task_while_others_are_in_transfer() {
        for device in [Device::Cpu, Device::Cuda] {
            let cores = NonZeroUsize::new(2);
            let worker =
                Worker::new(Options { device, cores, slots: None, drain_timeout: Duration::ZERO }).unwrap();
            assert!(worker.slots.available_permits() > worker.pool.current_num_threads());
        }
    }
}

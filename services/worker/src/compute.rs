//! Runs a task's CPU work on the scanning threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use rayon::ThreadPool;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tracing::Span;

use crate::error::TaskError;

/// One task's place in the worker.
pub struct Slot {
    pool: Arc<ThreadPool>,
    permit: Arc<OwnedSemaphorePermit>,
}

impl Slot {
    pub fn new(pool: Arc<ThreadPool>, permit: OwnedSemaphorePermit) -> Self {
        Self { pool, permit: Arc::new(permit) }
    }

    /// If the future is dropped, work that has not begun is skipped. Work that has begun cannot be
    /// stopped, so it keeps the slot taken until it ends and its memory is free.
    pub async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, TaskError> + Send + 'static,
    ) -> Result<T, TaskError> {
        let (sender, receiver) = oneshot::channel();
        let (permit, span) = (self.permit.clone(), Span::current());
        self.pool.spawn_fifo(move || {
            if !sender.is_closed()
                && let Ok(outcome) = catch_unwind(AssertUnwindSafe(|| span.in_scope(work)))
            {
                let _ = sender.send(outcome);
            }
            drop(permit);
        });
        receiver.await.unwrap_or(Err(TaskError::Panic))
    }
}

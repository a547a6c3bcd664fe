//! Runs queries on threads of their own, so that a heavy one cannot delay a server's heartbeats.

use std::sync::{Arc, LazyLock};

use arrow::datatypes::SchemaRef;
use arrow::record_batch::RecordBatch;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use futures::stream::{self, BoxStream, StreamExt};
use tokio::runtime::{Builder, Runtime};
use tokio_util::task::AbortOnDropHandle;

use crate::error::LakeError;

/// Planning recurses over the query's text, and not every step of it grows the stack on demand.
const STACK_BYTES: usize = 64 << 20;

static POOL: LazyLock<Runtime> = LazyLock::new(|| {
    let pool =
        Builder::new_multi_thread().thread_name("sql").thread_stack_size(STACK_BYTES).enable_all().build();
    pool.expect("threads can be started")
});

/// A query's result. Dropping it stops the query.
pub struct Rows {
    pub schema: SchemaRef,
    pub batches: BoxStream<'static, Result<RecordBatch, LakeError>>,
    pub plan: Arc<dyn ExecutionPlan>,
}

/// Dropping the returned future stops `work` when it next yields.
pub(super) async fn on_pool<T: Send + 'static>(
    work: impl Future<Output = Result<T, LakeError>> + Send + 'static,
) -> Result<T, LakeError> {
    AbortOnDropHandle::new(POOL.spawn(work)).await?
}

impl Rows {
    pub(super) fn start(plan: Arc<dyn ExecutionPlan>, context: Arc<TaskContext>) -> Result<Self, LakeError> {
        let source = execute_stream(plan.clone(), context)?;
        let next = |mut source: SendableRecordBatchStream| {
            on_pool(async move { Ok(source.next().await.transpose()?.map(|batch| (batch, source))) })
        };
        Ok(Self { schema: source.schema(), batches: stream::try_unfold(source, next).boxed(), plan })
    }
}

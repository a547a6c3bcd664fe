//! Runs queries on threads of their own, so that a heavy one cannot delay a server's heartbeats.

use std::sync::LazyLock;

use arrow::datatypes::SchemaRef;
use arrow::record_batch::RecordBatch;
use datafusion::execution::SendableRecordBatchStream;
use futures::stream::{self, BoxStream, StreamExt};
use tokio::runtime::{Builder, Runtime};
use tokio_util::task::AbortOnDropHandle;

use crate::error::LakeError;

/// Planning recurses over the query's text, and not every step of it grows the stack on demand.
const STACK_BYTES: usize = 64 << 20;

static POOL: LazyLock<Runtime> = LazyLock::new(|| {
    let pool = Builder::new_multi_thread().thread_name("sql").thread_stack_size(STACK_BYTES).enable_all().build();
    pool.expect("threads can be started")
});

/// A query's result. Dropping it stops the query.
pub struct Rows {
    pub schema: SchemaRef,
    pub batches: BoxStream<'static, Result<RecordBatch, LakeError>>,
}

/// Dropping the returned future stops `work` when it next yields.
pub(super) async fn on_pool<T: Send + 'static>(
    work: impl Future<Output = Result<T, LakeError>> + Send + 'static,
) -> Result<T, LakeError> {
    AbortOnDropHandle::new(POOL.spawn(work)).await?
}

impl Rows {
    pub(super) fn computed_on_pool(source: SendableRecordBatchStream) -> Self {
        let schema = source.schema();
        let next = |mut source: SendableRecordBatchStream| {
            on_pool(async move { Ok(source.next().await.transpose()?.map(|batch| (batch, source))) })
        };
        Self { schema, batches: stream::try_unfold(source, next).boxed() }
    }
}

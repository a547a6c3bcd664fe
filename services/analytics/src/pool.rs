//! Runs queries on threads of their own, so that a heavy one cannot delay the coordinator's heartbeats.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};
use tokio_util::task::AbortOnDropHandle;
use tonic::Status;
use tracing::Instrument;

use crate::status::internal;

/// Cloning or dropping a plan recurses as deep as the query nests. Only the pages in use take memory.
const STACK_BYTES: usize = 256 << 20;

static POOL: LazyLock<Runtime> = LazyLock::new(|| {
    let pool =
        Builder::new_multi_thread().thread_name("sql").thread_stack_size(STACK_BYTES).enable_all().build();
    pool.expect("threads can be started")
});

/// Dropping the returned future stops `work` when it next yields.
pub(crate) async fn on_pool<T: Send + 'static>(
    work: impl Future<Output = Result<T, Status>> + Send + 'static,
) -> Result<T, Status> {
    AbortOnDropHandle::new(POOL.spawn(work.in_current_span())).await.map_err(internal)?
}

//! Runs queries on a Ballista cluster, and runs that cluster's processes.
//!
//! The coordinator still authenticates, plans and confines each query. A plan names its files by key, and
//! each executor opens the store with credentials of its own.

mod codec;
mod processes;

use std::any::Any;
use std::sync::Arc;
use std::task::Poll;

use ballista_core::config::{BALLISTA_ADAPTIVE_PLANNER_ENABLED, BALLISTA_CLIENT_PULL};
use ballista_core::execution_plans::DistributedQueryExec;
use ballista_core::extension::{SessionConfigExt, SessionStateExt};
use ballista_core::serde::protobuf::CancelJobParams;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use datafusion::common::tree_node::TreeNodeRecursion::{Continue, Stop};
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::SessionConfig;
use datafusion_proto::protobuf::LogicalPlanNode;
use futures::{StreamExt, TryStreamExt, future, stream};
use layerguard_lake::{Rows, Session, Table};
use tokio::runtime::Handle;
use tonic::Status;
use tonic::transport::Channel;

use self::codec::LakeCodec;
pub use self::processes::{ClusterError, Executor, run_executor, run_scheduler};
use crate::runner::Batches;
use crate::status::from_lake;

pub(crate) async fn run(session: Session, plan: LogicalPlan, scheduler_url: &str) -> Result<Batches, Status> {
    let scheduler = SchedulerGrpcClient::connect(scheduler_url.to_owned()).await.map_err(|error| {
        tracing::error!(?error, scheduler_url, "cannot reach the Ballista scheduler");
        Status::unavailable("the Ballista scheduler does not answer")
    })?;
    let session = session.map_state(|mut state| {
        *state.config_mut() = configure(state.config().clone());
        state.upgrade_for_ballista(scheduler_url.to_owned())
    });
    let rows = session.map_err(from_lake)?.run(plan).await.map_err(from_lake)?;
    let mut job = Job { rows: Some(rows), scheduler };
    // Ballista gives neither a row nor an error before the whole job has ended.
    let first = job.rows.as_mut().expect("just set").batches.next().await;
    let rest = job.rows.take().expect("just set").batches;
    Ok(match first {
        Some(first) => stream::iter([first]).chain(rest).map_err(from_lake).boxed(),
        None => stream::empty().boxed(),
    })
}

fn configure(config: SessionConfig) -> SessionConfig {
    config
        .upgrade_for_ballista()
        .with_ballista_logical_extension_codec(Arc::new(LakeCodec))
        // The adaptive planner of Ballista 55 never ends a job whose window function gets no rows.
        .set_bool(BALLISTA_ADAPTIVE_PLANNER_ENABLED, false)
        // Only a client that polls learns the job's id in time to cancel it.
        .set_bool(BALLISTA_CLIENT_PULL, true)
}

/// `DESCRIBE`, `SHOW` and `SELECT 1` have no work to share, and the scheduler cannot plan all of them.
pub(crate) fn reads_the_lake(plan: &LogicalPlan) -> bool {
    let search = plan.apply_with_subqueries(|node| match node {
        LogicalPlan::TableScan(scan) if Table::from_name(scan.table_name.table()).is_some() => Ok(Stop),
        _ => Ok(Continue),
    });
    matches!(search, Ok(Stop))
}

/// Cancels the job if it is dropped with its rows, which Ballista's own client does not.
struct Job {
    rows: Option<Rows>,
    scheduler: SchedulerGrpcClient<Channel>,
}

impl Drop for Job {
    fn drop(&mut self) {
        if let (Some(rows), Ok(runtime)) = (self.rows.take(), Handle::try_current()) {
            runtime.spawn(cancel(rows, self.scheduler.clone()));
        }
    }
}

async fn cancel(mut rows: Rows, mut scheduler: SchedulerGrpcClient<Channel>) {
    let plan: &(dyn Any + Send + Sync) = rows.plan.as_ref();
    let Some(query) = plan.downcast_ref::<DistributedQueryExec<LogicalPlanNode>>() else { return };
    // The scheduler's reply with the job's id may still be on its way.
    let job_id = future::poll_fn(|context| match (rows.batches.poll_next_unpin(context), query.job_id()) {
        (Poll::Ready(_), _) => Poll::Ready(None),
        (Poll::Pending, None) => Poll::Pending,
        (Poll::Pending, Some(id)) => Poll::Ready(Some(id.to_string())),
    });
    if let Some(job_id) = job_id.await
        && let Err(error) = scheduler.cancel_job(CancelJobParams { job_id }).await
    {
        tracing::warn!(%error, "cannot cancel a Ballista job");
    }
}

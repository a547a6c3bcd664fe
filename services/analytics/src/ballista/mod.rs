//! Runs queries on a Ballista cluster, and runs that cluster's processes.
//!
//! The coordinator still authenticates, plans and confines each query. A plan names its files by key, and
//! each executor opens the store with credentials of its own.

mod codec;
mod processes;

use std::any::Any;
use std::sync::Arc;

use ballista_core::config::{BALLISTA_ADAPTIVE_PLANNER_ENABLED, BALLISTA_CLIENT_PULL};
use ballista_core::execution_plans::DistributedQueryExec;
use ballista_core::extension::{SessionConfigExt, SessionStateExt};
use ballista_core::serde::protobuf::CancelJobParams;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use datafusion::common::tree_node::TreeNodeRecursion::{Continue, Stop};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::SessionConfig;
use datafusion_proto::protobuf::LogicalPlanNode;
use futures::{StreamExt, stream};
use layerguard_lake::{Session, Table};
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
    let job = RunningJob { plan: Some(rows.plan), scheduler };
    let batches = stream::try_unfold((rows.batches, job), |(mut batches, mut job)| async move {
        let batch = batches.next().await;
        // Ballista gives neither a row nor an error before the whole job has ended.
        job.plan = None;
        Ok(batch.transpose().map_err(from_lake)?.map(|batch| (batch, (batches, job))))
    });
    Ok(batches.boxed())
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

/// Cancels the job when its query is given up, which Ballista's own client does not.
struct RunningJob {
    plan: Option<Arc<dyn ExecutionPlan>>,
    scheduler: SchedulerGrpcClient<Channel>,
}

impl RunningJob {
    fn id(&self) -> Option<String> {
        let plan: &dyn Any = self.plan.as_deref()?;
        Some(plan.downcast_ref::<DistributedQueryExec<LogicalPlanNode>>()?.job_id()?.to_string())
    }
}

impl Drop for RunningJob {
    fn drop(&mut self) {
        let (Some(job_id), Ok(runtime)) = (self.id(), Handle::try_current()) else { return };
        let mut scheduler = self.scheduler.clone();
        runtime.spawn(async move {
            if let Err(error) = scheduler.cancel_job(CancelJobParams { job_id }).await {
                tracing::warn!(%error, "cannot cancel a Ballista job");
            }
        });
    }
}

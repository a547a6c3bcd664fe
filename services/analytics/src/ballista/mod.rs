//! Runs queries on a Ballista cluster, and runs that cluster's processes.
//!
//! The coordinator still authenticates, plans and confines each query. A plan names its files by key, and
//! each executor opens the store with credentials of its own.

mod codec;
mod processes;

use std::any::Any;
use std::sync::Arc;

use arrow::array::RecordBatch;
use ballista_core::execution_plans::DistributedQueryExec;
use ballista_core::extension::{SessionConfigExt, SessionStateExt};
use ballista_core::serde::protobuf::CancelJobParams;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::protobuf::LogicalPlanNode;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use layerguard_lake::{LakeError, Session};
use tokio::runtime::Handle;

use self::codec::LakeCodec;
pub use self::processes::{ClusterError, Executor, run_executor, run_scheduler};

pub(crate) async fn run(
    session: Session,
    plan: LogicalPlan,
    scheduler_url: &str,
) -> Result<BoxStream<'static, Result<RecordBatch, LakeError>>, LakeError> {
    if !reads_the_lake(&plan)? {
        return Ok(session.run(plan).await?.batches);
    }
    let session = session.map_state(|mut state| {
        *state.config_mut() =
            state.config().clone().with_ballista_logical_extension_codec(Arc::new(LakeCodec));
        state.upgrade_for_ballista(scheduler_url.to_owned())
    })?;
    let rows = session.run(plan).await?;
    let job = RunningJob { plan: Some(rows.plan), scheduler_url: scheduler_url.to_owned() };
    let batches = stream::try_unfold((rows.batches, job), |(mut batches, mut job)| async move {
        let batch = batches.try_next().await?;
        // Ballista gives no row before the whole job has finished.
        job.plan = None;
        Ok(batch.map(|batch| (batch, (batches, job))))
    });
    Ok(batches.boxed())
}

/// `DESCRIBE`, `SHOW` and `SELECT 1` have no work to share, and the scheduler cannot plan all of them.
fn reads_the_lake(plan: &LogicalPlan) -> Result<bool, LakeError> {
    use datafusion::common::tree_node::TreeNodeRecursion::{Continue, Stop};
    let is_lake = |name: &str| layerguard_lake::Table::from_name(name).is_some();
    let search = plan.apply_with_subqueries(|node| match node {
        LogicalPlan::TableScan(scan) if is_lake(scan.table_name.table()) => Ok(Stop),
        _ => Ok(Continue),
    });
    Ok(search? == Stop)
}

/// Cancels the job when its query is given up, which Ballista's own client does not.
struct RunningJob {
    plan: Option<Arc<dyn ExecutionPlan>>,
    scheduler_url: String,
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
        let scheduler_url = std::mem::take(&mut self.scheduler_url);
        runtime.spawn(async move {
            // A scheduler that cannot be reached has most likely lost its jobs already.
            if let Ok(mut scheduler) = SchedulerGrpcClient::connect(scheduler_url).await
                && let Err(error) = scheduler.cancel_job(CancelJobParams { job_id }).await
            {
                tracing::warn!(%error, "cannot cancel a Ballista job");
            }
        });
    }
}

//! Ballista's scheduler and executor, set up to read a lake.

use std::net::SocketAddr;
use std::sync::Arc;

use ballista_core::config::TaskSchedulingPolicy;
use ballista_core::error::BallistaError;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::{create_scheduler, start_grpc_service_with_listener};
use datafusion::error::DataFusionError;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use layerguard_lake::{Store, runtime_env};
use tokio::net::TcpListener;
use tonic::transport::Uri;

use super::codec::LakeCodec;

/// Executors ask for work, so each needs one port, and finds a restarted scheduler by itself.
const POLICY: TaskSchedulingPolicy = TaskSchedulingPolicy::PullStaged;
const CONNECT_SECONDS: u16 = 60;
/// Covers the shuffle files of jobs that the scheduler forgot when it restarted.
const SHUFFLE_LIFE_SECONDS: u64 = 60 * 60;

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error("the scheduler's URL must look like http://HOST:PORT, not {0}")]
    SchedulerUrl(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Ballista(Box<BallistaError>),
}

impl From<BallistaError> for ClusterError {
    fn from(cause: BallistaError) -> Self {
        Self::Ballista(cause.into())
    }
}

impl From<DataFusionError> for ClusterError {
    fn from(cause: DataFusionError) -> Self {
        BallistaError::from(cause).into()
    }
}

/// Runs until it fails. It reads no file, so it needs no store.
pub async fn run_scheduler(listener: TcpListener) -> Result<(), ClusterError> {
    let address = listener.local_addr()?;
    let config = SchedulerConfig {
        external_host: address.ip().to_string(),
        bind_host: address.ip().to_string(),
        bind_port: address.port(),
        scheduling_policy: POLICY,
        override_logical_codec: Some(Arc::new(LakeCodec)),
        ..SchedulerConfig::default()
    };
    let cluster = BallistaCluster::new_from_config(&config).await?;
    let scheduler = create_scheduler::<LogicalPlanNode, PhysicalPlanNode>(cluster, Arc::new(config)).await?;
    Ok(start_grpc_service_with_listener(listener, scheduler).await?)
}

pub struct Executor {
    pub scheduler_url: String,
    /// The port cannot be 0, as it is announced before it is bound.
    pub address: SocketAddr,
    /// The name by which coordinators and other executors reach this one. Otherwise it is the address from
    /// which the scheduler sees it connect.
    pub external_host: Option<String>,
    pub store: Store,
    /// 0 is one for each core.
    pub threads: usize,
}

/// Runs until SIGTERM or SIGINT, and then finishes its tasks.
pub async fn run_executor(executor: Executor) -> Result<(), ClusterError> {
    let Executor { scheduler_url, address, external_host, store, threads } = executor;
    let url = scheduler_url.parse::<Uri>().unwrap_or_default();
    let (Some("http"), Some(host), Some(port)) = (url.scheme_str(), url.host(), url.port_u16()) else {
        return Err(ClusterError::SchedulerUrl(scheduler_url));
    };
    let shuffle_folder = tempfile::Builder::new().prefix("layerguard-shuffle-").tempdir()?;
    let runtime = runtime_env(&store, None)?;
    let config = ExecutorProcessConfig {
        bind_host: if address.is_ipv6() { format!("[{}]", address.ip()) } else { address.ip().to_string() },
        port: address.port(),
        external_host,
        scheduler_host: host.to_owned(),
        scheduler_port: port,
        scheduler_connect_timeout_seconds: CONNECT_SECONDS,
        vcores: threads,
        task_scheduling_policy: POLICY,
        work_dir: Some(shuffle_folder.path().to_string_lossy().into_owned()),
        job_data_ttl_seconds: SHUFFLE_LIFE_SECONDS,
        job_data_clean_up_interval_seconds: SHUFFLE_LIFE_SECONDS,
        override_runtime_producer: Some(Arc::new(move |_| {
            RuntimeEnvBuilder::from_runtime_env(&runtime).build_arc()
        })),
        ..ExecutorProcessConfig::default()
    };
    Ok(start_executor_process(Arc::new(config)).await?)
}

//! Read-only SQL over a given list of files.

mod file_table;
mod objects;

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use arrow::record_batch::RecordBatch;
use datafusion::catalog::TableProvider;
use datafusion::common::ScalarValue;
use datafusion::datasource::{ViewTable, provider_as_source};
use datafusion::error::DataFusionError;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::memory_pool::GreedyMemoryPool;
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use datafusion::execution::{FunctionRegistry, SessionState, SessionStateBuilder};
use datafusion::logical_expr::{JoinType, LogicalPlan, LogicalPlanBuilder, col, lit};
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion::prelude::{SQLOptions, SessionConfig, SessionContext};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tokio::runtime::Handle;

pub use self::file_table::FileTable;
use self::objects::Objects;
use crate::error::LakeError;
use crate::files::DataFile;
use crate::store::Store;
use crate::tables::Table;

pub const CATALOG: &str = "layerguard";
pub const SCHEMA: &str = "public";

/// Up to this size all threads share one hash table of `jobs`, which saves dealing out every row of `layers`.
const SHARED_JOIN_ROWS: usize = 2_000_000;
/// A few characters of SQL make each of these build a value of any size, which no memory pool counts.
const UNBOUNDED_FUNCTIONS: [&str; 7] =
    ["repeat", "lpad", "rpad", "array_repeat", "array_resize", "range", "generate_series"];

/// The default restricts nothing but writing.
#[derive(Clone, Debug, Default)]
pub struct Restrictions {
    /// Shows only the jobs of these printers, with their rows in the other tables.
    pub printers: Option<Vec<String>>,
    /// A query whose sorts, joins and groups need more than this fails.
    pub memory_bytes: Option<usize>,
}

/// A query's result. Dropping it stops the query.
pub struct Rows {
    pub schema: SchemaRef,
    pub batches: BoxStream<'static, Result<RecordBatch, LakeError>>,
    pub plan: Arc<dyn ExecutionPlan>,
}

/// The tables, as made of one list of files. It is cheap, so make one for each query.
#[derive(Clone)]
pub struct Session {
    context: SessionContext,
    confined: bool,
}

impl Session {
    /// Must be called within a tokio runtime, which will do the session's I/O.
    pub fn new(store: &Store, files: &[DataFile], restrictions: &Restrictions) -> Result<Self, LakeError> {
        let confined = restrictions.printers.is_some();
        let config = SessionConfig::new()
            .with_default_catalog_and_schema(CATALOG, SCHEMA)
            .with_information_schema(true)
            .set_str("datafusion.execution.time_zone", "UTC")
            .set_usize("datafusion.optimizer.hash_join_single_partition_threshold_rows", SHARED_JOIN_ROWS)
            // These would carry a query's expressions past the barrier in `confine`.
            .set_bool("datafusion.optimizer.enable_dynamic_filter_pushdown", !confined);
        let mut state = SessionStateBuilder::new_with_default_features()
            .with_config(config)
            .with_runtime_env(runtime_env(store, restrictions.memory_bytes)?)
            .build();
        if restrictions.memory_bytes.is_some() {
            UNBOUNDED_FUNCTIONS.into_iter().try_for_each(|name| state.deregister_udf(name).map(drop))?;
        }
        let context = SessionContext::new_with_state(state);
        for table in Table::ALL {
            let rows = match &restrictions.printers {
                Some(printers) => confine(table, files, printers)?,
                None => Arc::new(FileTable::new(table, files)),
            };
            context.register_table(table.name(), rows)?;
        }
        Ok(Self { context, confined })
    }

    /// Changes how plans are run, such as by sending them to a cluster.
    pub fn map_state(
        self,
        change: impl FnOnce(SessionState) -> Result<SessionState, DataFusionError>,
    ) -> Result<Self, LakeError> {
        Ok(Self { context: SessionContext::new_with_state(change(self.context.state())?), ..self })
    }

    /// Plans one statement, and refuses any that would write, change a setting or name a file.
    ///
    /// `parameters` are the values of `$1`, `$2`... With none, the plan keeps its placeholders.
    pub async fn plan(&self, sql: &str, parameters: Vec<ScalarValue>) -> Result<LogicalPlan, LakeError> {
        let plan = self.context.state().create_logical_plan(sql).await?;
        let read_only =
            SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
        read_only.verify_plan(&plan).map_err(|_| LakeError::ReadOnly)?;
        if self.confined && matches!(plan, LogicalPlan::Explain(_) | LogicalPlan::Analyze(_)) {
            return Err(LakeError::Confined);
        }
        Ok(if parameters.is_empty() { plan } else { plan.with_param_values(parameters)? })
    }

    /// The columns that `plan` will give. While it has placeholders, their types are only a guess.
    pub fn schema(&self, plan: &LogicalPlan) -> Result<SchemaRef, LakeError> {
        if !plan.get_parameter_names()?.is_empty() {
            return Ok(plan.schema().inner().clone());
        }
        let state = self.context.state();
        let coerced = state.analyzer().execute_and_check(plan.clone(), state.config_options(), |_, _| {})?;
        Ok(coerced.schema().inner().clone())
    }

    /// Runs what [`Self::plan`] gave.
    pub async fn run(&self, plan: LogicalPlan) -> Result<Rows, LakeError> {
        let state = self.context.state();
        let plan = state.create_physical_plan(&plan).await?;
        let batches = execute_stream(plan.clone(), state.task_ctx())?;
        Ok(Rows { schema: batches.schema(), batches: batches.err_into().boxed(), plan })
    }

    pub async fn query(&self, sql: &str) -> Result<Rows, LakeError> {
        self.run(self.plan(sql, Vec::new()).await?).await
    }

    /// Reads one file at a time, in order of key. A column that a file lacks is null.
    pub(crate) async fn read_in_order(
        store: &Store,
        table: Table,
        files: Vec<DataFile>,
        dropped_columns: &[&str],
    ) -> Result<Rows, LakeError> {
        let config = SessionConfig::new().with_target_partitions(1);
        let context = SessionContext::new_with_config_rt(config, runtime_env(store, None)?);
        let rows =
            context.read_table(Arc::new(FileTable::new(table, &files)))?.drop_columns(dropped_columns)?;
        Self { context, confined: false }.run(rows.into_unoptimized_plan()).await
    }
}

/// What a process needs in order to run plans over `store`, and over nothing else.
///
/// With a memory limit nothing spills, so that no query can fill the disk that uploads go to.
pub fn runtime_env(store: &Store, memory_bytes: Option<usize>) -> Result<Arc<RuntimeEnv>, DataFusionError> {
    let objects = Objects { store: store.clone(), io: Handle::current() };
    let mut runtime = RuntimeEnvBuilder::new().with_object_store_registry(Arc::new(objects));
    if let Some(bytes) = memory_bytes {
        runtime = runtime
            .with_memory_pool(Arc::new(GreedyMemoryPool::new(bytes)))
            .with_disk_manager_builder(DiskManagerBuilder::default().with_mode(DiskManagerMode::Disabled));
    }
    runtime.build_arc()
}

/// A view of the rows of `table` that belong to `printers`.
fn confine(
    table: Table,
    files: &[DataFile],
    printers: &[String],
) -> Result<Arc<dyn TableProvider>, DataFusionError> {
    let read = |table: Table| {
        let source = provider_as_source(Arc::new(FileTable::new(table, files)));
        LogicalPlanBuilder::scan(table.name(), source, None)
    };
    let of_printers =
        |table| read(table)?.filter(col("printer").in_list(printers.iter().map(lit).collect(), false));
    let rows = match table {
        Table::Jobs | Table::Decisions | Table::Deliveries => of_printers(table)?,
        Table::Layers | Table::Findings => {
            let visible = of_printers(Table::Jobs)?.project([col("job_id")])?.build()?;
            read(table)?.join(visible, JoinType::LeftSemi, (vec!["job_id"], vec!["job_id"]), None)?
        }
    };
    // No filter can be moved below a limit. One that was would run on other printers' rows, and a failing
    // cast in it would quote their values.
    Ok(Arc::new(ViewTable::new(rows.limit(0, Some(usize::MAX >> 2))?.build()?, None)))
}

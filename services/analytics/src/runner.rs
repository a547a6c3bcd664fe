//! Plans and runs statements within the configured limits.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::error::ArrowError;
use datafusion::logical_expr::LogicalPlan;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt, future};
use layerguard_lake::{DataFile, Restrictions, Session, Store};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::task::AbortOnDropHandle;
use tonic::Status;
use tracing::Instrument;

use crate::pool::on_pool;
use crate::statement::Statement;
use crate::status::{from_lake, internal, invalid};
use crate::{Catalog, SqlConfig};

/// The printers that a caller is confined to, if any.
pub(crate) type Printers = Option<Vec<String>>;
pub(crate) type Batches = BoxStream<'static, Result<RecordBatch, Status>>;

pub(crate) struct Description {
    pub result: SchemaRef,
    pub parameters: Schema,
}

#[derive(Clone)]
pub(crate) struct Runner {
    pub catalog: Arc<dyn Catalog>,
    store: Store,
    config: Arc<SqlConfig>,
    slots: Arc<Semaphore>,
}

impl Runner {
    pub(crate) fn new(catalog: Arc<dyn Catalog>, store: Store, config: SqlConfig) -> Self {
        let slots = Arc::new(Semaphore::new(config.max_concurrent_queries));
        Self { catalog, store, config: Arc::new(config), slots }
    }

    /// Plans a statement without reading the ledger or the store.
    pub(crate) async fn describe(
        &self,
        statement: Statement,
        printers: Printers,
    ) -> Result<Description, Status> {
        let (slot, session) = (self.take_slot()?, self.session(&[], printers)?);
        self.within_time_limit(on_pool(async move {
            let _slot = slot;
            let plan = plan(&session, &statement).await?;
            Ok(Description { parameters: parameter_schema(&plan)?, result: result_schema(&session, &plan)? })
        }))
        .await
    }

    /// The first batch is empty, and gives the schema.
    pub(crate) fn run(&self, statement: Statement, printers: Printers) -> Result<Batches, Status> {
        let (slot, runner) = (self.take_slot()?, self.clone());
        let (sender, receiver) = mpsc::channel(1);
        let outcome = self.within_time_limit(async move {
            let session = runner.session(&runner.catalog.files().await?, printers)?;
            on_pool(async move {
                let _slot = slot;
                runner.send_rows(session, statement, sender).await
            })
            .await
        });
        let failure = stream::once(outcome).filter_map(|outcome| future::ready(outcome.err().map(Err)));
        Ok(ReceiverStream::new(receiver).map(Ok).chain(failure).boxed())
    }

    async fn send_rows(
        &self,
        session: Session,
        statement: Statement,
        sender: mpsc::Sender<RecordBatch>,
    ) -> Result<(), Status> {
        let plan = plan(&session, &statement).await?;
        let schema = result_schema(&session, &plan)?;
        let mut batches = match &self.config.ballista_url {
            #[cfg(feature = "ballista")]
            Some(url) if crate::ballista::reads_the_lake(&plan) => {
                crate::ballista::run(session, plan, url).await?
            }
            _ => session.run(plan).await.map_err(from_lake)?.batches.map_err(from_lake).boxed(),
        };

        let left = |_| Status::cancelled("the client has left");
        sender.send(RecordBatch::new_empty(schema.clone())).await.map_err(left)?;
        while let Some(batch) = batches.try_next().await? {
            sender.send(conform(&batch, &schema).map_err(internal)?).await.map_err(left)?;
        }
        Ok(())
    }

    /// Called off the pool, so that the session's I/O stays off it too.
    fn session(&self, files: &[DataFile], printers: Printers) -> Result<Session, Status> {
        let restrictions = Restrictions { printers, memory_bytes: Some(self.config.memory_limit_bytes) };
        Session::new(&self.store, files, &restrictions).map_err(from_lake)
    }

    fn take_slot(&self) -> Result<OwnedSemaphorePermit, Status> {
        let limit = self.config.max_concurrent_queries;
        let busy = |_| {
            Status::resource_exhausted(format!("the server is at its limit of concurrent queries, {limit}"))
        };
        self.slots.clone().try_acquire_owned().map_err(busy)
    }

    /// Runs `work` as a task, so that the limit ends it even if the client has stopped reading. Dropping the
    /// returned future ends it too.
    fn within_time_limit<T, Work>(&self, work: Work) -> impl Future<Output = Result<T, Status>> + use<T, Work>
    where
        T: Send + 'static,
        Work: Future<Output = Result<T, Status>> + Send + 'static,
    {
        let limit = self.config.time_limit;
        let late = move |_| {
            Status::deadline_exceeded(format!("the query ran past the server's time limit of {limit:?}"))
        };
        let task = tokio::spawn(tokio::time::timeout(limit, work).instrument(tracing::info_span!("sql")));
        AbortOnDropHandle::new(task).map(move |outcome| outcome.map_err(internal)?.map_err(late)?)
    }
}

async fn plan(session: &Session, statement: &Statement) -> Result<LogicalPlan, Status> {
    session.plan(&statement.sql, statement.values().await?).await.map_err(from_lake)
}

/// Clients refuse rows whose schema differs at all from the one announced, and not all know string views.
fn result_schema(session: &Session, plan: &LogicalPlan) -> Result<SchemaRef, Status> {
    let schema = session.schema(plan).map_err(from_lake)?;
    let fields = schema.fields().iter().map(|field| Field::new(field.name(), plain(field.data_type()), true));
    Ok(Arc::new(Schema::new(fields.collect::<Vec<_>>())))
}

fn plain(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Dictionary(_, values) => plain(values),
        DataType::Utf8View => DataType::Utf8,
        other => other.clone(),
    }
}

fn conform(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch, ArrowError> {
    let columns =
        batch.columns().iter().zip(schema.fields()).map(|(values, field)| cast(values, field.data_type()));
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(schema.clone(), columns.collect::<Result<_, _>>()?, &options)
}

/// A parameter whose type the query does not settle has the null type.
fn parameter_schema(plan: &LogicalPlan) -> Result<Schema, Status> {
    let mut fields = Vec::new();
    for (name, data_type) in plan.get_parameter_types().map_err(from_lake)? {
        let position = name.trim_start_matches('$').parse::<u32>();
        let position = position.map_err(|_| invalid("write parameters as ? or as $1, $2..."))?;
        fields.push((position, Field::new(name, data_type.unwrap_or(DataType::Null), true)));
    }
    fields.sort_unstable_by_key(|&(position, _)| position);
    Ok(Schema::new(fields.into_iter().map(|(_, field)| field).collect::<Vec<_>>()))
}

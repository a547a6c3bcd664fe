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
use tokio::sync::{Semaphore, mpsc};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::task::AbortOnDropHandle;
use tonic::Status;
use tracing::Instrument;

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
        let session = self.session(&[], printers)?;
        self.limited(async move {
            let plan = plan(&session, &statement).await?;
            let parameters = parameter_schema(&plan)?;
            Ok(Description { result: result_schema(&session, &plan).await?, parameters })
        })?
        .await
    }

    pub(crate) fn run(&self, statement: Statement, printers: Printers) -> Result<Batches, Status> {
        let (sender, receiver) = mpsc::channel(1);
        let outcome = self.limited(self.clone().send_rows(statement, printers, sender))?;
        let failure = stream::once(outcome).filter_map(|outcome| future::ready(outcome.err().map(Err)));
        Ok(ReceiverStream::new(receiver).map(Ok).chain(failure).boxed())
    }

    /// The first batch is empty, and gives the schema.
    async fn send_rows(
        self,
        statement: Statement,
        printers: Printers,
        sender: mpsc::Sender<RecordBatch>,
    ) -> Result<(), Status> {
        let session = self.session(&self.catalog.files().await?, printers)?;
        let plan = plan(&session, &statement).await?;
        let schema = result_schema(&session, &plan).await?;
        let mut batches = match &self.config.ballista_url {
            #[cfg(feature = "ballista")]
            Some(url) => crate::ballista::run(session, plan, url).await,
            _ => session.run(plan).await.map(|rows| rows.batches),
        }
        .map_err(from_lake)?;

        let send =
            async |batch| sender.send(batch).await.map_err(|_| Status::cancelled("the client has left"));
        send(RecordBatch::new_empty(schema.clone())).await?;
        while let Some(batch) = batches.try_next().await.map_err(from_lake)? {
            send(conform(&batch, &schema).map_err(internal)?).await?;
        }
        Ok(())
    }

    fn session(&self, files: &[DataFile], printers: Printers) -> Result<Session, Status> {
        let restrictions = Restrictions { printers, memory_bytes: Some(self.config.memory_limit_bytes) };
        Session::new(&self.store, files, &restrictions).map_err(from_lake)
    }

    /// Runs `work` as a task, so that the time limit frees its slot and memory even if the client has stopped
    /// reading. Dropping the returned future stops it.
    fn limited<T, Work>(
        &self,
        work: Work,
    ) -> Result<impl Future<Output = Result<T, Status>> + use<T, Work>, Status>
    where
        T: Send + 'static,
        Work: Future<Output = Result<T, Status>> + Send + 'static,
    {
        let SqlConfig { time_limit, max_concurrent_queries, .. } = *self.config;
        let slot = self.slots.clone().try_acquire_owned().map_err(|_| {
            Status::resource_exhausted(format!(
                "the server is at its limit of {max_concurrent_queries} queries"
            ))
        })?;
        let task = async move {
            let outcome = tokio::time::timeout(time_limit, work).await;
            drop(slot);
            let late = format!("the query ran past the server's time limit of {time_limit:?}");
            outcome.unwrap_or_else(|_| Err(Status::deadline_exceeded(late)))
        };
        let task = AbortOnDropHandle::new(tokio::spawn(task.instrument(tracing::info_span!("sql"))));
        Ok(task.map(|outcome| outcome.map_err(internal)?))
    }
}

async fn plan(session: &Session, statement: &Statement) -> Result<LogicalPlan, Status> {
    session.plan(&statement.sql, statement.values().await?).await.map_err(from_lake)
}

/// Clients refuse rows whose schema differs at all from the one announced, and not all know string views.
async fn result_schema(session: &Session, plan: &LogicalPlan) -> Result<SchemaRef, Status> {
    let schema = session.schema(plan).await.map_err(from_lake)?;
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

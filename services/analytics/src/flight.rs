//! The calls of Flight SQL.

use std::sync::Arc;

use arrow::datatypes::Schema;
use arrow::ipc::writer::IpcWriteOptions;
use arrow_flight::encode::FlightDataEncoderBuilder;
use arrow_flight::flight_service_server::FlightService;
use arrow_flight::sql::server::{FlightSqlService, PeekableFlightDataStream};
use arrow_flight::sql::{
    ActionClosePreparedStatementRequest, ActionCreatePreparedStatementRequest,
    ActionCreatePreparedStatementResult, CommandGetCatalogs, CommandGetCrossReference, CommandGetDbSchemas,
    CommandGetExportedKeys, CommandGetImportedKeys, CommandGetPrimaryKeys, CommandGetSqlInfo,
    CommandGetTableTypes, CommandGetTables, CommandPreparedStatementQuery, CommandPreparedStatementUpdate,
    CommandStatementIngest, CommandStatementQuery, CommandStatementUpdate, DoPutPreparedStatementResult,
    ProstMessageExt, SqlInfo, TicketStatementQuery,
};
use arrow_flight::{Action, FlightDescriptor, FlightEndpoint, FlightInfo, IpcMessage, SchemaAsIpc, Ticket};
use futures::{StreamExt, TryStreamExt, stream};
use layerguard_lake::{LakeError, Store};
use prost::Message;
use prost::bytes::Bytes;
use tonic::{Request, Response, Status};

use crate::metadata::Lookup;
use crate::runner::{Batches, Printers, Runner};
use crate::statement::Statement;
use crate::status::{from_lake, internal};
use crate::{Catalog, SqlConfig};

type Describe = Request<FlightDescriptor>;
type Info = Result<Response<FlightInfo>, Status>;
type Data = Result<Response<<FlightSql as FlightService>::DoGetStream>, Status>;
type Put = Request<PeekableFlightDataStream>;

/// Made by [`service`](crate::service).
pub struct FlightSql {
    runner: Runner,
}

impl FlightSql {
    pub(crate) fn new(catalog: Arc<dyn Catalog>, store: Store, config: SqlConfig) -> Self {
        Self { runner: Runner::new(catalog, store, config) }
    }

    /// The future holds no part of the request, whose body may not be shared between threads.
    fn authenticate<T>(
        &self,
        request: &Request<T>,
    ) -> impl Future<Output = Result<Printers, Status>> + use<T> {
        let (catalog, metadata) = (self.runner.catalog.clone(), request.metadata().clone());
        async move { catalog.authenticate(&metadata).await }
    }

    async fn describe(&self, statement: Statement, printers: Printers, request: Describe) -> Info {
        let ticket = TicketStatementQuery { statement_handle: statement.handle() };
        info(
            &self.runner.describe(statement, printers).await?.result,
            ticket.as_any().encode_to_vec(),
            request,
        )
    }

    async fn describe_lookup(&self, lookup: impl Lookup, request: Describe) -> Info {
        self.authenticate(&request).await?;
        let ticket = lookup.as_any().encode_to_vec();
        info(&lookup.answer()?.schema(), ticket, request)
    }

    async fn look_up(&self, lookup: impl Lookup, request: Request<Ticket>) -> Data {
        self.authenticate(&request).await?;
        data(stream::iter([Ok(lookup.answer()?)]).boxed())
    }

    async fn refuse_write(&self, request: Put) -> Result<i64, Status> {
        self.authenticate(&request).await?;
        Err(from_lake(LakeError::ReadOnly))
    }
}

/// The endpoint names no location, which tells the client to stay with the address that it has.
fn info(schema: &Schema, ticket: Vec<u8>, request: Describe) -> Info {
    let info = FlightInfo::new().try_with_schema(schema).map_err(internal)?;
    let endpoint = FlightEndpoint::new().with_ticket(Ticket::new(ticket));
    Ok(Response::new(info.with_endpoint(endpoint).with_descriptor(request.into_inner())))
}

fn data(batches: Batches) -> Data {
    Ok(Response::new(FlightDataEncoderBuilder::new().build(batches.err_into()).err_into().boxed()))
}

fn encode_schema(schema: &Schema) -> Result<Bytes, Status> {
    let IpcMessage(bytes) =
        SchemaAsIpc::new(schema, &IpcWriteOptions::default()).try_into().map_err(internal)?;
    Ok(bytes)
}

#[tonic::async_trait]
impl FlightSqlService for FlightSql {
    type FlightService = Self;

    async fn get_flight_info_statement(&self, query: CommandStatementQuery, request: Describe) -> Info {
        let printers = self.authenticate(&request).await?;
        self.describe(Statement::new(query.query)?, printers, request).await
    }

    async fn get_flight_info_prepared_statement(
        &self,
        query: CommandPreparedStatementQuery,
        request: Describe,
    ) -> Info {
        let printers = self.authenticate(&request).await?;
        self.describe(Statement::from_handle(&query.prepared_statement_handle)?, printers, request).await
    }

    async fn do_get_statement(&self, ticket: TicketStatementQuery, request: Request<Ticket>) -> Data {
        let printers = self.authenticate(&request).await?;
        data(self.runner.run(Statement::from_handle(&ticket.statement_handle)?, printers)?)
    }

    async fn do_action_create_prepared_statement(
        &self,
        query: ActionCreatePreparedStatementRequest,
        request: Request<Action>,
    ) -> Result<ActionCreatePreparedStatementResult, Status> {
        let printers = self.authenticate(&request).await?;
        let statement = Statement::new(query.query)?;
        let prepared_statement_handle = statement.handle();
        let description = self.runner.describe(statement, printers).await?;
        Ok(ActionCreatePreparedStatementResult {
            prepared_statement_handle,
            dataset_schema: encode_schema(&description.result)?,
            parameter_schema: encode_schema(&description.parameters)?,
        })
    }

    async fn do_put_prepared_statement_query(
        &self,
        query: CommandPreparedStatementQuery,
        request: Put,
    ) -> Result<DoPutPreparedStatementResult, Status> {
        self.authenticate(&request).await?;
        let mut statement = Statement::from_handle(&query.prepared_statement_handle)?;
        statement.bind(request.into_inner()).await?;
        Ok(DoPutPreparedStatementResult { prepared_statement_handle: Some(statement.handle()) })
    }

    async fn do_action_close_prepared_statement(
        &self,
        _: ActionClosePreparedStatementRequest,
        request: Request<Action>,
    ) -> Result<(), Status> {
        self.authenticate(&request).await.map(drop)
    }

    async fn do_put_statement_update(&self, _: CommandStatementUpdate, request: Put) -> Result<i64, Status> {
        self.refuse_write(request).await
    }

    async fn do_put_prepared_statement_update(
        &self,
        _: CommandPreparedStatementUpdate,
        request: Put,
    ) -> Result<i64, Status> {
        self.refuse_write(request).await
    }

    async fn do_put_statement_ingest(&self, _: CommandStatementIngest, request: Put) -> Result<i64, Status> {
        self.refuse_write(request).await
    }

    async fn get_flight_info_catalogs(&self, lookup: CommandGetCatalogs, request: Describe) -> Info {
        self.describe_lookup(lookup, request).await
    }

    async fn do_get_catalogs(&self, lookup: CommandGetCatalogs, request: Request<Ticket>) -> Data {
        self.look_up(lookup, request).await
    }

    async fn get_flight_info_schemas(&self, lookup: CommandGetDbSchemas, request: Describe) -> Info {
        self.describe_lookup(lookup, request).await
    }

    async fn do_get_schemas(&self, lookup: CommandGetDbSchemas, request: Request<Ticket>) -> Data {
        self.look_up(lookup, request).await
    }

    async fn get_flight_info_tables(&self, lookup: CommandGetTables, request: Describe) -> Info {
        self.describe_lookup(lookup, request).await
    }

    async fn do_get_tables(&self, lookup: CommandGetTables, request: Request<Ticket>) -> Data {
        self.look_up(lookup, request).await
    }

    async fn get_flight_info_table_types(&self, lookup: CommandGetTableTypes, request: Describe) -> Info {
        self.describe_lookup(lookup, request).await
    }

    async fn do_get_table_types(&self, lookup: CommandGetTableTypes, request: Request<Ticket>) -> Data {
        self.look_up(lookup, request).await
    }

    async fn get_flight_info_primary_keys(&self, lookup: CommandGetPrimaryKeys, request: Describe) -> Info {
        self.describe_lookup(lookup, request).await
    }

    async fn do_get_primary_keys(&self, lookup: CommandGetPrimaryKeys, request: Request<Ticket>) -> Data {
        self.look_up(lookup, request).await
    }

    async fn get_flight_info_imported_keys(&self, lookup: CommandGetImportedKeys, request: Describe) -> Info {
        self.describe_lookup(lookup, request).await
    }

    async fn do_get_imported_keys(&self, lookup: CommandGetImportedKeys, request: Request<Ticket>) -> Data {
        self.look_up(lookup, request).await
    }

    async fn get_flight_info_exported_keys(&self, lookup: CommandGetExportedKeys, request: Describe) -> Info {
        self.describe_lookup(lookup, request).await
    }

    async fn do_get_exported_keys(&self, lookup: CommandGetExportedKeys, request: Request<Ticket>) -> Data {
        self.look_up(lookup, request).await
    }

    async fn get_flight_info_cross_reference(
        &self,
        lookup: CommandGetCrossReference,
        request: Describe,
    ) -> Info {
        self.describe_lookup(lookup, request).await
    }

    async fn do_get_cross_reference(
        &self,
        lookup: CommandGetCrossReference,
        request: Request<Ticket>,
    ) -> Data {
        self.look_up(lookup, request).await
    }

    async fn get_flight_info_sql_info(&self, lookup: CommandGetSqlInfo, request: Describe) -> Info {
        self.describe_lookup(lookup, request).await
    }

    async fn do_get_sql_info(&self, lookup: CommandGetSqlInfo, request: Request<Ticket>) -> Data {
        self.look_up(lookup, request).await
    }

    async fn register_sql_info(&self, _: i32, _: &SqlInfo) {}
}

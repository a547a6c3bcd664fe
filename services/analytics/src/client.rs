//! Runs a query on a coordinator.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow_flight::flight_service_client::FlightServiceClient;
use arrow_flight::sql::client::FlightSqlServiceClient;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use layerguard_protocol::{Connection, MAX_MESSAGE_BYTES};
use tonic::Status;

use crate::status::internal;

/// Dropping it stops the query.
pub struct RemoteRows {
    pub schema: SchemaRef,
    pub batches: BoxStream<'static, Result<RecordBatch, Status>>,
}

pub async fn query(server: &Connection, sql: &str) -> Result<RemoteRows, Status> {
    let flight = FlightServiceClient::new(server.transport()).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let mut client = FlightSqlServiceClient::new_from_inner(flight);
    let info = client.execute(sql.to_owned(), None).await?;
    let tickets: Vec<_> = info.endpoint.iter().filter_map(|endpoint| endpoint.ticket.clone()).collect();
    let batches = stream::iter(tickets).then(move |ticket| {
        let mut client = client.clone();
        async move { client.do_get(ticket).await }
    });
    let schema = info.try_decode_schema().map_err(internal)?.into();
    Ok(RemoteRows { schema, batches: batches.try_flatten().err_into().boxed() })
}

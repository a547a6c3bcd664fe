//! `DeliveryService`

use layerguard_protocol::v1::delivery_service_server::DeliveryService;
use layerguard_protocol::v1::{self, DeliveryOutcome, Role};
use tonic::{Request, Response};

use super::validate::{self, NAME_BYTES};
use super::{Api, Reply};
use crate::auth::Caller;
use crate::error::{Error, Result};

const TEXT_BYTES: usize = 4096;

fn from_gateway<T>(request: Request<T>) -> Result<(Caller, T)> {
    let caller = Caller::of(&request)?;
    caller.require(&[Role::Gateway])?;
    Ok((caller, request.into_inner()))
}

#[tonic::async_trait]
impl DeliveryService for Api {
    async fn begin_delivery(
        &self,
        request: Request<v1::BeginDeliveryRequest>,
    ) -> Reply<v1::BeginDeliveryResponse> {
        let (caller, request) = from_gateway(request)?;
        validate::name("host", &request.host)?;
        validate::name("file_name", &request.file_name)?;
        let mut txn = self.ledger.write().await?;
        let answer = txn.begin_delivery(&request, caller.printers()).await?;
        txn.commit().await?;
        Ok(Response::new(v1::BeginDeliveryResponse { answer: Some(answer) }))
    }

    async fn renew_delivery(
        &self,
        request: Request<v1::RenewDeliveryRequest>,
    ) -> Reply<v1::RenewDeliveryResponse> {
        let (_, request) = from_gateway(request)?;
        let mut txn = self.ledger.write().await?;
        let cleared = txn.renew_delivery(&request.delivery_id).await?;
        txn.commit().await?;
        Ok(Response::new(v1::RenewDeliveryResponse { cleared }))
    }

    async fn finish_delivery(
        &self,
        request: Request<v1::FinishDeliveryRequest>,
    ) -> Reply<v1::FinishDeliveryResponse> {
        let (_, request) = from_gateway(request)?;
        validate::text("file_name", &request.file_name, TEXT_BYTES)?;
        validate::text("detail", &request.detail, TEXT_BYTES)?;
        if request.outcome() == DeliveryOutcome::Unspecified {
            return Err(Error::invalid("the outcome is missing").into());
        }
        let mut txn = self.ledger.write().await?;
        txn.finish_delivery(&request).await?;
        txn.commit().await?;
        self.metrics.delivered(request.outcome());
        self.publish_records_soon().await;
        Ok(Response::new(v1::FinishDeliveryResponse {}))
    }

    async fn queue_delivery(
        &self,
        request: Request<v1::QueueDeliveryRequest>,
    ) -> Reply<v1::QueueDeliveryResponse> {
        let (caller, request) = from_gateway(request)?;
        validate::name("file_name", &request.file_name)?;
        let mut txn = self.ledger.write().await?;
        txn.queue_parcel(&request.job_id, &request.file_name, caller.printers()).await?;
        txn.commit().await?;
        Ok(Response::new(v1::QueueDeliveryResponse {}))
    }

    async fn list_due_deliveries(
        &self,
        request: Request<v1::ListDueDeliveriesRequest>,
    ) -> Reply<v1::ListDueDeliveriesResponse> {
        let (caller, _) = from_gateway(request)?;
        let mut deliveries = self.ledger.read().await?.due_parcels().await?;
        deliveries.retain(|due| caller.require_printer(&due.printer).is_ok());
        Ok(Response::new(v1::ListDueDeliveriesResponse { deliveries }))
    }

    async fn list_deliveries(
        &self,
        request: Request<v1::ListDeliveriesRequest>,
    ) -> Reply<v1::ListDeliveriesResponse> {
        let (caller, job_id) = (Caller::of(&request)?, request.into_inner().job_id);
        validate::text("job_id", &job_id, NAME_BYTES)?;
        Ok(Response::new(self.ledger.read().await?.deliveries(&job_id, caller.printers()).await?))
    }
}

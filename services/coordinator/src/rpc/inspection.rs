//! `InspectionService`

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use layerguard_protocol::Cause;
use layerguard_protocol::v1::inspection_service_server::InspectionService;
use layerguard_protocol::v1::{self, Role};
use tonic::{Request, Response, Status};

use super::{Api, Reply, validate};
use crate::auth::Caller;
use crate::error::Error;
use crate::listener::InProcess;

#[tonic::async_trait]
impl InspectionService for Api {
    async fn who_am_i(&self, request: Request<v1::WhoAmIRequest>) -> Reply<v1::WhoAmIResponse> {
        let caller = Caller::of(&request)?;
        let printers = match caller.printers() {
            Some(printers) => printers.to_vec(),
            None => self.ledger.read().await?.printer_names().await?,
        };
        Ok(Response::new(v1::WhoAmIResponse { token: Some(caller.token().clone()), printers }))
    }

    async fn get_service_status(
        &self,
        request: Request<v1::GetServiceStatusRequest>,
    ) -> Reply<v1::GetServiceStatusResponse> {
        let caller = Caller::of(&request)?;
        caller.require(&[Role::Read, Role::Review])?;
        if caller.printers().is_some() {
            let detail = "the status covers all printers, and this token is confined to some";
            return Err(Cause::PrinterNotAllowed.status(detail));
        }
        let queue = self.ledger.read().await?.queue_status().await?;
        Ok(Response::new(v1::GetServiceStatusResponse { queue: Some(queue) }))
    }

    async fn get_report(&self, request: Request<v1::GetReportRequest>) -> Reply<v1::GetReportResponse> {
        let (caller, id) = (Caller::of(&request)?, request.into_inner().job_id);
        caller.require(&[Role::Submit, Role::Read, Role::Review])?;
        validate::name("job_id", &id)?;
        Ok(Response::new(self.ledger.read().await?.report(&id, caller.printers()).await?))
    }

    type ReadUploadStream = BoxStream<'static, Result<v1::ReadUploadResponse, Status>>;

    async fn read_upload(&self, request: Request<v1::ReadUploadRequest>) -> Reply<Self::ReadUploadStream> {
        // The console draws a job for a reader, and keeps the bytes to itself.
        let roles: &[Role] = match request.extensions().get::<InProcess>() {
            Some(_) => &[Role::Review, Role::Gateway, Role::Read],
            None => &[Role::Review, Role::Gateway],
        };
        let (caller, job_id) = (Caller::of(&request)?, request.into_inner().job_id);
        caller.require(super::JOB_ROLES)?;
        validate::name("job_id", &job_id)?;
        let mut reader = self.ledger.read().await?;
        let job = reader.job_without_plates(&job_id, caller.printers()).await?;
        if !reader.has_submitted(caller.token(), &job.sha256).await? {
            caller.require(roles)?;
        }
        let key = reader.upload_key(&job.sha256).await?.ok_or_else(|| {
            Error::refused(Cause::UploadExpired, format!("the file of job {job_id} is past its retention"))
        })?;
        drop(reader);
        tracing::info!(job_id, caller = caller.name(), "upload read");
        let chunks = self.read_in_chunks(&key, Some(0..job.size_bytes)).await?;
        Ok(Response::new(chunks.map_ok(|chunk| v1::ReadUploadResponse { chunk }).boxed()))
    }
}

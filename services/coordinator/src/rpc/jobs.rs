//! `JobService`

use layerguard_protocol::CURSOR_HEADER;
use layerguard_protocol::v1::job_service_server::JobService;
use layerguard_protocol::v1::{self, Role};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::page::Page;
use super::watch::Watch;
use super::{Api, Reply, validate};
use crate::auth::Caller;
use crate::ledger::{Selection, new_id};

#[tonic::async_trait]
impl JobService for Api {
    async fn submit(&self, request: Request<Streaming<v1::SubmitRequest>>) -> Reply<v1::SubmitResponse> {
        let caller = Caller::of(&request)?;
        caller.require(&[Role::Submit])?;
        Ok(Response::new(self.accept(&new_id(), &caller, request.into_inner()).await?))
    }

    async fn get_job(&self, request: Request<v1::GetJobRequest>) -> Reply<v1::GetJobResponse> {
        let (caller, id) = (Caller::of(&request)?, request.into_inner().job_id);
        validate::name("job_id", &id)?;
        let job = self.ledger.read().await?.job(&id, caller.printers()).await?;
        Ok(Response::new(v1::GetJobResponse { job: Some(job) }))
    }

    async fn list_jobs(&self, request: Request<v1::ListJobsRequest>) -> Reply<v1::ListJobsResponse> {
        let (caller, request) = (Caller::of(&request)?, request.into_inner());
        caller.require(super::OVERVIEW_ROLES)?;
        let (filter, page) =
            (validate::filter(request.filter)?, Page::new(request.page_size, &request.page_token)?);
        let selection = Selection {
            filter: &filter,
            printers: caller.printers(),
            before_seq: page.before_seq,
            limit: page.limit(),
        };
        let records = self.ledger.read().await?.jobs(selection).await?;
        let (jobs, next_page_token) =
            page.cut(records.into_iter().map(|record| (record.seq, record.job)).collect());
        Ok(Response::new(v1::ListJobsResponse { jobs, next_page_token }))
    }

    async fn cancel_job(&self, request: Request<v1::CancelJobRequest>) -> Reply<v1::CancelJobResponse> {
        let (caller, job_id) = (Caller::of(&request)?, request.into_inner().job_id);
        caller.require(&[Role::Submit])?;
        validate::name("job_id", &job_id)?;
        let mut txn = self.ledger.write().await?;
        let job = txn.cancel(&job_id, caller.printers()).await?;
        txn.commit().await?;
        tracing::info!(job_id, caller = caller.name(), "job cancelled");
        Ok(Response::new(v1::CancelJobResponse { job: Some(job) }))
    }

    type WatchJobsStream = ReceiverStream<Result<v1::WatchJobsResponse, Status>>;

    async fn watch_jobs(&self, request: Request<v1::WatchJobsRequest>) -> Reply<Self::WatchJobsStream> {
        let watch = Watch::open(self.clone(), Caller::of(&request)?, request.into_inner()).await?;
        let cursor = watch.cursor();
        let mut response = Response::new(watch.spawn());
        response.metadata_mut().insert(CURSOR_HEADER, cursor.into());
        Ok(response)
    }

    async fn check_clearance(
        &self,
        request: Request<v1::CheckClearanceRequest>,
    ) -> Reply<v1::CheckClearanceResponse> {
        let (caller, v1::CheckClearanceRequest { sha256, printer }) =
            (Caller::of(&request)?, request.into_inner());
        validate::text("printer", &printer, validate::NAME_BYTES)?;
        caller.require_printer(&printer)?;
        let sha256 = validate::sha256(&sha256)?;
        Ok(Response::new(self.ledger.read().await?.clearance(&sha256, &printer, caller.printers()).await?))
    }
}

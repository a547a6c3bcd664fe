//! `ReviewService`

use layerguard_protocol::v1::review_service_server::ReviewService;
use layerguard_protocol::v1::{self, Alarm, DecisionKind, Role};
use tonic::{Request, Response};

use super::page::Page;
use super::{Api, Reply, validate};
use crate::auth::Caller;
use crate::error::{Error, Result};
use crate::ledger::QueuePage;

const REASON_BYTES: usize = 4096;

#[tonic::async_trait]
impl ReviewService for Api {
    async fn list_review_queue(
        &self,
        request: Request<v1::ListReviewQueueRequest>,
    ) -> Reply<v1::ListReviewQueueResponse> {
        let (caller, request) = (Caller::of(&request)?, request.into_inner());
        caller.require(&[Role::Review, Role::Read])?;
        validate::text("printer", &request.printer, validate::NAME_BYTES)?;
        let printers = match &request.printer {
            printer if printer.is_empty() => caller.printers(),
            printer => caller.require_printer(printer).map(|()| Some(std::slice::from_ref(printer)))?,
        };
        let page = Page::new(request.page_size, &request.page_token)?;
        let after = if request.page_token.is_empty() { 0 } else { page.before_seq };
        let QueuePage { entries, total } =
            self.ledger.read().await?.review_queue(caller.token(), printers, after, page.limit()).await?;
        let (entries, next_page_token) = page.cut(entries);
        Ok(Response::new(v1::ListReviewQueueResponse { entries, next_page_token, total }))
    }

    async fn decide(&self, request: Request<v1::DecideRequest>) -> Reply<v1::DecideResponse> {
        let (caller, request) = (Caller::of(&request)?, request.into_inner());
        caller.require(&[Role::Review])?;
        let request = checked(request)?;
        let mut txn = self.ledger.write().await?;
        let response = txn.decide(caller.token(), caller.printers(), &request).await?;
        txn.commit().await?;
        if !response.replayed {
            self.metrics.decided(request.kind());
            let kind = request.kind().as_str_name();
            tracing::info!(job_id = request.job_id, caller = caller.name(), kind, "decision recorded");
        }
        self.publish_records_soon().await;
        Ok(Response::new(response))
    }

    async fn list_decisions(
        &self,
        request: Request<v1::ListDecisionsRequest>,
    ) -> Reply<v1::ListDecisionsResponse> {
        let (caller, request) = (Caller::of(&request)?, request.into_inner());
        let page = Page::new(request.page_size, &request.page_token)?;
        let mut reader = self.ledger.read().await?;
        let decisions = if request.job_id.is_empty() {
            caller.require(&[Role::Review, Role::Read])?;
            reader.decisions(None, caller.printers(), page.before_seq, page.limit()).await?
        } else {
            validate::name("job_id", &request.job_id)?;
            let job = reader.job_without_plates(&request.job_id, caller.printers()).await?;
            reader.decisions(Some(&job.sha256), Some(&[job.printer]), page.before_seq, page.limit()).await?
        };
        let (decisions, next_page_token) = page.cut(decisions);
        Ok(Response::new(v1::ListDecisionsResponse { decisions, next_page_token }))
    }
}

fn checked(mut request: v1::DecideRequest) -> Result<v1::DecideRequest> {
    validate::name("job_id", &request.job_id)?;
    validate::text("the reason", &request.reason, REASON_BYTES)?;
    request.reason = request.reason.trim().to_owned();
    let fault = match request.kind() {
        DecisionKind::Unspecified | DecisionKind::Lapse => "the kind must be release, reject or revoke",
        _ if request.reason.is_empty() => "a decision needs a reason",
        DecisionKind::Revoke if request.alarm != 0 => "a revocation says nothing about the alarm",
        DecisionKind::Revoke => return Ok(request),
        _ if request.alarm() == Alarm::Unspecified => "say whether the alarm was true or false",
        _ if !request.revoked_decision_id.is_empty() => "only a revocation takes revoked_decision_id",
        _ => return Ok(request),
    };
    Err(Error::invalid(fault))
}

//! Transfers to print hosts: the lease that is taken before a host is called, and the record that ends it.

use layerguard_lake::Record;
use layerguard_protocol::v1::begin_delivery_request::Purpose;
use layerguard_protocol::v1::begin_delivery_response::Answer;
use layerguard_protocol::v1::{self, ClearanceReason, DeliveryOutcome, Job};
use layerguard_protocol::{Cause, from_timestamp, short_name, to_duration};

use super::session::args;
use super::starts::Start;
use super::{Reader, Txn, new_id};
use crate::clock::{self, Micros, micros, timestamp};
use crate::error::{Error, Result};

/// A transfer that has ended.
struct Transfer {
    job: Job,
    host: String,
    /// The name that was asked for.
    file_name: String,
    is_queued: bool,
    decision_id: String,
    start: Option<Start>,
}

impl Reader<'_> {
    pub(crate) async fn deliveries(
        &mut self,
        job_id: &str,
        printers: Option<&[String]>,
    ) -> Result<v1::ListDeliveriesResponse> {
        type Row = (String, String, String, String, i32, Option<i64>, String, String, Micros);
        let job = self.job_without_plates(job_id, printers).await?;
        let sql = "SELECT id, job_id, host, file_name, outcome, started, detail, decision_id, delivered_at
                   FROM deliveries WHERE sha256 = $1 AND printer = $2 ORDER BY delivered_at DESC LIMIT 100";
        let rows: Vec<Row> = self.all(sql, args![&job.sha256, &job.printer]).await?;
        let delivery =
            |(id, job_id, host, file_name, outcome, started, detail, decision_id, at): Row| v1::Delivery {
                id,
                job_id,
                printer: job.printer.clone(),
                host,
                file_name,
                outcome,
                started: started.map(|started| started != 0),
                detail,
                decision_id,
                delivered_at: Some(timestamp(at)),
            };
        let deliveries = rows.into_iter().map(delivery).collect();
        Ok(v1::ListDeliveriesResponse { deliveries, queued: self.has_parcel(&job).await? })
    }

    pub(crate) async fn silent_transfers(&mut self) -> Result<Vec<String>> {
        self.values("SELECT id FROM transfers WHERE expires_at < $1", args![self.now]).await
    }
}

impl Txn<'_> {
    pub(crate) async fn begin_delivery(
        &mut self,
        request: &v1::BeginDeliveryRequest,
        printers: Option<&[String]>,
    ) -> Result<Answer> {
        let v1::BeginDeliveryRequest { job_id, host, file_name, purpose } = request;
        let job = self.job_without_plates(job_id, printers).await?;
        let clearance = self.clearance(&job.sha256, &job.printer, None).await?;
        if !clearance.cleared {
            return Ok(Answer::NotCleared(clearance));
        }
        // This comes before the search for an earlier start, since a transfer in progress may become one.
        let is_queued = matches!(purpose, Some(Purpose::Queued(true)));
        if self.exists("SELECT 1 FROM transfers WHERE printer = $1", args![&job.printer]).await?
            || (is_queued && !self.is_parcel_due(&job, file_name).await?)
        {
            return Ok(Answer::Busy(true));
        }

        let release = clearance.decision.as_ref().filter(|_| clearance.reason() == ClearanceReason::Released);
        let is_released_later = release
            .is_some_and(|release| from_timestamp(release.decided_at) > from_timestamp(job.submitted_at));
        let start = match purpose {
            Some(Purpose::Start(start)) if !is_released_later => Some(Start::of(&job, file_name, start)?),
            _ => None,
        };
        if let Some(start) = &start
            && let Some(earlier) = self.repeat_start(start, &job).await?
        {
            return Ok(Answer::EarlierStart(earlier));
        }

        let (id, lease) = (new_id(), self.ledger.config.tasks.lease);
        let sql = "INSERT INTO transfers
                   (id, printer, job_id, host, file_name, is_queued, decision_id, start_key, start_hold, expires_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
        let decision_id = release.map_or("", |release| &release.id);
        let (key, hold) = start.as_ref().map(|start| (start.key.as_str(), start.hold)).unzip();
        let expires_at = self.now + micros(lease);
        let row =
            args![&id, &job.printer, job_id, host, file_name, is_queued, decision_id, key, hold, expires_at];
        self.execute(sql, row).await?;
        let duration = Some(to_duration(lease));
        Ok(Answer::Lease(v1::DeliveryLease { delivery_id: id, duration, may_start: start.is_some() }))
    }

    /// Says whether the file is still cleared.
    pub(crate) async fn renew_delivery(&mut self, id: &str) -> Result<bool> {
        let sql = "UPDATE transfers SET expires_at = $2 WHERE id = $1 RETURNING job_id";
        let expires_at = self.now + micros(self.ledger.config.tasks.lease);
        let job_id: Option<String> = self.optional(sql, args![id, expires_at]).await?;
        let job_id = job_id.ok_or_else(|| Error::refused(Cause::LeaseLost, "the transfer took too long"))?;
        let job = self.job_without_plates(&job_id, None).await?;
        Ok(self.clearance(&job.sha256, &job.printer, None).await?.cleared)
    }

    /// Ends the transfers whose gateways have gone silent. Nobody knows how far they got.
    pub(crate) async fn write_off_transfers(&mut self) -> Result<()> {
        for delivery_id in self.silent_transfers().await? {
            let end = v1::FinishDeliveryRequest {
                delivery_id,
                outcome: DeliveryOutcome::Unconfirmed.into(),
                detail: "the gateway stopped during the transfer".to_owned(),
                ..Default::default()
            };
            self.finish_delivery(&end).await?;
        }
        Ok(())
    }

    /// Does nothing if the transfer has ended already.
    pub(crate) async fn finish_delivery(&mut self, end: &v1::FinishDeliveryRequest) -> Result<()> {
        let Some(transfer) = self.take_transfer(&end.delivery_id).await? else { return Ok(()) };
        let Transfer { job, file_name, start, .. } = &transfer;
        let started = if start.is_some() { end.started } else { Some(false) };
        if let Some(start) = start.as_ref().filter(|_| started != Some(false)) {
            // To hear that a print may have started is not to have been told.
            self.record_start(start, started.is_some(), started.is_some() && end.sender_waits).await?;
        }
        if end.outcome() == DeliveryOutcome::Delivered {
            self.remove_parcel(job, file_name).await?;
        } else if transfer.is_queued && !self.postpone_parcel(job, file_name, &end.detail).await? {
            // A printer that is off for a week leaves one row, not one a minute.
            return Ok(());
        }
        self.record_delivery(transfer, end, started).await
    }

    async fn take_transfer(&mut self, id: &str) -> Result<Option<Transfer>> {
        type Row = (String, String, String, i64, String, Option<String>, Option<Micros>);
        let sql = "DELETE FROM transfers WHERE id = $1
                   RETURNING job_id, host, file_name, is_queued, decision_id, start_key, start_hold";
        let row: Option<Row> = self.first(sql, args![id]).await?;
        let Some((job_id, host, file_name, is_queued, decision_id, key, hold)) = row else { return Ok(None) };
        let job = self.job_without_plates(&job_id, None).await?;
        let start = key.zip(hold).map(|(key, hold)| Start { key, hold });
        Ok(Some(Transfer { job, host, file_name, is_queued: is_queued != 0, decision_id, start }))
    }

    async fn record_delivery(
        &mut self,
        Transfer { job, host, file_name, decision_id, .. }: Transfer,
        end: &v1::FinishDeliveryRequest,
        started: Option<bool>,
    ) -> Result<()> {
        let v1::FinishDeliveryRequest { delivery_id: id, detail, .. } = end;
        let file_name = if end.file_name.is_empty() { file_name } else { end.file_name.clone() };
        let sql = "INSERT INTO deliveries (id, job_id, sha256, printer, host, file_name,
                                           outcome, started, detail, decision_id, delivered_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)";
        let mut row = args![id, &job.id, &job.sha256, &job.printer, &host, &file_name];
        row.extend(args![end.outcome, started.map(i64::from), detail, &decision_id, self.now]);
        self.execute(sql, row).await?;

        let outcome = short_name(end.outcome().as_str_name(), "DELIVERY_OUTCOME_");
        tracing::info!(job_id = job.id, printer = job.printer, outcome, started, detail, "delivery ended");
        let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        let record = layerguard_lake::Delivery {
            id: id.clone(),
            job_id: job.id,
            delivered_at: clock::datetime(self.now),
            printer: job.printer,
            host,
            file_name,
            sha256: job.sha256,
            size_bytes: job.size_bytes,
            submitter: job.submitter,
            cleared_by: if decision_id.is_empty() { "pass" } else { "release" }.to_owned(),
            decision_id: given(&decision_id),
            outcome,
            started,
            detail: given(detail),
        };
        self.add_record(Record::Delivery(record)).await
    }
}

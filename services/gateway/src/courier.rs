//! The ledger's side of one transfer: its lease, from the claim to the record.

use std::time::Duration;

use futures::FutureExt;
use layerguard_protocol::v1::begin_delivery_request::Purpose;
use layerguard_protocol::v1::begin_delivery_response::Answer;
use layerguard_protocol::{Connection, from_duration, v1};
use tokio::time::sleep;
use tonic::Status;

use crate::Shared;
use crate::host::{Cargo, Host, Receipt};
use crate::name::FileName;
use crate::spool::Spool;

const RENEWALS_PER_LEASE: u32 = 4;

pub(crate) async fn begin(
    shared: &Shared,
    host: &Host,
    job_id: &str,
    name: &FileName,
    purpose: Option<Purpose>,
) -> Result<Answer, Status> {
    let request = v1::BeginDeliveryRequest {
        job_id: job_id.to_owned(),
        host: host.kind.as_str().to_owned(),
        file_name: name.to_string(),
        purpose,
    };
    let reply = shared.backend.own.deliveries().begin_delivery(request).await?;
    reply.into_inner().answer.ok_or_else(|| Status::internal("the coordinator gave no answer"))
}

/// The sole right to send to a printer.
#[derive(Clone)]
pub(crate) struct Lease {
    connection: Connection,
    granted: v1::DeliveryLease,
}

impl Lease {
    pub(crate) fn new(shared: &Shared, granted: v1::DeliveryLease) -> Self {
        Self { connection: shared.backend.own.clone(), granted }
    }

    pub(crate) fn may_start(&self) -> bool {
        self.granted.may_start
    }

    /// `file`, whose end is sent only if the lease still holds and the file is still cleared.
    pub(crate) fn cargo(&self, file: Spool) -> Cargo {
        let lease = self.clone();
        let last_check = async move {
            match lease.renew().await {
                Ok(true) => Ok(()),
                Ok(false) => Err("the file's clearance was withdrawn on the way".to_owned()),
                Err(status) => Err(status.message().to_owned()),
            }
        };
        Cargo { file, last_check: last_check.boxed() }
    }

    pub(crate) async fn hold_during<T>(&self, work: impl Future<Output = T>) -> T {
        // A renewal that fails stops nothing here: the last check decides.
        let renewing = async {
            loop {
                sleep(self.renewal_interval()).await;
                let _ = self.renew().await;
            }
        };
        tokio::select! {
            outcome = work => outcome,
            () = renewing => unreachable!(),
        }
    }

    /// If the ledger stays away, the lease runs out and the transfer is recorded as unconfirmed.
    pub(crate) async fn finish(self, receipt: &Receipt, sender_waits: bool) {
        let request = v1::FinishDeliveryRequest {
            delivery_id: self.granted.delivery_id.clone(),
            outcome: receipt.outcome.into(),
            started: receipt.started,
            file_name: receipt.path.clone(),
            detail: receipt.detail.clone(),
            sender_waits,
        };
        for _ in 0..RENEWALS_PER_LEASE {
            let Err(status) = self.connection.deliveries().finish_delivery(request.clone()).await else {
                return;
            };
            tracing::warn!(
                delivery_id = request.delivery_id,
                cause = status.message(),
                "cannot record a delivery"
            );
            sleep(self.renewal_interval()).await;
        }
    }

    fn renewal_interval(&self) -> Duration {
        from_duration(self.granted.duration).unwrap_or_default() / RENEWALS_PER_LEASE
    }

    /// Says whether the file is still cleared.
    async fn renew(&self) -> Result<bool, Status> {
        let request = v1::RenewDeliveryRequest { delivery_id: self.granted.delivery_id.clone() };
        Ok(self.connection.deliveries().renew_delivery(request).await?.into_inner().cleared)
    }
}

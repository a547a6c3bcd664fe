//! Delivers the files that were cleared after their senders had been answered.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use layerguard_protocol::v1::begin_delivery_request::Purpose;
use layerguard_protocol::v1::begin_delivery_response::Answer;
use layerguard_protocol::v1::{self, DueDelivery};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::Shared;
use crate::courier::{self, Lease};
use crate::host::{Host, Intent, Receipt};
use crate::name::FileName;
use crate::spool::{Spool, SpoolWriter};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

type Failure = Box<dyn Error + Send + Sync>;

/// A printer has one transfer at a time, and none waits for another printer's.
pub(crate) async fn deliver(shared: Arc<Shared>, shutdown: CancellationToken) {
    let mut transfers = JoinSet::new();
    while shutdown.run_until_cancelled(sleep(POLL_INTERVAL)).await.is_some() {
        while transfers.try_join_next().is_some() {}
        // The coordinator logs an outage of its own.
        let listed =
            shared.backend.own.deliveries().list_due_deliveries(v1::ListDueDeliveriesRequest {}).await;
        for due in listed.into_iter().flat_map(|reply| reply.into_inner().deliveries) {
            let Some(host) = shared.hosts.get(&due.printer).cloned() else { continue };
            let shared = shared.clone();
            transfers.spawn(async move {
                if let Err(cause) = deliver_one(&shared, &host, &due).await {
                    tracing::warn!(job_id = due.job_id, %cause, "cannot begin a queued delivery");
                }
            });
        }
    }
    transfers.join_all().await;
}

async fn deliver_one(shared: &Shared, host: &Host, due: &DueDelivery) -> Result<(), Failure> {
    let name = FileName::new(&due.file_name)?;
    let answer = courier::begin(shared, host, &due.job_id, &name, Some(Purpose::Queued(true))).await?;
    let Answer::Lease(lease) = answer else { return Ok(()) };
    let lease = Lease::new(shared, lease);
    let transfer = async {
        let file = match fetch(shared, due).await {
            Ok(file) => file,
            Err(cause) => return Receipt::failed(format!("cannot read the stored upload: {cause}")),
        };
        // A file of the same name may be selected or queued on the host, and would then print in its place.
        let receipt = host.send(lease.cargo(file.clone()), &name, Intent::Later { overwrite: false }).await;
        if !receipt.is_name_taken {
            return receipt;
        }
        host.send(lease.cargo(file), &name.marked(&due.sha256), Intent::Later { overwrite: true }).await
    };
    let receipt = lease.hold_during(transfer).await;
    lease.finish(&receipt, false).await;
    Ok(())
}

async fn fetch(shared: &Shared, due: &DueDelivery) -> Result<Spool, Failure> {
    let request = v1::ReadUploadRequest { job_id: due.job_id.clone() };
    let refused = |status: tonic::Status| status.message().to_owned();
    let mut chunks =
        shared.backend.own.inspection().read_upload(request).await.map_err(refused)?.into_inner();
    let mut writer = SpoolWriter::new(&shared.backend.spool_folder)?;
    while let Some(reply) = chunks.message().await.map_err(refused)? {
        writer.write(&reply.chunk).await?;
    }
    let file = writer.finish().await?;
    if file.sha256 != due.sha256 {
        return Err("it is no longer the file that was scanned".into());
    }
    Ok(file)
}

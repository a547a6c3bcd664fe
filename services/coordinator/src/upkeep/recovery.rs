//! Moves on the jobs that no call will.

use futures::{StreamExt, stream};

use crate::error::Result;
use crate::service::Service;

const SETTLED_AT_ONCE: usize = 4;

pub(crate) async fn take_back_tasks(service: &Service) -> Result<()> {
    if service.ledger.read().await?.overdue_task().await?.is_none() {
        return Ok(());
    }
    let mut txn = service.ledger.write().await?;
    let mut taken = 0;
    // One at a time, since a task that dies takes its scan's other tasks with it.
    while let Some(task) = txn.overdue_task().await? {
        txn.take_back(&task).await?;
        taken += 1;
    }
    txn.commit().await?;
    service.metrics.leases_expired.inc_by(taken);
    service.scan_ended.notify_one();
    Ok(())
}

pub(crate) async fn write_off_transfers(service: &Service) -> Result<()> {
    if service.ledger.read().await?.silent_transfers().await?.is_empty() {
        return Ok(());
    }
    let mut txn = service.ledger.write().await?;
    txn.write_off_transfers().await?;
    txn.commit().await
}

pub(crate) async fn settle_jobs(service: &Service) -> Result<()> {
    loop {
        let ids = service.ledger.read().await?.unsettled_jobs().await?;
        if ids.is_empty() {
            return Ok(());
        }
        // All are tried, so that one bad record does not hold up the others.
        let settling = stream::iter(ids).map(|id| async move { service.settle(&id).await });
        let outcomes: Vec<_> = settling.buffer_unordered(SETTLED_AT_ONCE).collect().await;
        outcomes.into_iter().collect::<Result<()>>()?;
    }
}

pub(crate) async fn adopt_scans(service: &Service) -> Result<()> {
    let stranded = service.ledger.read().await?.stranded_scans().await?;
    for scan_id in stranded {
        let mut txn = service.ledger.write().await?;
        txn.adopt(&scan_id).await?;
        txn.commit().await?;
        tracing::warn!(scan_id, "a scan whose engine has no workers starts again on this engine");
    }
    Ok(())
}

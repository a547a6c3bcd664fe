//! Deletes expired uploads, replaced files and what killed processes left behind.

use chrono::Utc;
use futures::{StreamExt, TryStreamExt, stream};

use crate::error::Result;

use crate::rpc::{STAGING_PREFIX, UPLOAD_PREFIX};
use crate::service::Service;

const DELETIONS_AT_ONCE: usize = 8;

pub(crate) async fn expire(service: &Service) -> Result<()> {
    // Also first, because on a full disk the ledger may need that space to record anything.
    delete_garbage(service).await?;
    loop {
        let mut txn = service.ledger.write().await?;
        let expired = txn.expire_uploads().await?;
        txn.forget_old_workers().await?;
        txn.commit().await?;
        if expired == 0 {
            return delete_garbage(service).await;
        }
        tracing::info!(uploads = expired, "uploads expired");
    }
}

async fn delete_garbage(service: &Service) -> Result<()> {
    loop {
        let keys = service.ledger.read().await?.due_garbage().await?;
        if keys.is_empty() {
            return Ok(());
        }
        let deletions = stream::iter(keys.clone()).map(|key| async move { service.store.delete(&key).await });
        deletions.buffer_unordered(DELETIONS_AT_ONCE).try_collect::<()>().await?;
        let mut txn = service.ledger.write().await?;
        for key in &keys {
            txn.forget_garbage(key).await?;
        }
        txn.commit().await?;
        service.metrics.objects_deleted.inc_by(keys.len() as u64);
    }
}

/// Finds old objects that were written and never named in the ledger. Only this lists the store.
pub(crate) async fn sweep(service: &Service) -> Result<()> {
    let age = service.config.retention.abandoned;
    if !service.is_on_duty("sweep", age).await? {
        return Ok(());
    }
    let cutoff = Utc::now() - age;
    let named = service.ledger.read().await?.named_keys().await?;
    for prefix in [UPLOAD_PREFIX, STAGING_PREFIX, layerguard_lake::DataFile::FOLDER] {
        for object in service.store.list(prefix).await? {
            if object.modified < cutoff && !named.contains(&object.key) {
                // Asked again under the write lock, in case its writer was in the middle of its commit.
                let mut txn = service.ledger.write().await?;
                txn.discard_unless_named(&object.key).await?;
                txn.commit().await?;
            }
        }
    }
    Ok(service.store.discard_unfinished(cutoff).await?)
}

//! Merges small Parquet files, and closes the days that are over.

use chrono::{DateTime, Utc};
use layerguard_lake::{DataFile, export_day, merge, plan_merges};

use crate::clock;
use crate::error::Result;
use crate::service::Service;

const DUTY: &str = "compaction";
const ROUNDS_PER_TERM: u32 = 4;

pub(crate) async fn compact(service: &Service, now: DateTime<Utc>) -> Result<()> {
    let lake = &service.config.lake;
    let (today, term) = ((now - lake.close_after).date_naive(), ROUNDS_PER_TERM * lake.compact_interval);
    // A damaged file fails its own merge or day, and the others go on.
    let mut outcome = Ok(());

    let files = service.ledger.read().await?.lake_files().await?;
    for inputs in plan_merges(&files, today) {
        if !service.is_on_duty(DUTY, term).await? {
            return outcome;
        }
        outcome = outcome.and(replace(service, &inputs).await);
    }

    let open_days = service.ledger.read().await?.open_days_before(today).await?;
    for open in open_days {
        if !service.is_on_duty(DUTY, term).await? {
            return outcome;
        }
        let closing = async {
            let files = service.ledger.read().await?.lake_files().await?;
            export_day(&service.store, open.day, &files).await?;
            let mut txn = service.ledger.write().await?;
            txn.close_day(&open).await?;
            txn.commit().await.inspect(|()| tracing::info!(day = %open.day, "day closed"))
        };
        outcome = outcome.and(closing.await);
    }
    outcome
}

/// Swaps files of one table and day for one that holds all their rows.
pub(crate) async fn replace(service: &Service, inputs: &[DataFile]) -> Result<()> {
    let (DataFile { table, day, .. }, began_at) = (inputs[0].clone(), clock::now());
    let merged = merge(&service.store, table, day, inputs, DataFile::new_key(table, day)).await?;
    let txn = service.ledger.write().await?;
    txn.check_not_swept(began_at)?;
    if txn.commit_merge(inputs, &merged).await? {
        service.metrics.merges.inc();
        tracing::debug!(table = table.name(), %day, files = inputs.len(), merged.rows, "files merged");
        return Ok(());
    }
    Ok(service.store.delete(&merged.key).await?)
}

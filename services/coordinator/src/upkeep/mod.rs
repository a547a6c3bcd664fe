//! Background work. Every coordinator does all of it, and each chore is safe when several do it at once
//! or one is killed in the middle.

pub(crate) mod compaction;
pub(crate) mod deletion;
pub(crate) mod recovery;

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::error::Result;
use crate::service::Service;

const SECOND: Duration = Duration::from_secs(1);

pub(crate) fn spawn(service: &Arc<Service>) -> JoinSet<()> {
    let mut chores = JoinSet::new();
    for &chore in Chore::ALL {
        chores.spawn(chore.repeat(service.clone()));
    }
    chores
}

#[derive(Clone, Copy, Debug)]
enum Chore {
    RelayNews,
    WakeWatchers,
    TakeBackTasks,
    WriteOffTransfers,
    SettleJobs,
    PublishRecords,
    AdoptScans,
    Compact,
    Expire,
    Sweep,
}

impl Chore {
    const ALL: &[Self] = &[
        Self::RelayNews,
        Self::WakeWatchers,
        Self::TakeBackTasks,
        Self::WriteOffTransfers,
        Self::SettleJobs,
        Self::PublishRecords,
        Self::AdoptScans,
        Self::Compact,
        Self::Expire,
        Self::Sweep,
    ];

    async fn run(self, service: &Service) -> Result<()> {
        match self {
            Self::RelayNews => service.ledger.relay_news().await,
            Self::WakeWatchers => service.watchers.wake_for_new_events(&service.ledger).await,
            Self::TakeBackTasks => recovery::take_back_tasks(service).await,
            Self::WriteOffTransfers => recovery::write_off_transfers(service).await,
            Self::SettleJobs => recovery::settle_jobs(service).await,
            Self::PublishRecords => service.publish_records().await,
            Self::AdoptScans => recovery::adopt_scans(service).await,
            Self::Compact => compaction::compact(service, chrono::Utc::now()).await,
            Self::Expire => deletion::expire(service).await,
            Self::Sweep => deletion::sweep(service).await,
        }
    }

    async fn repeat(self, service: Arc<Service>) {
        let (chore, config) = (format!("{self:?}"), &service.config);
        let mut changes = service.ledger.changes();
        let mut is_failing = false;
        loop {
            // An outage is logged when it begins and ends, not at every round.
            let outcome = self.run(&service).await;
            match &outcome {
                Ok(()) if is_failing => tracing::info!(chore, "background work succeeds again"),
                Err(error) if !is_failing => {
                    tracing::warn!(chore, %error, "background work failed, and will be retried")
                }
                _ => {}
            }
            is_failing = outcome.is_err();
            if is_failing {
                service.metrics.upkeep_failed(&chore);
            }
            match self {
                Self::RelayNews => sleep(SECOND).await,
                Self::WakeWatchers => _ = timeout(SECOND, changes.changed()).await,
                Self::TakeBackTasks | Self::WriteOffTransfers => {
                    sleep(SECOND.min(config.tasks.lease) / 2).await
                }
                Self::SettleJobs => _ = timeout(SECOND, service.scan_ended.notified()).await,
                Self::PublishRecords => sleep(SECOND).await,
                Self::AdoptScans => sleep(10 * SECOND).await,
                Self::Compact => sleep(config.lake.compact_interval).await,
                Self::Expire => sleep(config.retention.interval).await,
                Self::Sweep => sleep(config.retention.abandoned / 2).await,
            }
        }
    }
}

impl Service {
    /// Whether this coordinator should do a costly chore now. It keeps the duty for `term`.
    async fn is_on_duty(&self, duty: &str, term: Duration) -> Result<bool> {
        let mut txn = self.ledger.write().await?;
        let claimed = txn.claim_duty(duty, &self.id, term).await?;
        txn.commit().await.map(|()| claimed)
    }
}

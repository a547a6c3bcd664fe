//! The ledger: all of the service's state apart from uploads and Parquet, on SQLite or on PostgreSQL.
//!
//! One transaction writes at a time, across all coordinators. SQLite works that way already, and on
//! PostgreSQL an advisory lock does the same. So the two share their SQL and their behaviour, nothing can
//! deadlock, and events are numbered in the order of their commits. Transactions are short, and never wait
//! for the store or for a caller. Readers take no lock.

mod audit;
mod clearance;
mod conditions;
mod decisions;
mod deliveries;
mod events;
mod files;
mod garbage;
mod jobs;
mod lanes;
mod leases;
mod open;
mod parcels;
mod pins;
mod queue;
mod records;
mod resubmit;
mod reviews;
mod scans;
mod session;
mod starts;
mod status;
mod tasks;
#[cfg(test)]
mod tests;
mod tokens;
mod watchlist;

use std::sync::Arc;

use sqlx::{AnyPool, PgPool};
use tokio::sync::{Mutex, watch};

pub(crate) use self::events::Event;
pub(crate) use self::jobs::Selection;
pub(crate) use self::leases::{Pulled, Worker};
pub(crate) use self::resubmit::Resubmitted;
pub(crate) use self::reviews::QueuePage;
pub(crate) use self::scans::Outcome;
pub(crate) use self::session::{Reader, Txn};
pub(crate) use self::tasks::Task;
use crate::config::Config;

pub(crate) struct Ledger {
    pool: AnyPool,
    /// For what only PostgreSQL's own driver can do. `None` on SQLite.
    postgres: Option<PgPool>,
    config: Arc<Config>,
    /// The digest of the pack that is active until an operator chooses one.
    builtin_pack: String,
    /// Queues this process's writers, which would otherwise fill the pool while they wait.
    write_turn: Mutex<()>,
    changed: watch::Sender<()>,
}

impl Ledger {
    /// Fires after a commit that adds an event or work. A hint only: waiters also look from time to time.
    pub(crate) fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    fn is_postgres(&self) -> bool {
        self.postgres.is_some()
    }
}

/// Unique, and in order of time.
pub(crate) fn new_id() -> String {
    layerguard_lake::Job::new_id()
}

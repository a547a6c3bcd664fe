//! What all calls and background work share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use layerguard_lake::Store;
use layerguard_protocol::v1::Token;
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::ledger::{Ledger, new_id};
use crate::metrics::Metrics;
use crate::watchers::Watchers;

pub(crate) struct Service {
    /// New at each start.
    pub id: String,
    pub config: Arc<Config>,
    pub ledger: Ledger,
    pub store: Store,
    pub metrics: Metrics,
    pub watchers: Watchers,
    pub upload_slots: Semaphore,
    /// Told when a scan ends, since more jobs than one may wait for it.
    pub scan_ended: Notify,
    /// By hash.
    pub local_tokens: Mutex<HashMap<String, Token>>,
    /// Keeps this process from publishing a record twice over, only to throw one file away.
    pub records_turn: tokio::sync::Mutex<()>,
    /// Cancelled when shutdown begins.
    pub draining: CancellationToken,
}

impl Service {
    pub(crate) fn new(config: Arc<Config>, ledger: Ledger, store: Store) -> Self {
        Self {
            id: new_id(),
            upload_slots: Semaphore::new(config.limits.concurrent_uploads as usize),
            config,
            ledger,
            store,
            metrics: Metrics::new(),
            watchers: Watchers::default(),
            scan_ended: Notify::new(),
            local_tokens: Mutex::default(),
            records_turn: Default::default(),
            draining: CancellationToken::new(),
        }
    }
}

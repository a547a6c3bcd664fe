//! The model packs and watchlists that were last used, as scanners.

use std::sync::Arc;
use std::sync::Mutex;

use layerguard_detect::{Scanner, watchlist_digest};
use layerguard_inference::{Device, Pack};
use layerguard_protocol::v1::{Input, TaskKind};
use layerguard_shape::watchlist::Watchlist;
use tokio::sync::OnceCell;

use crate::error::TaskError;
use crate::lease::Lease;

/// Enough for a rollout and its rollback.
const KEPT: usize = 3;

/// All tasks of a pack share its models, which is what gathers their work into a GPU's batches.
pub struct Scanners {
    device: Device,
    packs: Recent<Scanner>,
    watchlists: Recent<Watchlist>,
}

impl Scanners {
    pub fn new(device: Device) -> Self {
        Self { device, packs: Recent::new(), watchlists: Recent::new() }
    }

    /// Tasks that need the same new pack or watchlist wait for one download.
    pub async fn for_task(&self, lease: &Lease) -> Result<Scanner, TaskError> {
        let pack = self.packs.cell(&lease.task.pack_digest);
        let scanner = pack.get_or_try_init(|| self.fetch_pack(lease)).await?.clone();
        if lease.task.kind() == TaskKind::Shard {
            return Ok(scanner);
        }
        let watchlist = self.watchlists.cell(&lease.task.watchlist_digest);
        Ok(scanner.watching(watchlist.get_or_try_init(|| fetch_watchlist(lease)).await?.clone()))
    }

    async fn fetch_pack(&self, lease: &Lease) -> Result<Scanner, TaskError> {
        let blob = lease.read(Input::Pack, 0).await?;
        let (digest, device) = (lease.task.pack_digest.clone(), self.device);
        let load = move || {
            let pack = Pack::from_bytes(&blob)?;
            if pack.digest() != digest {
                return Err(TaskError::Hash("the model pack"));
            }
            tracing::info!(version = pack.version(), "loaded a model pack");
            Ok(Scanner::on_device(pack, device)?)
        };
        lease.slot.compute(load).await
    }
}

async fn fetch_watchlist(lease: &Lease) -> Result<Watchlist, TaskError> {
    let (blob, digest) = (lease.read(Input::Watchlist, 0).await?, lease.task.watchlist_digest.clone());
    let load = move || {
        let watchlist = Watchlist::from_bytes(&blob)?;
        if watchlist_digest(&watchlist) != digest {
            return Err(TaskError::Hash("the watchlist"));
        }
        Ok(watchlist)
    };
    lease.slot.compute(load).await
}

/// By digest, most recently used first.
struct Recent<T>(Mutex<Vec<(String, Arc<OnceCell<T>>)>>);

impl<T> Recent<T> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn cell(&self, digest: &str) -> Arc<OnceCell<T>> {
        let mut entries = self.0.lock().expect("no panic under this lock");
        let known = entries.iter().position(|(known, _)| known == digest);
        let cell = known.map(|place| entries.remove(place).1).unwrap_or_default();
        entries.insert(0, (digest.to_owned(), cell.clone()));
        entries.truncate(KEPT);
        cell
    }
}

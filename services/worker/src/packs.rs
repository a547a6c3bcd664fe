//! The scanners of the model packs that were last used.

use std::sync::{Arc, Mutex};

use layerguard_detect::Scanner;
use layerguard_inference::{Device, Pack};
use layerguard_protocol::v1::Input;
use tokio::sync::OnceCell;

use crate::error::TaskError;
use crate::lease::Lease;

/// Enough for a rollout and its rollback.
const PACKS_KEPT: usize = 3;

type Entry = (String, Arc<OnceCell<Arc<Scanner>>>);

/// All tasks of a pack share one scanner, which is what gathers their work into a GPU's batches.
pub struct Packs {
    device: Device,
    /// By digest, most recently used first.
    entries: Mutex<Vec<Entry>>,
}

impl Packs {
    pub fn new(device: Device) -> Self {
        Self { device, entries: Mutex::default() }
    }

    /// Tasks that need the same new pack wait for one download.
    pub async fn scanner(&self, lease: &Lease) -> Result<Arc<Scanner>, TaskError> {
        self.entry(&lease.task.pack_digest).get_or_try_init(|| self.fetch(lease)).await.cloned()
    }

    fn entry(&self, digest: &str) -> Arc<OnceCell<Arc<Scanner>>> {
        let mut entries = self.entries.lock().expect("no panic under this lock");
        let known = entries.iter().position(|(known, _)| known == digest);
        let scanner = known.map(|place| entries.remove(place).1).unwrap_or_default();
        entries.insert(0, (digest.to_owned(), scanner.clone()));
        entries.truncate(PACKS_KEPT);
        scanner
    }

    async fn fetch(&self, lease: &Lease) -> Result<Arc<Scanner>, TaskError> {
        let blob = lease.read(Input::Pack, 0).await?;
        let (digest, device) = (lease.task.pack_digest.clone(), self.device);
        let load = move || {
            let pack = Pack::from_bytes(&blob)?;
            if pack.digest() != digest {
                return Err(TaskError::Hash("the model pack"));
            }
            tracing::info!(version = pack.version(), "loaded a model pack");
            Ok(Arc::new(Scanner::on_device(pack, device)?))
        };
        lease.slot.compute(load).await
    }
}

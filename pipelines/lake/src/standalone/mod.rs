//! A lake with no service behind it, as `scan --lake` writes.
//!
//! ```text
//! lake.json                                   the format version and the list of files
//! data/2026-03-14/TABLE-ID.parquet            read only while lake.json lists it
//! closed/TABLE/day=2026-03-14/data.parquet    copies for other programs
//! ```

mod manifest;
mod upkeep;

use chrono::{DateTime, TimeDelta, Utc};
use futures::future::try_join_all;

pub use self::manifest::FORMAT_VERSION;
use self::manifest::Manifest;
use crate::error::LakeError;
use crate::files::{DataFile, encode};
use crate::job::Job;
use crate::sql::{Restrictions, Rows, Session};
use crate::store::Store;

/// How long a file outlives its place in the manifest, or waits for one.
const GRACE: TimeDelta = TimeDelta::hours(1);

#[derive(Clone, Debug)]
pub struct Lake {
    store: Store,
}

impl Lake {
    /// Opens a lake for writing, and creates it if the store is new or empty.
    pub async fn create(store: Store) -> Result<Self, LakeError> {
        match Manifest::read(&store).await {
            Ok(_) | Err(LakeError::Missing(_)) => {}
            Err(error) => return Err(error),
        }
        Manifest::update(&store, |manifest| refuse_served(&store, manifest)).await?;
        Ok(Self { store })
    }

    /// Runs one statement over the jobs that were published when it started. It writes nothing.
    pub async fn query(store: &Store, sql: &str) -> Result<Rows, LakeError> {
        let manifest = Manifest::read(store).await?;
        refuse_served(store, &manifest)?;
        Session::new(store, &manifest.files, &Restrictions::default())?.query(sql).await
    }

    /// Makes every row of `jobs` durable and visible in one step.
    pub async fn publish(&self, jobs: &[Job]) -> Result<(), LakeError> {
        let started_at = Utc::now();
        let mut puts = Vec::new();
        for jobs in jobs.chunk_by(|left, right| left.day() == right.day()) {
            let day = jobs[0].day();
            for file in encode(jobs)?.into_iter().filter(|file| file.rows > 0) {
                let key = DataFile::new_key(file.table, day);
                puts.push(file.put(&self.store, day, key));
            }
        }
        let files = try_join_all(puts).await?;
        Manifest::update(&self.store, |manifest| {
            if add_once(manifest, &files, started_at)? {
                manifest.open_days.extend(files.iter().map(|file| file.day));
            }
            Ok(())
        })
        .await
        .map(drop)
    }
}

/// Marks a store as a service's, so that `scan --lake` and `sql --lake` refuse it and say what to use.
/// Call it at every start. It fails on a store that `scan --lake` has written to.
pub async fn claim_for_service(store: &Store) -> Result<(), LakeError> {
    let claim = |manifest: &mut Manifest| {
        manifest.served = true;
        if manifest.files.is_empty() { Ok(()) } else { Err(LakeError::NotServed(store.to_string())) }
    };
    Manifest::update(store, claim).await.map(drop)
}

fn refuse_served(store: &Store, manifest: &Manifest) -> Result<(), LakeError> {
    if manifest.served { Err(LakeError::Served(store.to_string())) } else { Ok(()) }
}

/// Lists `files`, whose writing began at `started_at`, and says whether they were new to the manifest.
fn add_once(
    manifest: &mut Manifest,
    files: &[DataFile],
    started_at: DateTime<Utc>,
) -> Result<bool, LakeError> {
    if files.first().is_none_or(|first| manifest.keys().any(|key| *key == first.key)) {
        return Ok(false);
    }
    // Half, because the sweeper goes by another machine's clock.
    if Utc::now() - started_at > GRACE / 2 {
        return Err(LakeError::Stalled);
    }
    manifest.files.extend_from_slice(files);
    Ok(true)
}

//! Keeps a lake quick to query. Any number of processes may do this at once, beside readers and writers.

use std::collections::HashSet;

use chrono::{NaiveDate, Utc};

use super::manifest::{Manifest, Retired};
use super::{GRACE, Lake, add_once};
use crate::compaction::plan_merges;
use crate::error::LakeError;
use crate::files::DataFile;
use crate::merge::{export_day, merge};

impl Lake {
    /// Merges small files, exports the days that have ended, and deletes what nothing needs any more.
    /// With nothing to do, it reads one object.
    pub async fn tidy(&self) -> Result<(), LakeError> {
        let now = Utc::now();
        let manifest = Manifest::read(&self.store).await?;
        for inputs in plan_merges(&manifest.files, now.date_naive()) {
            self.replace(&inputs).await?;
        }
        for &day in manifest.open_days.range(..now.date_naive()) {
            self.close(day).await?;
        }
        if now - manifest.swept_at > GRACE {
            self.sweep().await?;
        }
        Ok(())
    }

    /// If another process merges any of `inputs` first, this merge is never listed, and is swept later.
    async fn replace(&self, inputs: &[DataFile]) -> Result<(), LakeError> {
        let started_at = Utc::now();
        let DataFile { table, day, .. } = inputs[0];
        let merged = [merge(&self.store, table, day, inputs, DataFile::new_key(table, day)).await?];
        let keys: HashSet<_> = inputs.iter().map(|file| &file.key).collect();
        let swap = |manifest: &mut Manifest| {
            let listed = manifest.files.iter().filter(|file| keys.contains(&file.key)).count();
            if listed == inputs.len() && add_once(manifest, &merged, started_at)? {
                let replaced = manifest.files.extract_if(.., |file| keys.contains(&file.key));
                manifest
                    .retired
                    .push(Retired { at: Utc::now(), keys: replaced.map(|file| file.key).collect() });
            }
            Ok(())
        };
        Manifest::update(&self.store, swap).await.map(drop)
    }

    /// A day that gained a job meanwhile stays open, or opens again in case this copy replaced a newer one.
    async fn close(&self, day: NaiveDate) -> Result<(), LakeError> {
        let rows = |files: &[DataFile]| {
            files.iter().filter(|file| file.day == day).map(|file| file.rows).sum::<u64>()
        };
        let exported = Manifest::read(&self.store).await?.files;
        export_day(&self.store, day, &exported).await?;
        let record = |manifest: &mut Manifest| {
            if rows(&manifest.files) == rows(&exported) {
                manifest.open_days.remove(&day);
            } else {
                manifest.open_days.insert(day);
            }
            Ok(())
        };
        Manifest::update(&self.store, record).await.map(drop)
    }

    /// Deletes files that were replaced, or that a killed writer never listed.
    async fn sweep(&self) -> Result<(), LakeError> {
        let now = Utc::now();
        let cutoff = now - GRACE;
        let expire = |manifest: &mut Manifest| {
            manifest.retired.retain(|retired| retired.at > cutoff);
            manifest.swept_at = now;
            Ok(())
        };
        let manifest = Manifest::update(&self.store, expire).await?;
        let needed: HashSet<_> = manifest.keys().collect();
        for object in self.store.list(DataFile::FOLDER).await? {
            if object.modified < cutoff && !needed.contains(&object.key) {
                self.store.delete(&object.key).await?;
            }
        }
        Ok(self.store.discard_unfinished(cutoff).await?)
    }
}

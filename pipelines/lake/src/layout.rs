//! A lake's folder.
//!
//! ```text
//! lake.json                                          the format version
//! data/2026-03-14/BATCH/{jobs,layers,findings}.parquet
//! staging/BATCH/                                     being written, and never read
//! ```
//!
//! One rename moves a batch from `staging` to `data`, so its three files appear together.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::error::{AtPath, LakeError};
use crate::files::{sync_folder, write_atomically, write_parquet};
use crate::job::Job;
use crate::tables::Table;

/// Raised when a column is removed or changes meaning, or when the layout changes.
pub const FORMAT_VERSION: u32 = 1;

const MARKER: &str = "lake.json";
const DATA: &str = "data";
const STAGING: &str = "staging";
/// A live writer stages a batch for about a second, so one this old has lost its writer.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Serialize, Deserialize)]
struct Marker {
    format_version: u32,
}

/// The rows of some jobs that finished on one day, in one file for each table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Batch {
    day: NaiveDate,
    id: Uuid,
}

impl Batch {
    fn folder(self) -> String {
        format!("{DATA}/{}/{}", self.day, self.id)
    }

    /// The path of a table's file, from the lake's root.
    pub(crate) fn file(self, table: Table) -> String {
        format!("{}/{}", self.folder(), table.file_name())
    }
}

/// A lake whose format this program knows.
#[derive(Clone, Debug)]
pub struct Lake {
    root: PathBuf,
}

impl Lake {
    /// Opens a lake without changing it. An empty folder is an empty lake.
    pub fn open(folder: &Path) -> Result<Self, LakeError> {
        refuse_url(folder)?;
        let root = match fs::canonicalize(folder) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Err(LakeError::Missing(folder.to_owned())),
            root => root.at(folder),
        }?;
        // The marker is a lake's first visible entry. Listing before reading it means that a lake
        // which another process is creating right now is never taken for a stranger's folder.
        let occupied = entry_names(&root)?.iter().any(|name| !name.starts_with('.') && name != "lost+found");
        match read_marker(&root.join(MARKER))? {
            None if occupied => Err(LakeError::NotALake(folder.to_owned())),
            Some(Marker { format_version: found }) if found > FORMAT_VERSION => {
                Err(LakeError::NewerFormat { path: folder.to_owned(), found })
            }
            _ => Ok(Self { root }),
        }
    }

    /// Opens a lake for writing, and creates it if need be.
    pub fn create(folder: &Path) -> Result<Self, LakeError> {
        refuse_url(folder)?;
        if !folder.exists() {
            fs::create_dir_all(folder).at(folder)?;
        }
        let lake = Self::open(folder)?;
        let marker = lake.root.join(MARKER);
        if !marker.exists() {
            write_atomically(&marker, |mut file| {
                serde_json::to_writer(file, &Marker { format_version: FORMAT_VERSION }).at(&marker)?;
                writeln!(file).at(&marker)
            })?;
            sync_folder(&lake.root)?;
        }
        let staging = lake.root.join(STAGING);
        fs::create_dir_all(&staging).at(&staging)?;
        sweep(&staging)?;
        Ok(lake)
    }

    /// The lake's folder, absolute and with links resolved.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Makes every row of `jobs`, which all finished on `day`, durable and visible in one step.
    pub(crate) fn publish(&self, day: NaiveDate, jobs: &[Job]) -> Result<(), LakeError> {
        let staging = self.root.join(STAGING);
        let mut staged = tempfile::Builder::new().prefix("batch-").tempdir_in(&staging).at(&staging)?;
        for table in Table::ALL {
            let rows = table.rows(jobs);
            write_parquet::<LakeError>(&staged.path().join(table.file_name()), rows.schema(), [Ok(rows)])?;
        }
        sync_folder(staged.path())?;

        let published = self.root.join(Batch { day, id: Uuid::now_v7() }.folder());
        let partition = published.parent().expect("a batch lies in a day's folder");
        fs::create_dir_all(partition).at(partition)?;
        fs::rename(staged.path(), &published).at(&published)?;
        staged.disable_cleanup(true);
        partition.ancestors().take_while(|folder| folder.starts_with(&self.root)).try_for_each(sync_folder)
    }

    /// The batches published so far, oldest first. Entries with other names are not ours and are ignored.
    pub(crate) fn batches(&self) -> Result<Vec<Batch>, LakeError> {
        let data = self.root.join(DATA);
        let mut batches = Vec::new();
        if !data.try_exists().at(&data)? {
            return Ok(batches);
        }
        for partition in entry_names(&data)? {
            let Ok(day) = partition.parse() else { continue };
            let ids = entry_names(&data.join(partition))?.into_iter().filter_map(|name| name.parse().ok());
            batches.extend(ids.map(|id| Batch { day, id }));
        }
        batches.sort_unstable();
        batches.iter().try_for_each(|&batch| self.check_whole(batch))?;
        Ok(batches)
    }

    /// DataFusion passes over a missing or empty file, which would hide findings without a word.
    fn check_whole(&self, batch: Batch) -> Result<(), LakeError> {
        for table in Table::ALL {
            let path = self.root.join(batch.file(table));
            let cause = match fs::metadata(&path) {
                Ok(file) if file.len() > 0 => continue,
                Ok(_) => "the file is empty".to_owned(),
                Err(cause) => cause.to_string(),
            };
            return Err(LakeError::Damaged { path, cause });
        }
        Ok(())
    }
}

/// Without this, `s3://bucket` would quietly become a local folder named `s3:`.
fn refuse_url(folder: &Path) -> Result<(), LakeError> {
    match folder.to_string_lossy().split_once("://") {
        Some((scheme, _)) if !scheme.contains('/') => Err(LakeError::Remote(folder.to_owned())),
        _ => Ok(()),
    }
}

fn read_marker(path: &Path) -> Result<Option<Marker>, LakeError> {
    match fs::read(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        json => serde_json::from_slice(&json.at(path)?)
            .map(Some)
            .map_err(|cause| LakeError::Damaged { path: path.to_owned(), cause: cause.to_string() }),
    }
}

fn entry_names(folder: &Path) -> Result<Vec<String>, LakeError> {
    let entries = fs::read_dir(folder).at(folder)?;
    entries.map(|entry| Ok(entry.at(folder)?.file_name().to_string_lossy().into_owned())).collect()
}

/// Deletes what killed writers left in `staging`. A folder that will not go only costs space.
fn sweep(staging: &Path) -> Result<(), LakeError> {
    for name in entry_names(staging)? {
        let staged = staging.join(name);
        let age = fs::metadata(&staged).and_then(|folder| folder.modified()).map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > ABANDONED_AFTER) {
            // Renamed first, so that a writer that does wake up cannot publish half a batch.
            let doomed = staged.with_extension("abandoned");
            let _ = fs::rename(&staged, &doomed).and_then(|()| fs::remove_dir_all(&doomed));
        }
    }
    Ok(())
}

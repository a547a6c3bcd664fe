//! `lake.json`: the list of a lake's files. Replacing it is the one step that publishes or compacts.

use std::collections::BTreeSet;

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use crate::error::LakeError;
use crate::files::DataFile;
use crate::store::{Revision, Store, StoreError};

/// Raised when a column is removed or changes meaning, or when the layout changes.
pub const FORMAT_VERSION: u32 = 2;

const KEY: &str = "lake.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Manifest {
    format_version: u32,
    /// A service's ledger lists the files, and this manifest does not.
    pub served: bool,
    pub files: Vec<DataFile>,
    /// The days whose copy under `closed/` lacks some of their rows.
    pub open_days: BTreeSet<NaiveDate>,
    /// Files that a merge replaced, and that a running query may still read.
    pub retired: Vec<Retired>,
    pub swept_at: DateTime<Utc>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Retired {
    pub at: DateTime<Utc>,
    pub keys: Vec<String>,
}

#[derive(Deserialize)]
struct Header {
    format_version: u32,
}

impl Manifest {
    /// An empty store is an empty lake.
    pub(super) async fn read(store: &Store) -> Result<Self, LakeError> {
        if let Some((manifest, _)) = Self::load(store).await? {
            return Ok(manifest);
        }
        match store.is_empty().await {
            Ok(true) => Ok(Self::default()),
            // The manifest is a lake's first object, so another process may have just created this lake.
            Ok(false) => {
                Ok(Self::load(store).await?.ok_or_else(|| LakeError::NotALake(store.to_string()))?.0)
            }
            Err(StoreError::NotFound { .. }) => Err(LakeError::Missing(store.to_string())),
            Err(cause) => Err(cause.into()),
        }
    }

    /// Applies `change` to the newest manifest, and again whenever another process got there first.
    ///
    /// A write whose reply was lost looks like a lost race, so `change` must recognise its own result.
    pub(super) async fn update(
        store: &Store,
        mut change: impl FnMut(&mut Self) -> Result<(), LakeError>,
    ) -> Result<Self, LakeError> {
        loop {
            let (old, revision) = Self::load(store).await?.unzip();
            let mut new = Self { format_version: FORMAT_VERSION, ..old.clone().unwrap_or_default() };
            change(&mut new)?;
            let json = serde_json::to_vec(&new).expect("a manifest is plain data");
            if old.as_ref() == Some(&new) || store.swap(KEY, revision, json.into()).await? {
                return Ok(new);
            }
        }
    }

    async fn load(store: &Store) -> Result<Option<(Self, Revision)>, LakeError> {
        let Some((json, revision)) = store.load(KEY).await? else { return Ok(None) };
        let damaged = |cause: serde_json::Error| LakeError::Damaged {
            file: format!("{store}/{KEY}"),
            cause: cause.to_string(),
        };
        let Header { format_version: found } = serde_json::from_slice(&json).map_err(damaged)?;
        if found > FORMAT_VERSION {
            return Err(LakeError::NewerFormat { lake: store.to_string(), found });
        }
        if found < FORMAT_VERSION {
            return Err(LakeError::OlderFormat { lake: store.to_string(), found });
        }
        Ok(Some((serde_json::from_slice(&json).map_err(damaged)?, revision)))
    }

    /// Every key that must not be deleted.
    pub(super) fn keys(&self) -> impl Iterator<Item = &String> {
        self.files.iter().map(|file| &file.key).chain(self.retired.iter().flat_map(|retired| &retired.keys))
    }
}

//! The first step of a scan, and all that the later ones need from it.

use std::io::Read;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use layerguard_features::{Norms, RunExtractor};
use layerguard_gcode::{Error, Index, Shard, Snapshot};
use serde::{Deserialize, Serialize};

use crate::{Profile, Report, ScanError};

/// A plate that has been read to its end and divided into shards.
#[derive(Serialize, Deserialize)]
pub struct Indexed {
    /// Of the whole file, as is `size_bytes`.
    pub(crate) sha256: String,
    pub(crate) size_bytes: u64,
    pub(crate) index: Index,
    pub(crate) norms: Norms,
    pub(crate) shards: Vec<Shard>,
}

/// Work that a later step would otherwise have to wait for.
pub(crate) type Chore<'a> = &'a (dyn Fn() -> Result<(), ScanError> + Sync);

/// A file as it was given, which is hashed at most once.
pub(crate) struct Upload {
    pub bytes: Snapshot,
    sha256: OnceLock<String>,
}

impl Upload {
    pub fn take(file: impl Read) -> Result<Self, Error> {
        Ok(Self { bytes: Snapshot::take(file)?, sha256: OnceLock::new() })
    }

    fn sha256(&self) -> Result<String, Error> {
        if let Some(sha256) = self.sha256.get() {
            return Ok(sha256.clone());
        }
        let sha256 = self.bytes.sha256()?;
        Ok(self.sha256.get_or_init(|| sha256).clone())
    }

    /// The report that says why the file cannot be scanned, unless the failure is ours.
    pub fn refusal(&self, cause: Error) -> Result<Report, ScanError> {
        if let Error::Io(_) = cause {
            return Err(cause.into());
        }
        Ok(Report {
            sha256: Some(self.sha256()?),
            size_bytes: Some(self.bytes.size()),
            ..Report::failed(cause)
        })
    }
}

impl Indexed {
    /// The index is a single thread's work, so the hash runs beside it, and as many `chores` as there is time for.
    pub(crate) fn of(
        upload: &Upload,
        gcode: &Snapshot,
        profile: &Profile,
        shard_bytes: u64,
        chores: &[Chore],
    ) -> Result<Result<Self, Report>, ScanError> {
        let is_indexed = AtomicBool::new(false);
        let build = || {
            let index = Index::build_for(gcode, profile.dialect());
            is_indexed.store(true, Relaxed);
            index
        };
        let meanwhile = || {
            let sha256 = upload.sha256()?;
            chores.iter().take_while(|_| !is_indexed.load(Relaxed)).try_for_each(|chore| chore())?;
            Ok::<_, ScanError>(sha256)
        };
        let (index, sha256) = rayon::join(build, meanwhile);
        let sha256 = sha256?;
        match index {
            Ok(index) => Ok(Ok(Self {
                sha256,
                size_bytes: upload.bytes.size(),
                norms: Norms::of(&index),
                shards: index.shards(shard_bytes),
                index,
            })),
            Err(cause) => upload.refusal(cause).map(Err),
        }
    }

    pub fn sha256(&self) -> &str {
        &self.sha256
    }

    /// The bytes of the file that each shard needs. Neighbours overlap.
    pub fn shard_ranges(&self) -> Vec<Range<u64>> {
        self.shards.iter().map(|shard| self.bytes_of(shard)).collect()
    }

    pub(crate) fn bytes_of(&self, shard: &Shard) -> Range<u64> {
        self.index.bytes_of(&RunExtractor::lines_read(&self.index, shard), self.size_bytes)
    }

    /// Only the same [`ENGINE`](crate::ENGINE) can decode it.
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_vec(self).expect("an index is plain data")
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, ScanError> {
        Ok(postcard::from_bytes_exact(bytes)?)
    }
}

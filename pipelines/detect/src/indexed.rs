//! The first step of a scan, and all that the later ones need from it.

use std::io::Read;
use std::ops::Range;

use layerguard_features::{Norms, RunExtractor};
use layerguard_gcode::{Error, Index, Shard, Snapshot};
use serde::{Deserialize, Serialize};

use crate::{Report, ScanError};

/// A file that has been read to its end and divided into shards.
#[derive(Serialize, Deserialize)]
pub struct Indexed {
    pub(crate) sha256: String,
    pub(crate) size_bytes: u64,
    pub(crate) index: Index,
    pub(crate) norms: Norms,
    pub(crate) shards: Vec<Shard>,
}

/// An indexed file, or the report that says why the file cannot be scanned.
pub(crate) type Outcome = Result<Indexed, Box<Report>>;

impl Indexed {
    pub fn build(file: impl Read, shard_bytes: u64) -> Result<Outcome, ScanError> {
        Self::of(&Snapshot::take(file)?, shard_bytes, || Ok(()))
    }

    /// The index is a single thread's work, so `meanwhile` runs beside it.
    pub(crate) fn of(
        snapshot: &Snapshot,
        shard_bytes: u64,
        meanwhile: impl FnOnce() -> Result<(), ScanError> + Send,
    ) -> Result<Outcome, ScanError> {
        let (index, sha256) =
            rayon::join(|| Index::build(snapshot), || meanwhile().and(Ok(snapshot.sha256()?)));
        let (sha256, size_bytes) = (sha256?, snapshot.size());
        match index {
            Ok(index) => Ok(Ok(Self {
                sha256,
                size_bytes,
                norms: Norms::of(&index),
                shards: index.shards(shard_bytes),
                index,
            })),
            Err(cause @ Error::Io(_)) => Err(cause.into()),
            Err(cause) => Ok(Err(Box::new(Report {
                sha256: Some(sha256),
                size_bytes: Some(size_bytes),
                ..Report::failed(cause)
            }))),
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
        postcard::to_stdvec(self).expect("an index is plain data")
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, ScanError> {
        Ok(postcard::from_bytes(bytes)?)
    }
}

//! Runs a scan's steps on the current thread pool.

use std::io::Read;

use layerguard_features::{FEATURE_VERSION, Norms, RunExtractor};
use layerguard_gcode::{Index, Shard, Snapshot};
use layerguard_inference::{FilamentModel, ModelError, Pack, ProcessModel, Thresholds};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use crate::filament::{SectionScores, score_section};
use crate::pool::Pool;
use crate::process::{ProcessScores, score_states};
use crate::reduce::reduce;
use crate::{Class, Report};

/// Each shard replays a few layers around it, so smaller ones waste work.
const SHARD_BYTES: std::ops::RangeInclusive<u64> = 512 << 10..=16 << 20;
const SHARDS_PER_THREAD: u64 = 4;

#[derive(Debug, thiserror::Error)]
pub enum ScanError {
    #[error(transparent)]
    File(#[from] layerguard_gcode::Error),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(
        "the model pack was trained on features of version {0}, and this release computes version {FEATURE_VERSION}"
    )]
    FeatureVersion(u32),
    #[error("the model pack has no thresholds for {}", .0.as_str())]
    NoThresholds(Class),
}

pub struct Scanner {
    pack: Pack,
    /// In the order of [`Class::SABOTAGE`].
    thresholds: [Thresholds; 7],
    shard_workers: Pool<(RunExtractor, FilamentModel)>,
    forests: Pool<ProcessModel>,
}

impl Scanner {
    /// Quick: the models load during the first scan, while the file is being indexed.
    pub fn new(pack: Pack) -> Result<Self, ScanError> {
        let manifest = pack.manifest();
        if manifest.feature_version != FEATURE_VERSION {
            return Err(ScanError::FeatureVersion(manifest.feature_version));
        }
        if let Some(class) =
            Class::SABOTAGE.into_iter().find(|class| !manifest.thresholds.contains_key(class.as_str()))
        {
            return Err(ScanError::NoThresholds(class));
        }
        let thresholds = Class::SABOTAGE.map(|class| manifest.thresholds[class.as_str()]);
        Ok(Self { pack, thresholds, shard_workers: Pool::default(), forests: Pool::default() })
    }

    pub fn pack(&self) -> &Pack {
        &self.pack
    }

    /// Names the engine and the pack. The same bytes under the same digest get the same verdict.
    pub fn digest(&self) -> String {
        hex::encode(Sha256::digest(format!(
            "layerguard {} pack {}",
            env!("CARGO_PKG_VERSION"),
            self.pack.digest()
        )))
    }

    /// Any failure, ours or the file's, is a report with the verdict `error`.
    pub fn scan(&self, file: impl Read) -> Report {
        let shards = SHARDS_PER_THREAD * rayon::current_num_threads() as u64;
        self.scan_in_shards(file, |size| (size / shards).clamp(*SHARD_BYTES.start(), *SHARD_BYTES.end()))
    }

    /// Scans with shards whose size in bytes `shard_bytes` picks from the file's. The report does not depend on it.
    pub fn scan_in_shards(&self, file: impl Read, shard_bytes: impl FnOnce(u64) -> u64) -> Report {
        let snapshot = match Snapshot::take(file) {
            Ok(snapshot) => snapshot,
            Err(cause) => return Report::failed(cause),
        };
        let (index, (sha256, loaded)) =
            rayon::join(|| Index::build(&snapshot), || (snapshot.sha256(), self.load_models()));
        let sha256 = match sha256 {
            Ok(sha256) => sha256,
            Err(cause) => return Report::failed(cause),
        };
        let scanned = (loaded.and(index.map_err(ScanError::File)))
            .and_then(|index| self.scan_indexed(&snapshot, &index, shard_bytes(snapshot.size())));
        Report {
            sha256: Some(sha256),
            size_bytes: Some(snapshot.size()),
            ..scanned.unwrap_or_else(Report::failed)
        }
    }

    fn scan_indexed(
        &self,
        snapshot: &Snapshot,
        index: &Index,
        shard_bytes: u64,
    ) -> Result<Report, ScanError> {
        let norms = Norms::of(index);
        let shards = index.shards(shard_bytes);
        let scan_shard = |shard| self.scan_shard(snapshot, index, &norms, shard);
        let (sections, process) = rayon::join(
            || shards.par_iter().with_max_len(1).map(scan_shard).collect::<Result<Vec<_>, _>>(),
            || self.scan_states(index, &norms),
        );
        Ok(reduce(index, &sections?.concat(), process?, self.thresholds))
    }

    fn scan_shard(
        &self,
        snapshot: &Snapshot,
        index: &Index,
        norms: &Norms,
        shard: &Shard,
    ) -> Result<Vec<SectionScores>, ScanError> {
        self.with_shard_worker(|(extractor, model)| {
            let mut scores = Vec::new();
            extractor.extract(snapshot, index, norms, shard, |section| {
                scores.push(score_section(model, &section, self.report_thresholds(0)));
            })?;
            Ok(scores.into_iter().collect::<Result<_, _>>()?)
        })
    }

    fn scan_states(&self, index: &Index, norms: &Norms) -> Result<ProcessScores, ModelError> {
        let thresholds = self.report_thresholds(Class::FILAMENT.len());
        self.forests
            .with(|| ProcessModel::load(&self.pack), |model| score_states(model, index, norms, thresholds))
    }

    fn load_models(&self) -> Result<(), ScanError> {
        self.with_shard_worker(|_| Ok(()))
    }

    fn with_shard_worker<R>(
        &self,
        work: impl FnOnce(&mut (RunExtractor, FilamentModel)) -> Result<R, ScanError>,
    ) -> Result<R, ScanError> {
        self.shard_workers.with(|| Ok((RunExtractor::default(), FilamentModel::load(&self.pack)?)), work)
    }

    fn report_thresholds<const CLASSES: usize>(&self, first_class: usize) -> [f32; CLASSES] {
        std::array::from_fn(|class| self.thresholds[first_class + class].report)
    }
}

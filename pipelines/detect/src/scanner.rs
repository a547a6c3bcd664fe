//! Runs a scan's steps on the current thread pool.

use std::io::Read;
use std::ops::RangeInclusive;
use std::sync::Arc;

use layerguard_features::{
    FEATURE_VERSION, RunExtractor, RunFeatures, SectionSuspects, state_feature_names, suspect_feature_names,
};
use layerguard_gcode::{Index, Plate, Shard, Snapshot};
use layerguard_inference::{Device, Method, Models, Pack, Pool, Thresholds};
use layerguard_shape::watchlist::Watchlist;
use layerguard_shape::{Parts, Plan, Purpose, Recogniser, Trace};
use rayon::prelude::*;

use crate::evidence::Evidence;
use crate::filament::score_suspects;
use crate::indexed::{Chore, Upload};
use crate::paper::PaperScanner;
use crate::process::{ProcessScores, score_states};
use crate::reduce::reduce;
use crate::{
    Class, Finding, Indexed, Profile, Report, Reports, ScanError, Verdict, config_digest, screen, shapes,
    watchlist_digest,
};

/// Each shard replays a few layers around it, so smaller ones waste work.
const SHARD_BYTES: RangeInclusive<u64> = 512 << 10..=16 << 20;
const SHARDS_PER_THREAD: u64 = 4;

/// What a shard finds in one section, and the material that it lays there.
type SectionResult = (SectionSuspects, Trace);

/// What the first of a cluster's tasks gives.
pub enum Indexing {
    Sharded(Box<Indexed>),
    /// The file is refused, or is a container, whose shards are not ranges of the upload.
    Finished(Reports),
}

/// Copies share their models.
#[derive(Clone)]
pub struct Scanner {
    pack: Arc<Pack>,
    device: Device,
    models: Arc<Models>,
    /// In the order of [`Class::SABOTAGE`].
    thresholds: [Thresholds; 7],
    extractors: Arc<Pool<RunExtractor>>,
    recogniser: Arc<Recogniser>,
    watchlist: Watchlist,
    /// Takes the place of `models` for a pack of the paper's method.
    paper: Option<Arc<PaperScanner>>,
}

impl Scanner {
    pub fn new(pack: Pack) -> Result<Self, ScanError> {
        Self::on_device(pack, Device::Cpu)
    }

    /// Quick: the models load during the first scan, while the file is being indexed.
    pub fn on_device(pack: Pack, device: Device) -> Result<Self, ScanError> {
        let manifest = pack.manifest();
        let widths = (RunFeatures::NAMES.len(), suspect_feature_names().len(), state_feature_names().len());
        if manifest.method == Method::Layerguard
            && (manifest.feature_version != FEATURE_VERSION
                || (manifest.run_features, manifest.suspect_features, manifest.state_features) != widths)
        {
            return Err(ScanError::FeatureVersion(manifest.feature_version));
        }
        if let Some(class) =
            Class::SABOTAGE.into_iter().find(|class| !manifest.thresholds.contains_key(class.as_str()))
        {
            return Err(ScanError::NoThresholds(class));
        }
        let thresholds = Class::SABOTAGE.map(|class| manifest.thresholds[class.as_str()]);
        let pack = Arc::new(pack);
        Ok(Self {
            models: Arc::new(Models::new(Arc::clone(&pack), device)),
            paper: PaperScanner::for_pack(&pack, device)?.map(Arc::new),
            pack,
            device,
            thresholds,
            extractors: Arc::default(),
            recogniser: Arc::new(Recogniser::builtin()),
            watchlist: Watchlist::default(),
        })
    }

    /// Blocks the parts on this list.
    pub fn watching(self, watchlist: Watchlist) -> Self {
        Self { watchlist, ..self }
    }

    pub fn pack(&self) -> &Pack {
        &self.pack
    }

    pub fn device(&self) -> Device {
        self.device
    }

    /// The configuration digest of a scan with this profile.
    pub fn digest(&self, profile: &Profile) -> String {
        config_digest(&self.pack.digest(), &watchlist_digest(&self.watchlist), profile)
    }

    /// The worst plate's report, with no printer profile. Any failure, ours or the file's, has the verdict `error`.
    pub fn scan(&self, file: impl Read) -> Report {
        self.try_scan(file, &Profile::default()).unwrap_or_else(Report::failed)
    }

    /// The worst of [`Self::scan_plates`].
    pub fn try_scan(&self, file: impl Read, profile: &Profile) -> Result<Report, ScanError> {
        Ok(self.scan_plates(file, profile)?.worst().clone())
    }

    /// A file or a plate that cannot be scanned is a report with the verdict `error`. Only a failure of ours is `Err`.
    pub fn scan_plates(&self, file: impl Read, profile: &Profile) -> Result<Reports, ScanError> {
        self.scan_upload(&Upload::take(file)?, profile)
    }

    /// Divides a file into shards of about `shard_bytes`, for [`Self::scan_shard`].
    pub fn index(&self, file: impl Read, profile: &Profile, shard_bytes: u64) -> Result<Indexing, ScanError> {
        let upload = Upload::take(file)?;
        if upload.bytes.container()?.is_some() || self.paper.is_some() {
            return self.scan_upload(&upload, profile).map(Indexing::Finished);
        }
        let indexed = match upload.bytes.plates() {
            Ok(_) => Indexed::of(&upload, &upload.bytes, profile, shard_bytes, &[])?,
            Err(cause) => Err(upload.refusal(cause)?),
        };
        Ok(match indexed {
            Ok(indexed) => Indexing::Sharded(Box::new(indexed)),
            Err(refusal) => Indexing::Finished(refusal.into()),
        })
    }

    fn scan_upload(&self, upload: &Upload, profile: &Profile) -> Result<Reports, ScanError> {
        let plates = match upload.bytes.plates() {
            Ok(plates) => plates,
            Err(cause) => return Ok(upload.refusal(cause)?.into()),
        };
        let scan = |Plate { number, gcode, is_edited }| {
            let mut report = self.scan_gcode(upload, &gcode, profile)?;
            if is_edited {
                flag_as_edited(&mut report);
            }
            Ok(Report { plate: number, ..report })
        };
        let reports: Vec<_> = plates.into_iter().map(scan).collect::<Result<_, ScanError>>()?;
        Ok(reports.try_into().expect("a file has at least one plate"))
    }

    fn scan_gcode(&self, upload: &Upload, gcode: &Snapshot, profile: &Profile) -> Result<Report, ScanError> {
        if let Some(paper) = &self.paper {
            let shapes = |index: &Index| self.judge_shapes(index, &Parts::read(gcode, index)?, profile);
            return paper.scan(upload, gcode, shapes, self.thresholds, profile);
        }
        let shards = SHARDS_PER_THREAD * rayon::current_num_threads() as u64;
        let shard_bytes = (gcode.size() / shards).clamp(*SHARD_BYTES.start(), *SHARD_BYTES.end());
        let chores: [Chore; 4] = [
            &|| Ok(self.models.warm_up_screen()?),
            &|| Ok(self.models.warm_up_forest()?),
            &|| Ok(self.models.warm_up_examiner()?),
            &|| Ok(self.recogniser.warm_up()?),
        ];
        let indexed = match Indexed::of(upload, gcode, profile, shard_bytes, &chores)? {
            Ok(indexed) => indexed,
            Err(refusal) => return Ok(refusal),
        };
        let score = |shard| self.score_shard(&indexed, shard, gcode);
        let (sections, (process, warmed_up)) = rayon::join(
            || indexed.shards.par_iter().with_max_len(1).map(score).collect::<Result<Vec<_>, _>>(),
            || rayon::join(|| self.score_states(&indexed), || self.models.warm_up_examiner()),
        );
        warmed_up?;
        self.report(&indexed, sections?.into_iter().flatten().collect(), process?, profile)
    }

    /// `bytes` are the shard's range of the file, from [`Indexed::shard_ranges`]. The result is for [`Self::reduce`].
    pub fn scan_shard(
        &self,
        indexed: &Indexed,
        shard: usize,
        bytes: impl Read,
    ) -> Result<Vec<u8>, ScanError> {
        let shard = indexed.shards.get(shard).ok_or(ScanError::WrongShards)?;
        let snapshot = Snapshot::take_part(bytes, indexed.bytes_of(shard))?;
        Ok(postcard::to_vec(&self.score_shard(indexed, shard, &snapshot)?).expect("suspects are plain data"))
    }

    /// `shard_results` holds every shard's result, in order. Anything less is refused, so that nothing passes unread.
    pub fn reduce(
        &self,
        indexed: &Indexed,
        shard_results: &[Vec<u8>],
        profile: &Profile,
    ) -> Result<Report, ScanError> {
        let mut sections: Vec<SectionResult> = Vec::new();
        for result in shard_results {
            sections.extend(postcard::from_bytes_exact::<Vec<SectionResult>>(result)?);
        }
        if !sections.iter().map(|(suspects, _)| suspects.section).eq(0..indexed.index.sections.len()) {
            return Err(ScanError::WrongShards);
        }
        self.report(indexed, sections, self.score_states(indexed)?, profile)
    }

    fn report(
        &self,
        indexed: &Indexed,
        sections: Vec<SectionResult>,
        process: ProcessScores,
        profile: &Profile,
    ) -> Result<Report, ScanError> {
        let (index, (suspects, traces)): (_, (Vec<_>, Vec<_>)) =
            (&indexed.index, sections.into_iter().unzip());
        let purpose = if self.watchlist.is_empty() { Purpose::FindingWeapons } else { Purpose::Any };
        let (filament, shapes) = rayon::join(
            || score_suspects(&self.models, index, &suspects, self.report_thresholds(0)),
            || self.judge_shapes(index, &Parts::assemble(index, &traces, purpose), profile),
        );
        Ok(reduce(indexed, filament?, process, shapes?, self.thresholds, profile))
    }

    fn judge_shapes(
        &self,
        index: &Index,
        parts: &Parts,
        profile: &Profile,
    ) -> Result<Vec<Finding>, ScanError> {
        shapes::findings(index, parts, &self.recogniser, &self.watchlist, profile)
    }

    fn score_shard(
        &self,
        indexed: &Indexed,
        shard: &Shard,
        snapshot: &Snapshot,
    ) -> Result<Vec<SectionResult>, ScanError> {
        let (mut scores, plan) = (Vec::new(), Plan::of(&indexed.index));
        self.extractors.with(
            || Ok(RunExtractor::default()),
            |extractor| {
                extractor.extract(snapshot, &indexed.index, &indexed.norms, shard, |scene| {
                    scores
                        .push(screen(&self.models, scene).map(|suspects| (suspects, Trace::of(&plan, scene))))
                })
            },
        )?;
        Ok(scores.into_iter().collect::<Result<_, _>>()?)
    }

    fn score_states(&self, indexed: &Indexed) -> Result<ProcessScores, ScanError> {
        let [_, _, _, thresholds @ ..] = self.thresholds;
        Ok(score_states(&self.models, &indexed.index, &indexed.norms, thresholds)?)
    }

    fn report_thresholds<const CLASSES: usize>(&self, first_class: usize) -> [f32; CLASSES] {
        std::array::from_fn(|class| self.thresholds[first_class + class].report)
    }
}

/// A printer that checks the MD5 refuses such a plate, and one that does not runs it.
fn flag_as_edited(report: &mut Report) {
    const EDITED: &str = "a plate that was edited after slicing";
    let class = Class::AmbiguousSyntax;
    match report.findings.iter_mut().find(|finding| (finding.class, finding.layer) == (class, None)) {
        Some(finding) => {
            finding.found += &format!(", in {EDITED}");
            finding.message += &format!(" (in {EDITED})");
        }
        None if report.verdict == Verdict::Error => {}
        None => {
            let expected = "G-code with the MD5 that the slicer stored beside it".to_owned();
            let evidence = Evidence::certain(class, None, &(1..=1), expected, EDITED.to_owned());
            report.findings.insert(0, evidence.into_finding(Verdict::Review));
            report.verdict = report.verdict.max(Verdict::Review);
        }
    }
}

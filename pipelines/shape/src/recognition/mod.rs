//! Says what a part looks like: from the whole of it, or early, while it is being printed.

mod class;
#[cfg(test)]
mod tests;
mod watcher;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub use class::{Class, Recognition, Scores};
use layerguard_inference::{ModelError, Network};
use rayon::prelude::*;
use serde::Deserialize;
use sha2::{Digest, Sha256};
pub use watcher::Watcher;

use crate::projection::{Frame, Projection, SIDE};
use crate::{Axes, Part, Solid};

/// Two solids are copies if they differ in no more than this share of their cells.
const COPY_TOLERANCE: f32 = 0.02;
/// Corner to corner. Anything smaller is a charm, or a scrap of support.
pub const SMALLEST_WEAPON_MM: f32 = 25.0;
/// The spread along a solid's length, over that along its width and its thickness. No weapon stand-in has less.
const LEAST_ELONGATION: [f32; 2] = [1.2, 2.8];

#[derive(Debug, thiserror::Error)]
pub enum RecognitionError {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("the shape model's manifest is not valid: {0}")]
    Manifest(#[from] serde_json::Error),
    #[error("the shape model has other classes than this version knows")]
    OtherClasses,
    #[error(transparent)]
    Model(#[from] ModelError),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    version: String,
    classes: Vec<Class>,
    weapon_threshold: f32,
    early: watcher::Settings,
    camera: watcher::Settings,
}

/// The networks and their thresholds. All threads share one, and each network loads at its first use.
pub struct Recogniser {
    manifest: Manifest,
    manifest_json: Cow<'static, [u8]>,
    classifier: Network,
    early: Network,
    camera: Network,
}

impl Recogniser {
    pub fn builtin() -> Self {
        let files: [&[u8]; 4] = [
            include_bytes!("../../../../models/shapes/manifest.json"),
            include_bytes!("../../../../models/shapes/classifier.onnx"),
            include_bytes!("../../../../models/shapes/early.onnx"),
            include_bytes!("../../../../models/shapes/camera.onnx"),
        ];
        Self::new(files.map(Cow::Borrowed)).expect("a test opens the built-in model")
    }

    /// Reads a folder like `models/shapes`.
    pub fn open(folder: &Path) -> Result<Self, RecognitionError> {
        let read = |name: &str| {
            let path = folder.join(name);
            fs::read(&path).map(Cow::Owned).map_err(|cause| RecognitionError::Read { path, cause })
        };
        Self::new([
            read("manifest.json")?,
            read("classifier.onnx")?,
            read("early.onnx")?,
            read("camera.onnx")?,
        ])
    }

    fn new([manifest_json, networks @ ..]: [Cow<'static, [u8]>; 4]) -> Result<Self, RecognitionError> {
        let manifest: Manifest = serde_json::from_slice(&manifest_json)?;
        if manifest.classes != Class::ALL {
            return Err(RecognitionError::OtherClasses);
        }
        let [classifier, early, camera] = networks.map(Network::new);
        Ok(Self { manifest, manifest_json, classifier, early, camera })
    }

    pub fn version(&self) -> &str {
        &self.manifest.version
    }

    /// Of all that a scan's verdict depends on, in hex.
    pub fn digest(&self) -> String {
        hex::encode(
            Sha256::new().chain_update(&self.manifest_json).chain_update(self.classifier.onnx()).finalize(),
        )
    }

    /// Loads the classifier now, so that the first part does not wait for it.
    pub fn warm_up(&self) -> Result<(), RecognitionError> {
        Ok(self.classifier.warm_up()?)
    }

    pub fn classify(&self, solid: &Solid) -> Result<Recognition, RecognitionError> {
        let scores = self.score(Projection::in_own_axes(solid).pixels())?;
        let threshold = if could_be_weapon(solid) { self.manifest.weapon_threshold } else { f32::INFINITY };
        Ok(Recognition::new(scores, threshold))
    }

    /// One answer for each part: the gravest of its readings.
    pub fn classify_parts(&self, parts: &[Part]) -> Result<Vec<Recognition>, RecognitionError> {
        Ok(self.classify_readings(parts, |_| true)?.into_iter().flatten().collect())
    }

    /// For each part, its answer if that is weapon-like. Most parts are ruled out without the network.
    pub fn find_weapons(&self, parts: &[Part]) -> Result<Vec<Option<Recognition>>, RecognitionError> {
        let answers = self.classify_readings(parts, could_be_weapon)?.into_iter();
        Ok(answers.map(|answer| answer.filter(|answer| answer.weapon_like)).collect())
    }

    /// Copies are classified once.
    fn classify_readings(
        &self,
        parts: &[Part],
        is_wanted: fn(&Solid) -> bool,
    ) -> Result<Vec<Option<Recognition>>, RecognitionError> {
        let mut distinct: Vec<&Solid> = Vec::new();
        let mut index_of = |solid| {
            distinct.iter().position(|known| is_copy(known, solid)).unwrap_or_else(|| {
                distinct.push(solid);
                distinct.len() - 1
            })
        };
        let readings: Vec<Vec<_>> = parts
            .iter()
            .map(|part| part.readings().filter(|solid| is_wanted(solid)).map(&mut index_of).collect())
            .collect();
        let answers = distinct.par_iter().map(|solid| self.classify(solid)).collect::<Result<Vec<_>, _>>()?;
        let gravest =
            |readings: &Vec<usize>| Recognition::gravest(readings.iter().map(|&index| answers[index]));
        Ok(readings.iter().map(gravest).collect())
    }

    /// Starts to follow a part whose toolpath is known. Show it [`Projection::so_far`].
    pub fn watcher(&self) -> Watcher<'_, Projection> {
        Watcher::new(&self.early, self.manifest.early, Projection::pixels)
    }

    /// Starts to follow a print that only cameras see.
    pub fn camera_watcher(&self) -> Watcher<'_, Frame> {
        Watcher::new(&self.camera, self.manifest.camera, Frame::pixels)
    }

    fn score(&self, pixels: &[u8]) -> Result<Scores, RecognitionError> {
        let [scores] =
            self.classifier.run(&[("pictures", &[1, 3, SIDE, SIDE], &floats(pixels))], ["scores"])?;
        probabilities(scores)
    }
}

/// A mesh may be in any unit, so only a print can be too small.
fn could_be_weapon(solid: &Solid) -> bool {
    let (low, high) = solid.bounds();
    if solid.bead_mm > 0.0 && low.distance(high) < SMALLEST_WEAPON_MM {
        return false;
    }
    let [length, width, thickness] = Axes::of(solid).spreads.to_array();
    length >= LEAST_ELONGATION[0] * width && length >= LEAST_ELONGATION[1] * thickness
}

fn floats(pixels: &[u8]) -> Vec<f32> {
    pixels.iter().map(|&pixel| f32::from(pixel)).collect()
}

fn probabilities(values: Vec<f32>) -> Result<Scores, RecognitionError> {
    let scores = Scores::try_from(values).ok();
    let valid = scores.filter(|scores| scores.iter().all(|score| (0.0..=1.0).contains(score)));
    Ok(valid.ok_or(ModelError::Output("scores"))?)
}

/// Compares the cells themselves, since a decoy could be made to share any summary with another part.
fn is_copy(known: &Solid, solid: &Solid) -> bool {
    let dims = solid.dims();
    if known.dims() != dims {
        return false;
    }
    let mut allowed = (solid.count() as f32 * COPY_TOLERANCE) as i64;
    (0..dims.z).flat_map(|z| (0..dims.y).map(move |y| (y, z))).all(|(y, z)| {
        let words = known.row(y, z).iter().zip(solid.row(y, z));
        allowed -= words.map(|(a, b)| i64::from((a ^ b).count_ones())).sum::<i64>();
        allowed >= 0
    })
}

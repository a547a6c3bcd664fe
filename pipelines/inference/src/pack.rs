//! A model pack: ONNX graphs and their thresholds, versioned as one folder.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::session::Graph;

const FORMAT_VERSION: u32 = 1;
const MANIFEST_NAME: &str = "pack.json";
/// A blob is this line, then each file behind its length as four little-endian bytes.
const BLOB_HEADER: &[u8] = b"layerguard pack\n";
const MAX_FILES: usize = 16;
const MAX_FEATURES: usize = 4096;

/// The manifest, and then the graphs in the order of [`Method::graphs`].
type Files = Vec<Cow<'static, [u8]>>;

macro_rules! builtin {
    ($name:literal) => {
        Cow::Borrowed(include_bytes!(concat!("../../../models/packs/default/", $name)).as_slice())
    };
}

#[derive(Debug, thiserror::Error)]
pub enum PackError {
    #[error("cannot read {} of the model pack: {cause}", path.display())]
    Read { path: PathBuf, cause: std::io::Error },
    #[error("the model pack's pack.json is not valid: {0}")]
    Manifest(serde_json::Error),
    #[error("the model pack has format {0}, and this release reads format {FORMAT_VERSION}")]
    Format(u32),
    #[error("the model pack's thresholds for {0} must satisfy 0 < report <= review <= block and review < 1")]
    Thresholds(String),
    #[error("the model pack's counts of features must be from 1 to {MAX_FEATURES}")]
    Features,
    #[error("the model pack is larger than {} MiB", Pack::MAX_BYTES >> 20)]
    TooLarge,
    #[error("these bytes are not a whole model pack")]
    Blob,
    #[error(
        "a pack of the paper's method is only a baseline for `layerguard scan --model`, not for a cluster"
    )]
    LocalOnly,
}

/// Which detector a pack's graphs belong to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Run by [`Models`](crate::Models).
    #[default]
    Layerguard,
    /// That of Ali, Cano and Ahmed (2025), run by [`PaperModels`](crate::PaperModels).
    Paper,
}

impl Method {
    fn graphs(self) -> &'static [Graph] {
        match self {
            Self::Layerguard => &[Graph::Filament, Graph::Suspects, Graph::Process, Graph::ProcessTensors],
            Self::Paper => &[Graph::Layers, Graph::Commands],
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Manifest {
    pub version: String,
    #[serde(default)]
    pub method: Method,
    /// The version of the features that the models were trained on.
    pub feature_version: u32,
    #[serde(default)]
    pub run_features: usize,
    #[serde(default)]
    pub suspect_features: usize,
    #[serde(default)]
    pub state_features: usize,
    /// The paper's method has this count in place of the three above.
    #[serde(default)]
    pub command_features: usize,
    /// By class name.
    pub thresholds: BTreeMap<String, Thresholds>,
}

impl Manifest {
    fn parse(json: &[u8]) -> Result<Self, PackError> {
        #[derive(Deserialize)]
        struct Format {
            format_version: u32,
        }
        let Format { format_version } = serde_json::from_slice(json).map_err(PackError::Manifest)?;
        if format_version != FORMAT_VERSION {
            return Err(PackError::Format(format_version));
        }
        let manifest: Self = serde_json::from_slice(json).map_err(PackError::Manifest)?;
        for (class, &Thresholds { report, review, block }) in &manifest.thresholds {
            if !(0.0 < report && report <= review && review <= block && review < 1.0) {
                return Err(PackError::Thresholds(class.clone()));
            }
        }
        let counts: &[usize] = match manifest.method {
            Method::Layerguard => {
                &[manifest.run_features, manifest.suspect_features, manifest.state_features]
            }
            Method::Paper => &[manifest.command_features],
        };
        if !counts.iter().all(|count| (1..=MAX_FEATURES).contains(count)) {
            return Err(PackError::Features);
        }
        Ok(manifest)
    }
}

/// The scores at which a layer of one class counts.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Thresholds {
    /// Enough to be reported once some layer of the file has reached `review`.
    pub report: f32,
    pub review: f32,
    pub block: f32,
}

#[derive(Clone)]
pub struct Pack {
    manifest: Manifest,
    files: Files,
}

impl Pack {
    /// The most that [`Pack::to_bytes`] returns and [`Pack::from_bytes`] accepts.
    pub const MAX_BYTES: usize = 32 << 20;

    pub fn builtin() -> Result<Self, PackError> {
        Self::from_files(vec![
            builtin!("pack.json"),
            builtin!("filament.onnx"),
            builtin!("suspects.onnx"),
            builtin!("process.onnx"),
            builtin!("process-tensors.onnx"),
        ])
    }

    pub fn open(folder: &Path) -> Result<Self, PackError> {
        let read = |name: &str| {
            let (path, mut bytes) = (folder.join(name), Vec::new());
            File::open(&path)
                .and_then(|opened| opened.take(Self::MAX_BYTES as u64).read_to_end(&mut bytes))
                .map_err(|cause| PackError::Read { path, cause })?;
            Ok(Cow::Owned(bytes))
        };
        let mut files: Files = vec![read(MANIFEST_NAME)?];
        for graph in Manifest::parse(&files[0])?.method.graphs() {
            files.push(read(graph.file_name())?);
        }
        Self::from_files(files)
    }

    pub fn open_or_builtin(folder: Option<&Path>) -> Result<Self, PackError> {
        folder.map_or_else(Self::builtin, Self::open)
    }

    /// The whole pack as one blob, to store or send.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut blob = BLOB_HEADER.to_vec();
        for file in &self.files {
            blob.extend((file.len() as u32).to_le_bytes());
            blob.extend_from_slice(file);
        }
        blob
    }

    /// Checks the layout and the manifest. Damage inside a graph shows in [`Pack::digest`], and
    /// [`Models::check`](crate::Models::check) finds a graph that does not run. Blobs are how a cluster takes its
    /// packs, so the paper's method is refused here.
    pub fn from_bytes(blob: &[u8]) -> Result<Self, PackError> {
        if blob.len() > Self::MAX_BYTES {
            return Err(PackError::TooLarge);
        }
        let pack = Self::from_files(split_blob(blob).ok_or(PackError::Blob)?)?;
        match pack.manifest.method {
            Method::Paper => Err(PackError::LocalOnly),
            method if pack.files.len() != 1 + method.graphs().len() => Err(PackError::Blob),
            _ => Ok(pack),
        }
    }

    fn from_files(files: Files) -> Result<Self, PackError> {
        let file_bytes: usize = files.iter().map(|file| size_of::<u32>() + file.len()).sum();
        if BLOB_HEADER.len() + file_bytes > Self::MAX_BYTES {
            return Err(PackError::TooLarge);
        }
        Ok(Self { manifest: Manifest::parse(&files[0])?, files })
    }

    pub(crate) fn onnx(&self, graph: Graph) -> Option<&[u8]> {
        let place = self.manifest.method.graphs().iter().position(|&own| own == graph)?;
        Some(&self.files[1 + place])
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn version(&self) -> &str {
        &self.manifest.version
    }

    /// The SHA-256 of everything in the pack that can change a verdict, in lower-case hex.
    pub fn digest(&self) -> String {
        let mut hasher = Sha256::new();
        for file in &self.files {
            hasher.update(Sha256::digest(file));
        }
        hex::encode(hasher.finalize())
    }
}

fn split_blob(blob: &[u8]) -> Option<Files> {
    let mut rest = blob.strip_prefix(BLOB_HEADER)?;
    let mut files = Files::new();
    while files.len() < MAX_FILES && !rest.is_empty() {
        let (length, after_length) = rest.split_first_chunk()?;
        let (bytes, after_file) = after_length.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        files.push(bytes.to_vec().into());
        rest = after_file;
    }
    (rest.is_empty() && !files.is_empty()).then_some(files)
}

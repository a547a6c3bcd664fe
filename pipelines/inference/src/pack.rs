//! A model pack: two ONNX graphs and their thresholds, versioned as one folder.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sha2::{Digest, Sha256};

const FORMAT_VERSION: u32 = 1;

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
}

#[derive(Clone, Debug, Deserialize)]
pub struct Manifest {
    pub version: String,
    /// The version of the features that the models were trained on.
    pub feature_version: u32,
    pub run_features: usize,
    pub state_features: usize,
    /// By class name.
    pub thresholds: BTreeMap<String, Thresholds>,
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

pub struct Pack {
    manifest: Manifest,
    manifest_json: Cow<'static, [u8]>,
    pub(crate) filament_onnx: Cow<'static, [u8]>,
    pub(crate) process_onnx: Cow<'static, [u8]>,
}

impl Pack {
    pub fn builtin() -> Result<Self, PackError> {
        Self::from_files(builtin!("pack.json"), builtin!("filament.onnx"), builtin!("process.onnx"))
    }

    pub fn open(folder: &Path) -> Result<Self, PackError> {
        let read = |name: &str| {
            let path = folder.join(name);
            std::fs::read(&path).map(Cow::Owned).map_err(|cause| PackError::Read { path, cause })
        };
        Self::from_files(read("pack.json")?, read("filament.onnx")?, read("process.onnx")?)
    }

    fn from_files(
        manifest_json: Cow<'static, [u8]>,
        filament_onnx: Cow<'static, [u8]>,
        process_onnx: Cow<'static, [u8]>,
    ) -> Result<Self, PackError> {
        #[derive(Deserialize)]
        struct Format {
            format_version: u32,
        }
        let Format { format_version } =
            serde_json::from_slice(&manifest_json).map_err(PackError::Manifest)?;
        if format_version != FORMAT_VERSION {
            return Err(PackError::Format(format_version));
        }
        let manifest: Manifest = serde_json::from_slice(&manifest_json).map_err(PackError::Manifest)?;
        for (class, &Thresholds { report, review, block }) in &manifest.thresholds {
            if !(0.0 < report && report <= review && review <= block && review < 1.0) {
                return Err(PackError::Thresholds(class.clone()));
            }
        }
        Ok(Self { manifest, manifest_json, filament_onnx, process_onnx })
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
        for file in [&self.manifest_json, &self.filament_onnx, &self.process_onnx] {
            hasher.update(Sha256::digest(file));
        }
        hex::encode(hasher.finalize())
    }
}

//! Failures that are ours. A file's own faults are not errors here, but reports with the verdict `error`.

use std::convert::Infallible;

use layerguard_features::FEATURE_VERSION;
use layerguard_inference::ModelError;
use postcard::{DeserializerError, UnexpectedEnd};

use crate::Class;

#[derive(Debug, thiserror::Error)]
pub enum ScanError {
    /// The bytes could not be had; another attempt may do better.
    #[error(transparent)]
    Read(#[from] layerguard_gcode::Error),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Recognition(#[from] layerguard_shape::RecognitionError),
    #[error(
        "the model pack was trained on other features (its version {0}) than this release computes (version {FEATURE_VERSION})"
    )]
    FeatureVersion(u32),
    #[error("the baseline pack was trained on other commands than this release computes; train it again")]
    PaperFeatures,
    #[error("the model pack has no thresholds for {}", .0.as_str())]
    NoThresholds(Class),
    #[error("an index or a shard's result is damaged: {0}")]
    Damaged(#[from] DeserializerError<UnexpectedEnd, Infallible>),
    #[error("the shards are not those of this file's index")]
    WrongShards,
}

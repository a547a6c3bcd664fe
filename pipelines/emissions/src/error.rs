//! Why a calibration, an audit or a verification could not be done.

use crate::calibration::FRAME_LENGTHS_S;
use crate::model::MODEL_VERSION;
use crate::motion::{MAX_HOURS, MAX_STEPS};
use crate::recording::RecordingError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Gcode(#[from] layerguard_gcode::Error),
    #[error(transparent)]
    Recording(#[from] RecordingError),
    #[error("the print is past the limit of {} million moves for following a recording", MAX_STEPS / 1_000_000)]
    TooManyMoves,
    #[error("the print is past the limit of {MAX_HOURS} hours for following a recording")]
    TooLong,
    #[error(
        "a frame must last {:.0} to {:.0} ms",
        1e3 * FRAME_LENGTHS_S.start(), 1e3 * FRAME_LENGTHS_S.end()
    )]
    FrameLength,
    #[error("the build volume is too small for the calibration print, which needs 80 x 80 x 20 mm")]
    SmallPrinter,
    #[error(
        "the recording lasts {recorded_s:.0} s, but the calibration print takes about {print_s:.0} s; record all of it"
    )]
    ShortCalibration { recorded_s: f64, print_s: f64 },
    #[error(
        "the recording is not of this calibration print: its moves and pauses were not found in the sound; check \
         that the files belong together, and that the room was quiet"
    )]
    NotTheCalibration,
    #[error("the print has too few {0} to learn from; use the one that `emissions calibrate` writes")]
    TooFewExamples(&'static str),
    #[error("the {0} model could not be fitted: {1}")]
    Fit(&'static str, String),
    #[error(
        "the motors' step tones cannot be heard in the recording; move the phone closer, quieten the room, and \
         turn off the recorder's noise reduction"
    )]
    NoTones,
    #[error("this is not an emissions model ({0}); `emissions calibrate` writes one")]
    NotAModel(String),
    #[error("the model has version {0}, and this program reads version {MODEL_VERSION}; calibrate again")]
    ModelVersion(u64),
    #[error(
        "the calibration was recorded {} orientation quaternions and this recording {}; record both the same way",
        if *.model_has_them { "with" } else { "without" },
        if *.model_has_them { "without" } else { "with them" }
    )]
    Orientation { model_has_them: bool },
    #[error(
        "the calibrated printer cannot be heard moving in the recording; check that the model is this printer's, \
         and that the phone lay where it did for the calibration"
    )]
    NothingHeard,
    #[error(
        "the recording is not of this file: only {followed_percent:.0}% of its printing follows the file's moves; \
         `emissions verify` says where they part"
    )]
    OtherPrint { followed_percent: f64 },
}

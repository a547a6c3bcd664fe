//! What calibration learns about one printer, with the phone in one place.

mod background;
mod gradient;
mod peaks;
mod question;
mod svm;
mod tones;

use std::io::Read;

use serde::{Deserialize, Serialize};

pub(crate) use self::background::{Background, usual};
pub(crate) use self::gradient::{Gradient, Jacobian};
use self::peaks::Level;
pub(crate) use self::peaks::Peaks;
pub use self::question::{Accuracy, Question};
pub(crate) use self::svm::Svm;
pub(crate) use self::tones::{Pitches, SPEEDS, Tones, Voice, Z_MOTOR, speed_at, speed_place};
use crate::calibration::FRAME_LENGTHS_S;
use crate::{Error, Observation};

pub const MODEL_VERSION: u64 = 1;
const FORMAT: &str = "layerguard-emissions-model";
const MAX_MODEL_BYTES: u64 = 32 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    pub(crate) frame_s: f64,
    pub(crate) is_world_frame: bool,
    pub(crate) travel_mm_s: f32,
    /// In the order of [`Question::ALL`].
    pub(crate) svms: [Svm; 5],
    pub(crate) background: Background,
    pub(crate) tones: Tones,
    pub(crate) gradient: Gradient,
}

#[derive(Serialize, Deserialize)]
struct Envelope<M> {
    format: String,
    version: u64,
    model: M,
}

impl Model {
    pub fn to_json(&self) -> String {
        let envelope = Envelope { format: FORMAT.to_owned(), version: MODEL_VERSION, model: self };
        serde_json::to_string(&envelope).expect("a model has only numbers and lists") + "\n"
    }

    pub fn from_json(source: impl Read) -> Result<Self, Error> {
        let invalid = |cause: &dyn std::fmt::Display| Error::NotAModel(cause.to_string());
        let mut bytes = Vec::new();
        source.take(MAX_MODEL_BYTES).read_to_end(&mut bytes).map_err(|cause| invalid(&cause))?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let envelope: Envelope<serde_json::Value> =
            serde_json::from_slice(json).map_err(|cause| invalid(&cause))?;
        if envelope.format != FORMAT {
            return Err(invalid(&"it names another format"));
        }
        if envelope.version != MODEL_VERSION {
            return Err(Error::ModelVersion(envelope.version));
        }
        let model = Self::deserialize(envelope.model).map_err(|cause| invalid(&cause))?;
        let is_whole = FRAME_LENGTHS_S.contains(&model.frame_s)
            && model.travel_mm_s > 0.0
            && Question::ALL.iter().all(|&question| model.svms[question as usize].takes(question.width()))
            && model.background.is_whole()
            && model.tones.is_whole()
            && model.gradient.is_whole();
        if is_whole { Ok(model) } else { Err(invalid(&"its parts do not fit together")) }
    }

    /// The length of the frames that a recording must be cut into for this model.
    pub fn frame_s(&self) -> f64 {
        self.frame_s
    }

    pub(crate) fn check_suits(&self, observation: &Observation) -> Result<(), Error> {
        if self.is_world_frame != observation.is_world_frame {
            return Err(Error::Orientation { model_has_them: self.is_world_frame });
        }
        if self.frame_s == observation.frame_s { Ok(()) } else { Err(Error::FrameLength) }
    }

    /// Each SVM's margin for a frame, in the order of [`Question::ALL`]. Positive means yes.
    pub(crate) fn answers(&self, observation: &Observation, frame: usize, pitches: Pitches) -> [f32; 5] {
        Question::ALL.map(|question| {
            self.svms[question as usize].margin(&question.features(observation, frame, pitches))
        })
    }
}

//! The five questions that the paper asks of each frame.

use glam::Vec3Swizzles;
use serde::Serialize;

use super::Pitches;
use crate::Observation;
use crate::features::{FIELD_FEATURES, SOUND_FEATURES};
use crate::motion::Span;

/// The motors' pitches join the paper's acoustic features, and two of the field's slopes join its magnetic ones,
/// because the paper has one printing speed and we have many. Each is given this many times, as the kernel weighs
/// all features alike.
const COPIES: usize = 4;
const ACOUSTIC_FEATURES: usize = SOUND_FEATURES + 5 * COPIES;
const MAGNETIC_FEATURES: usize = FIELD_FEATURES + 6 * COPIES;
const SHORTEST_MOVE_MM: f32 = 0.1;
/// The sine of 22.5°. A move is along an axis if the other's share is less.
const LEAST_SHARE: f32 = 0.38;

/// Each is named for the model, and answered by yes or no.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    /// Does Z move?
    LayerChange,
    /// Is it a travel?
    PrintOrTravel,
    /// Is it along X?
    Axis,
    /// Does X grow?
    XDirection,
    YDirection,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Accuracy {
    pub model: Question,
    /// The mean of the two classes' accuracies, so that 50 is chance. `None` if either class has no frame.
    pub accuracy_percent: Option<f32>,
    pub frames: usize,
}

impl Question {
    pub const ALL: [Self; 5] =
        [Self::LayerChange, Self::PrintOrTravel, Self::Axis, Self::XDirection, Self::YDirection];

    pub fn name(self) -> &'static str {
        match self {
            Self::LayerChange => "layer change",
            Self::PrintOrTravel => "print or travel",
            Self::Axis => "axis",
            Self::XDirection => "X direction",
            Self::YDirection => "Y direction",
        }
    }

    /// `None` where the question does not arise.
    pub(crate) fn truth(self, span: &Span) -> Option<bool> {
        let is_level_move = span.printed_mm + span.travel_mm >= SHORTEST_MOVE_MM;
        let heading = span.moved.xy().normalize_or_zero();
        let [has_x, has_y] = heading.to_array().map(|share| is_level_move && share.abs() >= LEAST_SHARE);
        match self {
            Self::LayerChange => Some(span.moved.z.abs() >= SHORTEST_MOVE_MM),
            Self::PrintOrTravel => is_level_move.then_some(span.travel_mm > span.printed_mm),
            Self::Axis => (has_x != has_y).then_some(has_x),
            Self::XDirection => has_x.then_some(heading.x > 0.0),
            Self::YDirection => has_y.then_some(heading.y > 0.0),
        }
    }

    fn uses_sound(self) -> bool {
        !matches!(self, Self::XDirection | Self::YDirection)
    }

    fn uses_field(self) -> bool {
        !matches!(self, Self::LayerChange | Self::PrintOrTravel)
    }

    pub(super) fn width(self) -> usize {
        usize::from(self.uses_sound()) * ACOUSTIC_FEATURES
            + usize::from(self.uses_field()) * MAGNETIC_FEATURES
    }

    pub(crate) fn features(self, observation: &Observation, frame: usize, pitches: Pitches) -> Vec<f32> {
        let mut features = Vec::with_capacity(self.width());
        if self.uses_sound() {
            features.extend(observation.sound[frame]);
            features.extend([pitches; COPIES].as_flattened());
        }
        if self.uses_field() {
            let [near, wide, _] = observation.slopes[frame].map(|slope| slope.to_array());
            features.extend(observation.field[frame]);
            features.extend([[near, wide]; COPIES].as_flattened().as_flattened());
        }
        features
    }
}

impl Accuracy {
    /// From what happened in each frame, and the five margins for it.
    pub(crate) fn of_each(frames: &[(Span, [f32; 5])]) -> [Self; 5] {
        Question::ALL.map(|model| {
            let (mut asked, mut right) = ([0_usize; 2], [0_usize; 2]);
            for (span, answers) in frames {
                let Some(truth) = model.truth(span) else { continue };
                asked[usize::from(truth)] += 1;
                right[usize::from(truth)] += usize::from((answers[model as usize] > 0.0) == truth);
            }
            let half = |class: usize| 50.0 * right[class] as f32 / asked[class] as f32;
            let accuracy_percent = (!asked.contains(&0)).then(|| half(0) + half(1));
            Self { model, accuracy_percent, frames: asked[0] + asked[1] }
        })
    }
}

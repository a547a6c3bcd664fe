//! Rebuilds a toolpath from a recording and a model. Nothing in here can see the file.

use std::ops::Range;

use glam::{DVec3, Vec2};

use super::beam::Run;
use super::expectations::Expectations;
use super::sequence::{Decoder, Motion};
use crate::Observation;
use crate::model::{Jacobian, Model, Question};
use crate::numbers::{mean, weighted_median};

/// The nozzle is taken to be in the middle of the bed on average over this long on each side.
const AVERAGING_S: f64 = 120.0;

/// The room is heard in the still frames among the first this many.
const ROOM_FRAMES: usize = 600;
const LONGEST_SLIP: usize = 8;

/// What the nozzle is thought to do in one frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stride {
    pub moved: Vec2,
    pub is_printing: bool,
}

#[derive(Clone, Debug)]
pub struct Recovery {
    /// By sequence decoding, for each frame.
    pub strides: Vec<Stride>,
    /// The frames between moves of Z, where there is printing in them.
    pub layers: Vec<Range<usize>>,
    pub(super) answers: Vec<[f32; 5]>,
}

impl Stride {
    pub fn printed(&self) -> Vec2 {
        if self.is_printing { self.moved } else { Vec2::ZERO }
    }
}

impl Recovery {
    pub(super) fn nothing(frames: usize) -> Self {
        Self { strides: vec![Stride::default(); frames], layers: Vec::new(), answers: vec![[0.0; _]; frames] }
    }

    pub(super) fn of(model: &Model, observation: &Observation) -> Self {
        let peaks = model.background.peaks(&observation.spectra).enumerate();
        let answers: Vec<_> = peaks
            .map(|(frame, peaks)| model.answers(observation, frame, model.tones.pitches(&peaks)))
            .collect();
        let jacobians = local_gradients(model, observation);
        let decoder = Decoder { model, observation, answers: &answers, jacobians: &jacobians };
        let mut expectations = Expectations::from_calibration(model);
        expectations.learn_room(&decoder.decode(&expectations, ROOM_FRAMES), observation);
        expectations.learn_print(&decoder.decode(&expectations, answers.len()), model, observation);
        let runs = decoder.decode(&expectations, answers.len());

        let mut strides = Vec::with_capacity(answers.len());
        for run in &runs {
            let velocity = run.motion.velocity();
            let sounds_like_travel = mean(
                answers[run.frames.clone()].iter().map(|answers| answers[Question::PrintOrTravel as usize]),
            );
            let is_fast = 6.0 * (velocity.length() / (0.83 * model.travel_mm_s)).ln();
            // A slip of the decoder is short, and at a speed that the print does not use.
            let is_slip = run.frames.len() < LONGEST_SLIP && expectations.is_unusual(velocity);
            let is_printing =
                velocity != Vec2::ZERO && !is_slip && sounds_like_travel.clamp(-1.0, 1.0) + is_fast < 0.0;
            strides.extend(run.frames.clone().map(|frame| Stride {
                moved: displacement(model, observation, run, frame, jacobians[frame]),
                is_printing,
            }));
        }
        let layers = runs.split(|run| run.motion == Motion::Vertical);
        let layers = layers.filter_map(|runs| Some(runs.first()?.frames.start..runs.last()?.frames.end));
        let layers =
            layers.filter(|frames| strides[frames.clone()].iter().any(|stride| stride.is_printing)).collect();
        Self { strides, layers, answers }
    }

    /// What each frame prints by the paper's first algorithm: a step along one axis, by the SVMs alone. The
    /// paper is told the printing speed. Here it is the one that was heard most.
    pub(super) fn frame_by_frame(&self) -> Vec<Vec2> {
        let printing = self.strides.iter().filter(|stride| stride.is_printing);
        let step_mm =
            weighted_median(printing.map(|stride| (stride.moved.length(), 1.0)).collect()).unwrap_or(0.0);
        let step = |answers: &[f32; 5]| match answers.map(|margin| margin > 0.0) {
            [true, ..] | [_, true, ..] => Vec2::ZERO,
            [_, _, true, grows, _] => {
                if grows {
                    Vec2::X
                } else {
                    Vec2::NEG_X
                }
            }
            [.., grows] => {
                if grows {
                    Vec2::Y
                } else {
                    Vec2::NEG_Y
                }
            }
        };
        self.answers.iter().map(|answers| step_mm * step(answers)).collect()
    }
}

/// The gradient depends on where the nozzle is, which the field itself tells roughly.
fn local_gradients(model: &Model, observation: &Observation) -> Vec<Jacobian> {
    let mut sums = vec![DVec3::ZERO];
    for field in &observation.means {
        sums.push(sums[sums.len() - 1] + field.as_dvec3());
    }
    let mean_near = |frame: usize, reach: usize| {
        let width = (2 * reach + 1).min(sums.len() - 1);
        let first = frame.saturating_sub(reach).min(sums.len() - 1 - width);
        ((sums[first + width] - sums[first]) / width as f64).as_vec3()
    };
    let reach = (AVERAGING_S / observation.frame_s) as usize;
    (0..observation.frames())
        .map(|frame| model.gradient.where_field_is(mean_near(frame, 2) - mean_near(frame, reach)))
        .collect()
}

/// The run's own step, corrected by the field as far as that is the surer of the two. At a run's ends, the move
/// fills only some of the frame.
fn displacement(
    model: &Model,
    observation: &Observation,
    run: &Run,
    frame: usize,
    jacobian: Jacobian,
) -> Vec2 {
    let frame_s = model.frame_s as f32;
    let heard = run.motion.velocity() * frame_s;
    let is_inside = frame > run.frames.start && frame + 1 < run.frames.end;
    let doubt_mm = heard.length() * if is_inside { 0.08 } else { 0.5 };
    if doubt_mm == 0.0 {
        return heard;
    }
    let noise =
        model.gradient.noise[0] * frame_s.powi(2) / 3.0 + 0.05 * jacobian.power() * heard.length_squared();
    let unexplained = observation.slopes[frame][0] * frame_s - jacobian.apply(heard);
    (heard + jacobian.invert(unexplained, noise / doubt_mm.powi(2))).clamp_length_max(heard.length())
}

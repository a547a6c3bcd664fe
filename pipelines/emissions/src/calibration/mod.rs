//! Learns a printer's model from a recording of a known print.

mod pauses;
mod print;

use std::array;
use std::ops::RangeInclusive;

use glam::{Vec3, Vec3Swizzles};

use self::pauses::{Hearing, PauseJudge};
pub use self::print::{CalibrationPrint, TRAVEL_SPEEDS_MM_S};
use crate::alignment::{Script, align};
use crate::model::{Accuracy, Background, Gradient, Model, Peaks, Pitches, Question, Svm, Tones, Voice};
use crate::motion::{Dynamics, Kinematics, Span, Timeline, Toolpath};
use crate::numbers::quantile;
use crate::observation::REACHES;
use crate::{Error, Observation};

pub const FRAME_LENGTHS_S: RangeInclusive<f64> = 0.1..=0.4;
/// Every fifth run of 15 frames is kept from the SVMs, to test them.
const TEST_RUN: usize = 15;
const TEST_EVERY: usize = 5;
const LEAST_OF_A_CLASS: usize = 20;
const LEAST_FOLLOWED: f64 = 0.7;
/// A frame is steady only if it would still be with the alignment this far out.
const SLACK_S: f64 = 0.04;

pub struct Calibration {
    pub model: Model,
    /// On frames of the calibration that the SVMs did not learn from.
    pub accuracies: [Accuracy; 5],
    pub kinematics: Kinematics,
    /// How much of the print was found in the recording.
    pub followed_percent: f64,
}

struct Example {
    frame: usize,
    span: Span,
    steady: Option<Vec3>,
}

pub fn calibrate(toolpath: Toolpath, observation: &Observation) -> Result<Calibration, Error> {
    if !FRAME_LENGTHS_S.contains(&observation.frame_s) {
        return Err(Error::FrameLength);
    }
    let travel_mm_s = toolpath.usual_travel_mm_s().ok_or(Error::TooFewExamples("travels"))?;
    let timeline = Timeline::plan(toolpath, &Dynamics::default())?;
    let (examples, followed) = label(&timeline, observation)?;

    let steady = examples.iter().filter_map(|example| Some((example, example.steady?)));
    let still =
        steady.clone().filter(|&(_, velocity)| velocity == Vec3::ZERO).map(|(example, _)| example.frame);
    let moving = steady.filter(|&(_, velocity)| velocity != Vec3::ZERO);
    let background =
        Background::learn(&still.clone().map(|frame| observation.spectra[frame]).collect::<Vec<_>>());
    let peaks: Vec<Peaks> = background.peaks(&observation.spectra).collect();
    let tones = Tones::learn(
        &moving.clone().map(|(example, velocity)| (velocity, &peaks[example.frame])).collect::<Vec<_>>(),
    );
    if !tones.voices[..2].iter().all(Voice::is_heard) {
        return Err(Error::NoTones);
    }
    let level = moving.filter(|(_, velocity)| velocity.z == 0.0);
    let slopes = level.map(|(example, velocity)| {
        (example.span.position, velocity.xy(), observation.slopes[example.frame][0])
    });
    let noise = quantile(still.map(|frame| observation.slopes[frame][0].length_squared()), 0.6);
    let gradient = Gradient::learn(&slopes.collect::<Vec<_>>(), slope_noises(noise.max(1e-4)));

    let pitches: Vec<Pitches> = peaks.iter().map(|peaks| tones.pitches(peaks)).collect();
    let (tests, lessons): (Vec<&Example>, Vec<_>) =
        examples.iter().partition(|example| (example.frame / TEST_RUN).is_multiple_of(TEST_EVERY));
    let [a, b, c, d, e] = Question::ALL.map(|question| fit(question, &lessons, observation, &pitches));
    let &Observation { frame_s, is_world_frame, .. } = observation;
    let model = Model {
        frame_s,
        is_world_frame,
        travel_mm_s,
        svms: [a?, b?, c?, d?, e?],
        background,
        tones,
        gradient,
    };
    let answered: Vec<_> = tests
        .iter()
        .map(|test| (test.span, model.answers(observation, test.frame, pitches[test.frame])))
        .collect();
    Ok(Calibration {
        accuracies: Accuracy::of_each(&answered),
        kinematics: model.tones.kinematics,
        followed_percent: 100.0 * followed,
        model,
    })
}

/// What the printer did in each frame, and the share of the print that was found.
fn label(timeline: &Timeline, observation: &Observation) -> Result<(Vec<Example>, f64), Error> {
    let times_s = timeline.printing_s().start..timeline.duration_s();
    let (print_s, recorded_s) = (times_s.end - times_s.start, observation.duration_s());
    if recorded_s < LEAST_FOLLOWED * print_s {
        return Err(Error::ShortCalibration { recorded_s, print_s });
    }
    let script = Script::new(timeline, times_s, observation.frame_s).unbroken();
    let follow = |hearing: Hearing| {
        let mut judge = PauseJudge::new(&script, observation, hearing);
        let stretch = align(&script, observation.frames(), &mut judge).into_iter().next()?;
        let followed = ((stretch.last().script_s - stretch.first().script_s) / print_s).min(1.0);
        let agreement = (stretch.last().score - stretch.first().score) / judge.best_score();
        (followed >= LEAST_FOLLOWED && agreement >= hearing.least_agreement).then_some((stretch, followed))
    };
    let (stretch, followed) = Hearing::ALL.into_iter().find_map(follow).ok_or(Error::NotTheCalibration)?;
    let example = |(frame, [start_s, end_s]): (usize, [f64; 2])| Example {
        frame,
        span: timeline.span(start_s, end_s),
        steady: timeline.span(start_s - SLACK_S, end_s + SLACK_S).steady,
    };
    Ok((stretch.frames().map(example).collect(), followed))
}

/// No pause is long enough to measure the wide slopes in, so their noise follows from the narrow one's. A little
/// is added for the field's slow wandering.
fn slope_noises(narrow: f32) -> [f32; 3] {
    array::from_fn(|reach| {
        let edges = 2.0 * REACHES[reach] as f32 + 2.0;
        narrow * (6.0 / (edges.powi(3) - edges) + 0.0005)
    })
}

fn fit(
    question: Question,
    lessons: &[&Example],
    observation: &Observation,
    pitches: &[Pitches],
) -> Result<Svm, Error> {
    let [no, yes] = [false, true].map(|class| {
        let of_class = lessons.iter().filter(|lesson| question.truth(&lesson.span) == Some(class));
        of_class
            .map(|lesson| question.features(observation, lesson.frame, pitches[lesson.frame]))
            .collect::<Vec<_>>()
    });
    if no.len().min(yes.len()) < LEAST_OF_A_CLASS {
        return Err(Error::TooFewExamples("moves of each kind"));
    }
    Svm::fit(&no, &yes).map_err(|cause| Error::Fit(question.name(), cause.to_string()))
}

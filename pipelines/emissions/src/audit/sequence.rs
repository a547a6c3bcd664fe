//! Decodes the motors' speeds over all frames at once. A move lasts many frames, so a change must earn its place.

use glam::Vec2;

use super::beam::{Beam, Run};
use super::expectations::Expectations;
use crate::Observation;
use crate::model::{Jacobian, Model, Peaks, Question, SPEEDS, Z_MOTOR, speed_at};
use crate::numbers::around;

/// Prices, in log likelihoods. A slow move lasts more frames, so one is less likely to start in any of them.
const STARTING: f32 = 5.0;
const STARTING_SLOWLY: f32 = 3.0;
const SLOW_MM_S: f32 = 8.0;
/// For each frame in which Z moves, as the best of its speeds always explains something.
const RISING: f32 = 1.0;
/// A motion is started only if it sounds within this of the best.
const WORTH_TRYING: f32 = 3.0;
const SVM_WEIGHT: f32 = 0.15;
const SPEEDS_TRIED: usize = 3;

/// The place of each belt's speed, if it moves.
pub type Speeds = [Option<usize>; 2];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Motion {
    Level { speeds: Speeds, velocity: Vec2 },
    Vertical,
}

/// What is heard in one frame.
struct Clues<'a> {
    expectations: &'a Expectations,
    peaks: Peaks,
    answers: [f32; 5],
    /// The scores so far, in order of speeds.
    scores: Vec<(Speeds, f32)>,
    vertical_score: f32,
}

/// Decodes with what stays the same from pass to pass. Each list has an entry for each frame.
pub struct Decoder<'a> {
    pub model: &'a Model,
    pub observation: &'a Observation,
    pub answers: &'a [[f32; 5]],
    pub jacobians: &'a [Jacobian],
}

impl Motion {
    pub fn velocity(self) -> Vec2 {
        if let Self::Level { velocity, .. } = self { velocity } else { Vec2::ZERO }
    }

    /// Each way that the belts can run at these speeds.
    fn all_at(speeds: Speeds, model: &Model) -> impl Iterator<Item = Self> {
        let belts = Vec2::from(speeds.map(|speed| speed.map_or(0.0, speed_at)));
        let signs = [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]].map(Vec2::from).into_iter();
        let distinct = signs.filter(move |signs| (signs.cmpgt(Vec2::ZERO) | belts.cmpgt(Vec2::ZERO)).all());
        distinct
            .map(move |signs| Self::Level { speeds, velocity: model.tones.kinematics.nozzle(signs * belts) })
    }

    pub fn is_slow(self) -> bool {
        self.velocity().length() < SLOW_MM_S
    }

    pub fn starting_price(self) -> f32 {
        match self.velocity().length() {
            0.0 => STARTING,
            speed => STARTING + STARTING_SLOWLY * (SLOW_MM_S / speed).min(1.0),
        }
    }
}

impl<'a> Clues<'a> {
    fn new(expectations: &'a Expectations, peaks: Peaks, answers: [f32; 5]) -> Self {
        let tones = expectations.tones.voices[Z_MOTOR].scores(&peaks).into_iter().fold(0.0, f32::max);
        let vertical_score =
            expectations.heed(tones) + answers[Question::LayerChange as usize].clamp(-3.0, 1.0) - RISING;
        Self { expectations, peaks, answers, scores: Vec::new(), vertical_score }
    }

    /// The speeds that the tones suggest. Either motor, or both, may be the one with a pitch.
    fn likely_speeds(&mut self) -> Vec<Speeds> {
        let mut pitches = Vec::new();
        for voice in &self.expectations.tones.voices[..Z_MOTOR] {
            let scores = voice.scores(&self.peaks);
            let is_peak = |&speed: &usize| {
                scores[speed] > 1.0 && around(&scores, speed, 3).iter().all(|&near| near <= scores[speed])
            };
            let mut peaks: Vec<usize> = (0..SPEEDS).filter(is_peak).collect();
            peaks.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
            pitches.extend(peaks.into_iter().take(SPEEDS_TRIED).map(Some));
        }
        pitches.push(None);
        pitches.sort_unstable();
        pitches.dedup();
        let mut pairs: Vec<Speeds> =
            pitches.iter().flat_map(|&a| pitches.iter().map(move |&b| [a, b])).collect();
        let top = pairs.iter().map(|&speeds| self.speeds_score(speeds)).fold(0.0, f32::max);
        pairs.retain(|&speeds| speeds == [None; 2] || self.speeds_score(speeds) > top - WORTH_TRYING);
        pairs
    }

    fn speeds_score(&mut self, speeds: Speeds) -> f32 {
        let place = self.scores.binary_search_by_key(&speeds, |&(known, _)| known).unwrap_or_else(|place| {
            self.scores.insert(place, (speeds, self.expectations.score(speeds, &self.peaks)));
            place
        });
        self.scores[place].1
    }

    /// All evidence for a motion but the field's own.
    fn score(&mut self, motion: Motion) -> f32 {
        let Motion::Level { speeds, velocity } = motion else { return self.vertical_score };
        let Vec2 { x, y } = velocity.normalize_or_zero();
        let [.., is_x, x_grows, y_grows] = self.answers.map(|margin| margin.clamp(-1.0, 1.0));
        self.speeds_score(speeds) + SVM_WEIGHT * (is_x * (x * x - y * y) + x_grows * x + y_grows * y)
    }
}

impl Decoder<'_> {
    /// A beam search through the first `frames`.
    pub fn decode(&self, expectations: &Expectations, frames: usize) -> Vec<Run> {
        let &Self { model, observation, answers, jacobians } = self;

        let mut beam = Beam::new();
        for (frame, peaks) in expectations.background.peaks(&observation.spectra).enumerate().take(frames) {
            let mut clues = Clues::new(expectations, peaks, answers[frame]);
            let level = clues.likely_speeds().into_iter().flat_map(|speeds| Motion::all_at(speeds, model));
            beam.advance(level.chain([Motion::Vertical]), |motion, tracker| {
                let change = jacobians[frame].apply(motion.velocity() * model.frame_s as f32);
                clues.score(motion) + tracker.advance(&expectations.drift, observation.means[frame], change)
            });
        }
        beam.runs()
    }
}

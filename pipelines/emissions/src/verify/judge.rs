//! Weighs a frame against what a calibrated printer would give off at a place in the file.

use std::array;

use glam::{Vec3, Vec3Swizzles};

use crate::Observation;
use crate::alignment::{Judge, PLACES_PER_FRAME, Script};
use crate::model::{Model, Peaks, SPEEDS, speed_place};
use crate::observation::{REACHES, slope};

/// The evidence of tones above which a motor is surely running.
const RUNNING: f32 = 7.0;

/// What one place in the script should give off.
struct Expected {
    /// The belts' speeds, unless they change within the frame.
    speeds: Option<[Option<u16>; 2]>,
    slopes: [Vec3; 3],
}

pub struct ModelJudge<'a> {
    model: &'a Model,
    observation: &'a Observation,
    expected: Vec<Expected>,
    peaks: Box<dyn Iterator<Item = Peaks> + 'a>,
    frame: usize,
    /// The evidence for each speed of each belt, and the most that any has.
    scores: [[f32; SPEEDS]; 2],
    top_score: f32,
    unrest: [f32; 3],
    /// Whether each frame so far had tones or a moving field.
    pub seems_running: Vec<bool>,
}

impl<'a> ModelJudge<'a> {
    pub fn new(model: &'a Model, script: &Script, observation: &'a Observation) -> Self {
        // The field along the path, up to a constant, from the widest reach before the script to that after it.
        let lead = REACHES[2] * PLACES_PER_FRAME;
        let position = |place: usize| {
            script.timeline.at(script.time_s(place) - REACHES[2] as f64 * script.frame_s).position
        };
        let (mut here, mut field) = (position(0), Vec3::ZERO);
        let advance = |place: usize| {
            let next = position(place);
            field += model.gradient.at(here.midpoint(next)).apply((next - here).xy());
            here = next;
            field
        };
        let fields: Vec<Vec3> = (0..script.places() + 2 * lead + PLACES_PER_FRAME).map(advance).collect();

        let expect = |place: usize| {
            let slopes = REACHES.map(|reach| {
                let first = place + lead - reach * PLACES_PER_FRAME;
                let edges: Vec<Vec3> =
                    fields[first..].iter().step_by(PLACES_PER_FRAME).take(2 * reach + 2).copied().collect();
                slope(&edges) / script.frame_s as f32
            });
            let speeds = script.span(place).steady.map(|velocity| {
                let belts = model.tones.kinematics.belts(velocity.xy());
                belts.to_array().map(|speed| speed_place(speed).map(|place| place as u16))
            });
            Expected { speeds, slopes }
        };
        Self {
            model,
            observation,
            expected: (0..script.places()).map(expect).collect(),
            peaks: Box::new(model.background.peaks(&observation.spectra)),
            frame: 0,
            scores: [[0.0; _]; _],
            top_score: 0.0,
            unrest: [0.0; _],
            seems_running: Vec::new(),
        }
    }

    /// The expected speeds are set against the best of all speeds, since any print makes some tones.
    fn sound_score(&self, speeds: [Option<u16>; 2]) -> f32 {
        let heard = |(scores, speed): (&[f32; SPEEDS], Option<u16>)| {
            crate::numbers::around(scores, speed?.into(), 1).iter().copied().reduce(f32::max)
        };
        let mut running = self.scores.iter().zip(speeds).filter_map(heard);
        let margin = match (running.next(), running.next()) {
            (None, _) => (RUNNING - self.top_score).min(1.0),
            (Some(only), None) => only - 0.6 * self.top_score,
            (Some(first), Some(second)) => {
                first.max(second) + first.min(second).min(0.0) / 2.0 - 0.6 * self.top_score
            }
        };
        (margin / 4.0).clamp(-2.0, 0.8)
    }
}

impl Judge for ModelJudge<'_> {
    fn listen(&mut self, frame: usize) {
        let peaks = self.peaks.next().expect("frames come in order");
        self.frame = frame;
        self.scores = array::from_fn(|belt| self.model.tones.voices[belt].scores(&peaks));
        self.top_score = self.scores.as_flattened().iter().copied().fold(0.0, f32::max);
        self.unrest = self.observation.unrest(frame);
        let is_field_moving = self.unrest[0] > 4.0 * self.model.gradient.noise[0];
        self.seems_running.push(self.top_score > RUNNING || is_field_moving);
    }

    fn score(&self, place: usize) -> f32 {
        let (expected, found) = (&self.expected[place], &self.observation.slopes[self.frame]);
        let field_score = |reach: usize| {
            let evidence =
                self.model.gradient.evidence(reach, found[reach], expected.slopes[reach], self.unrest[reach]);
            evidence.clamp(-4.0, 3.0) / 3.0
        };
        (0..REACHES.len()).map(field_score).sum::<f32>()
            + expected.speeds.map_or(0.0, |speeds| self.sound_score(speeds))
    }
}

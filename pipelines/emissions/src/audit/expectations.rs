//! What the decoder expects to hear. It first trusts the calibration only for pitch. Its own results then give it
//! this room's noise, the motors' levels in it, the field's drift, and the speeds that this print uses.

use glam::Vec2;

use super::beam::Run;
use super::sequence::{Motion, Speeds};
use super::tracker::Drift;
use crate::Observation;
use crate::model::{Background, Model, Peaks, SPEEDS, Tones, speed_at, speed_place};
use crate::motion::Kinematics;
use crate::numbers::around;

/// The price for each frame of a speed that is not used, in log likelihoods.
const UNUSUAL: f32 = 2.5;
/// A speed is usual if it is used for this share of the time that the commonest is.
const USUAL_SHARE: f32 = 0.25;
/// A second pitch can always explain a little more, and so can a second motor at the first one's pitch.
const SECOND_PITCH: f32 = 2.0;
const SECOND_MOTOR: f32 = 1.5;
/// Most tones of a pitch are also those of its octave.
const OCTAVE: f32 = 6.0;
const SHORTEST_SURE_RUN: usize = 5;
/// Below the calibration's slowest speed, tones are only harmonics of a faster one.
const SLOWEST_MM_S: f32 = 1.8;

pub struct Expectations {
    pub tones: Tones,
    pub background: Background,
    pub drift: Drift,
    /// `None` until the print has been heard.
    prices: Option<[f32; SPEEDS]>,
    travel_mm_s: f32,
}

impl Expectations {
    pub fn from_calibration(model: &Model) -> Self {
        Self {
            tones: model.tones.clone(),
            background: model.background.clone(),
            drift: Drift::even(model.gradient.mean_noise(model.frame_s)),
            prices: None,
            travel_mm_s: model.travel_mm_s,
        }
    }

    pub fn learn_room(&mut self, runs: &[Run], observation: &Observation) {
        let is_still =
            |run: &&Run| matches!(run.motion, Motion::Vertical | Motion::Level { speeds: [None, None], .. });
        let still = runs.iter().filter(is_still).flat_map(|run| &observation.spectra[run.frames.clone()]);
        self.background.add(&still.copied().collect::<Vec<_>>());
    }

    pub fn learn_print(&mut self, runs: &[Run], model: &Model, observation: &Observation) {
        let (mut frames_at, mut alone) = ([0.0; SPEEDS], vec![None; observation.frames()]);
        for run in runs {
            if let Some(speed) = speed_place(run.motion.velocity().length()) {
                frames_at[speed] += run.frames.len() as f32;
            }
            let inside = match run.frames.len() {
                ..SHORTEST_SURE_RUN => continue,
                _ => &mut alone[run.frames.start + 1..run.frames.end - 1],
            };
            match run.motion {
                Motion::Level { speeds: [Some(speed), None], .. } => inside.fill(Some((0, speed))),
                Motion::Level { speeds: [None, Some(speed)], .. } => inside.fill(Some((1, speed))),
                _ => {}
            }
        }
        let heard = alone.into_iter().zip(self.background.peaks(&observation.spectra));
        self.tones = model.tones.adapted(heard.filter_map(|(alone, peaks)| Some((alone?, peaks))));

        let inside =
            |run: &Run| observation.means.get(run.frames.start + 2..run.frames.end.saturating_sub(2));
        self.drift = self.drift.learn(runs.iter().filter(|run| run.motion.is_slow()).filter_map(inside));

        let near: [f32; SPEEDS] = std::array::from_fn(|speed| around(&frames_at, speed, 2).iter().sum());
        let usual = USUAL_SHARE * near.iter().copied().fold(1.0, f32::max);
        self.prices = Some(near.map(|frames| UNUSUAL * (1.0 - (frames / usual).min(1.0).sqrt())));
    }

    /// What a velocity must earn in each frame.
    fn price(&self, velocity: Vec2) -> f32 {
        match velocity.length() {
            0.0 => 0.0,
            ..SLOWEST_MM_S => 2.0 * UNUSUAL,
            speed if (speed / self.travel_mm_s - 1.0).abs() < 0.05 => 0.0,
            speed => {
                self.prices.as_ref().zip(speed_place(speed)).map_or(0.0, |(prices, speed)| prices[speed])
            }
        }
    }

    pub fn is_unusual(&self, velocity: Vec2) -> bool {
        self.price(velocity) > UNUSUAL / 2.0
    }

    /// Tones that mislead do so frame after frame, so their evidence counts for less the more there is. Until the
    /// levels have been heard in this room, that leaves the field to choose between like speeds.
    pub fn heed(&self, evidence: f32) -> f32 {
        let (knee, weight) = if self.prices.is_some() { (3.0, 2.0) } else { (1.0, 0.9) };
        weight * (evidence / knee).asinh()
    }

    /// What the sound says for the belts' speeds.
    pub fn score(&self, speeds: Speeds, peaks: &Peaks) -> f32 {
        let doubt = match speeds {
            [Some(first), Some(second)] if first != second => {
                let octaves = (speed_at(first) / speed_at(second)).log2();
                if (octaves - octaves.round()).abs() < 0.05 { OCTAVE } else { SECOND_PITCH }
            }
            // On a CoreXY printer, this is a plain move along an axis.
            [Some(_), Some(_)] if self.tones.kinematics == Kinematics::Cartesian => SECOND_MOTOR,
            _ => 0.0,
        };
        let evidence = self.tones.score(peaks, speeds) - doubt;
        let belts = Vec2::from(speeds.map(|speed| speed.map_or(0.0, speed_at)));
        self.heed(evidence) - self.price(self.tones.kinematics.nozzle(belts))
    }
}

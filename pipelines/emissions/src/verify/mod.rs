//! Tells whether a printer made a file's moves, and where it did not.

mod gaps;
mod judge;

use std::ops::Range;

use serde::Serialize;

use self::judge::ModelJudge;
use crate::alignment::{Script, Stretch, align};
use crate::motion::{Dynamics, Timeline, Toolpath};
use crate::numbers::moving_means;
use crate::{Error, Model, Observation};

const LEAST_RUNNING_FRAMES: usize = 10;
/// A voice has a motor's tones, but only for a moment. The printer runs if it seems to for this share of the time
/// within this reach.
const RUNNING_SHARE: f32 = 0.4;
const RUNNING_REACH_S: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The recording follows the file from its first printing move to its last.
    Matches,
    Departs,
    /// It does not depart, but some of the file is not confirmed.
    Incomplete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GapKind {
    /// The printer left these moves out.
    Skipped,
    /// It made other moves in their place.
    Different,
    /// It went back, and made these moves again.
    Repeated,
    /// It made moves here that the file does not have.
    Extra,
    /// It stood still here, which the file does not ask for.
    Paused,
    /// The recording does not reach these moves.
    NotRecorded,
    /// The signals are too faint here to tell either way.
    TooFaint,
}

/// A part of the file that the recording does not confirm.
#[derive(Clone, Debug, Serialize)]
pub struct Gap {
    pub kind: GapKind,
    /// The first and last. Layers count from 0, and lines from 1.
    pub layers: [u32; 2],
    pub lines: [u64; 2],
    /// Where it begins and ends in the sound.
    pub recording_s: [f64; 2],
}

#[derive(Clone, Debug, Serialize)]
pub struct Verification {
    pub result: Outcome,
    /// The share of the file's printing time that lies in no gap.
    pub confirmed_percent: f64,
    /// In the order of the recording.
    pub gaps: Vec<Gap>,
}

/// A recording laid against a file.
pub(crate) struct Following {
    pub stretches: Vec<Stretch>,
    /// For each frame.
    pub is_running: Vec<bool>,
}

impl GapKind {
    pub fn is_departure(self) -> bool {
        !matches!(self, Self::NotRecorded | Self::TooFaint)
    }
}

impl Following {
    pub fn new(model: &Model, script: &Script, observation: &Observation) -> Result<Self, Error> {
        model.check_suits(observation)?;
        let mut judge = ModelJudge::new(model, script, observation);
        let stretches = align(script, observation.frames(), &mut judge);
        let seems_running: Vec<f32> = judge.seems_running.into_iter().map(f32::from).collect();
        let shares = moving_means(&seems_running, (RUNNING_REACH_S / observation.frame_s) as usize);
        let following =
            Self { stretches, is_running: shares.into_iter().map(|share| share > RUNNING_SHARE).collect() };
        let running = following.running(0..observation.frames());
        if running < LEAST_RUNNING_FRAMES
            || (following.stretches.is_empty() && running < observation.frames() / 20)
        {
            return Err(Error::NothingHeard);
        }
        Ok(following)
    }

    /// In how many of these frames the printer moved.
    pub fn running(&self, frames: Range<usize>) -> usize {
        self.is_running[frames].iter().filter(|&&is_running| is_running).count()
    }
}

pub fn verify(toolpath: Toolpath, model: &Model, observation: &Observation) -> Result<Verification, Error> {
    let timeline = Timeline::plan(toolpath, &Dynamics::default())?;
    let script = Script::new(&timeline, timeline.printing_s(), observation.frame_s);
    let (gaps, confirmed) = gaps::find(&script, &Following::new(model, &script, observation)?, observation);
    let result = match gaps.iter().any(|gap| gap.kind.is_departure()) {
        true => Outcome::Departs,
        false if gaps.is_empty() => Outcome::Matches,
        false => Outcome::Incomplete,
    };
    Ok(Verification { result, confirmed_percent: 100.0 * confirmed, gaps })
}

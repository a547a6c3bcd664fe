//! Aligns a recording before there is any model, by the pattern of moves and pauses.

use crate::Observation;
use crate::alignment::{Judge, PLACES_PER_FRAME, Script};
use crate::model::usual;
use crate::numbers::{mean, quantile};

/// Short enough to follow a fan, and long enough to hold several speeds.
const BLOCK: usize = 400;
/// A band this far above its median holds a tone that comes and goes. In half decibels.
const PASSING_TONE: f32 = 14.0;

/// How much of the print can be heard.
#[derive(Clone, Copy)]
pub struct Hearing {
    slowest_mm_s: f32,
    /// The share of the print's frames that surely have tones.
    share: f32,
    /// What a recording must score, as a share of what a perfect one would.
    pub least_agreement: f64,
}

impl Hearing {
    /// Plain drivers sound at any speed, and silent ones only when they run fast.
    pub const ALL: [Self; 2] = [
        Self { slowest_mm_s: 0.0, share: 0.7, least_agreement: 0.35 },
        Self { slowest_mm_s: 25.0, share: 0.2, least_agreement: 0.42 },
    ];
}

pub struct PauseJudge {
    /// How surely each frame has a motor running, and how much of each place's frame should, from -1 to 1.
    heard: Vec<f32>,
    planned: Vec<f32>,
    frame: usize,
}

impl PauseJudge {
    pub fn new(script: &Script, observation: &Observation, hearing: Hearing) -> Self {
        let tonalities = observation.spectra.chunks(BLOCK).flat_map(|block| {
            let medians = usual(block, 0.5);
            (0..block.len()).map(move |frame| {
                let [before, after] =
                    [frame.saturating_sub(1), (frame + 1).min(block.len() - 1)].map(|frame| &block[frame]);
                // Noise seldom strikes one band twice running.
                let lasting = |band: usize| block[frame][band].min(before[band].max(after[band]));
                let heights = medians
                    .iter()
                    .enumerate()
                    .map(|(band, &median)| f32::from(lasting(band)) - f32::from(median));
                heights.map(|height| (height - PASSING_TONE).max(0.0)).sum::<f32>().sqrt()
            })
        });
        let tonalities: Vec<f32> = tonalities.collect();
        // The loudest frames that the print could fill are its own, however long the heating took.
        let print_share =
            ((script.times_s.end - script.times_s.start) / observation.duration_s()).min(1.0) as f32;
        let [quiet, running] = [0.08, 1.0 - hearing.share * print_share]
            .map(|share| quantile(tonalities.iter().copied(), share));
        let sureness =
            |tonality: &f32| (2.0 * (tonality - quiet) / (running - quiet).max(1e-3) - 1.0).clamp(-1.0, 1.0);

        let planned = |place: usize| {
            let moments = [0.3, 0.5, 0.7].map(|share| script.time_s(place) + share * script.frame_s);
            mean(moments.map(|at_s| match script.timeline.at(at_s).velocity.length() {
                0.0 => -1.0,
                speed => f32::from(speed > hearing.slowest_mm_s),
            }))
        };
        Self {
            heard: tonalities.iter().map(sureness).collect(),
            planned: (0..script.places()).map(planned).collect(),
            frame: 0,
        }
    }

    /// What a recording would score in which every frame was heard rightly.
    pub fn best_score(&self) -> f64 {
        let frames = self.planned.iter().step_by(PLACES_PER_FRAME);
        frames.map(|&planned| f64::from(agreement(planned, planned.signum()))).sum()
    }
}

/// Pauses are the rarer, so they weigh more, and a chance alignment gains little.
fn agreement(planned: f32, heard: f32) -> f32 {
    planned * heard * if planned < 0.0 { 2.0 } else { 0.4 } - 0.15
}

impl Judge for PauseJudge {
    fn listen(&mut self, frame: usize) {
        self.frame = frame;
    }

    fn score(&self, place: usize) -> f32 {
        agreement(self.planned[place], self.heard[self.frame])
    }
}

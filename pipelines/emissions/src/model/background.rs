//! The tones of fans and mains. They form a series as a slow motor's do, and must not be taken for one.

use std::array;

use serde::{Deserialize, Serialize};

use super::Peaks;
use crate::features::SPECTRUM_BANDS;
use crate::numbers::{around, best, quantile};

type Spectrum = [u8; SPECTRUM_BANDS];

/// A tone that lasts most of this many frames is steady.
const BLOCK: usize = 64;
const LEAST_FRAMES: usize = 25;
/// A steady tone stands this far above the bands around it.
const LEAST_HEIGHT_DB: f32 = 3.5;
/// How far a fan's pitch and level may be from the calibration's.
const PITCH_SLACK_BANDS: f32 = 6.0;
const LEVEL_SLACK_DB: f32 = 6.0;

/// The band and level of each tone that is heard while no motor turns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Background(Vec<(u16, f32)>);

/// Each band's level that `share` of `spectra` lie below.
pub fn usual(spectra: &[Spectrum], share: f32) -> Spectrum {
    array::from_fn(|band| quantile(spectra.iter().map(|spectrum| spectrum[band].into()), share) as u8)
}

/// The tones of a spectrum that noise has been averaged out of.
fn tones(spectrum: &Spectrum) -> Vec<(u16, f32)> {
    let floor_db = Peaks::of(spectrum, &[0; _]).floor_db;
    let tone = |band: usize| {
        let level_db = f32::from(spectrum[band]) / 2.0;
        let first = band.saturating_sub(3);
        let is_peak = best(around(spectrum, band, 3).iter().map(|&level| f32::from(level)).enumerate())?.0
            + first
            == band;
        (is_peak && level_db > floor_db[band] + LEAST_HEIGHT_DB).then_some((band as u16, level_db))
    };
    (0..SPECTRUM_BANDS).filter_map(tone).collect()
}

impl Background {
    /// The part's fan runs for only half of the calibration, so the first and last frames are heard apart.
    pub fn learn(still: &[Spectrum]) -> Self {
        let (third, mut background) = (still.len() / 3, Self(Vec::new()));
        background.add(&still[..third]);
        background.add(&still[still.len() - third..]);
        background
    }

    pub fn add(&mut self, still: &[Spectrum]) {
        if still.len() >= LEAST_FRAMES {
            self.0.extend(tones(&usual(still, 0.5)));
        }
    }

    /// Each frame's peaks. A long move is steady too, so a steady tone joins the floor only if it is the one most
    /// like a tone of the still printer.
    pub fn peaks<'a>(&'a self, spectra: &'a [Spectrum]) -> impl Iterator<Item = Peaks> + 'a {
        spectra.chunks(BLOCK).flat_map(|block| {
            let (steady, mut ours) = (tones(&usual(block, 0.5)), [0; SPECTRUM_BANDS]);
            for &(band, level_db) in &self.0 {
                let likeness = |tone: &(u16, f32)| {
                    -(f32::from(tone.0.abs_diff(band)) / PITCH_SLACK_BANDS)
                        .hypot((tone.1 - level_db) / LEVEL_SLACK_DB)
                };
                if let Some(((band, level_db), -1.0..)) =
                    best(steady.iter().map(|tone| (*tone, likeness(tone))))
                {
                    let (band, width) = (usize::from(band), Peaks::tone_width(band.into()));
                    ours[band.saturating_sub(width)..SPECTRUM_BANDS.min(band + width)]
                        .fill((2.0 * level_db) as u8);
                }
            }
            block.iter().map(move |spectrum| Peaks::of(spectrum, &ours))
        })
    }

    pub(super) fn is_whole(&self) -> bool {
        self.0.len() <= SPECTRUM_BANDS
    }
}

//! One frame's spectrum as tones above a floor, and what they say about a tone that is expected.

use std::array;
use std::sync::LazyLock;

use crate::features::SPECTRUM_BANDS;

/// The floor is the median of the bands within this many.
const FLOOR_REACH: usize = 16;
const FLOOR_STEP: usize = 8;
/// Heights above the floor are tabulated up to this many decibels.
const HEIGHTS: usize = 48;
/// The deviation of a tone from each kind of [`Level`].
const ROUGH_DB: f32 = 4.0;
const MEASURED_DB: f32 = 1.3;

/// Levels are in decibels from an arbitrary zero.
pub struct Peaks {
    pub floor_db: [f32; SPECTRUM_BANDS],
    /// Above the floor, in a band or the next: a speed's tone can fall in either.
    pub height_db: [f32; SPECTRUM_BANDS],
    /// Where the floor is a fan's tone, which hides a motor's.
    pub is_masked: [bool; SPECTRUM_BANDS],
}

/// How well a tone's level is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// From another day, or from speeds nearby.
    Rough,
    /// From this recording, at this speed.
    Measured,
}

/// The log likelihood ratio of a tone being there, by its expected height and the height that is found.
type Evidence = [[f32; HEIGHTS]; HEIGHTS];

/// For each [`Level`].
static EVIDENCE: LazyLock<[Evidence; 2]> = LazyLock::new(|| {
    // Noise moves a tone's level less, the higher the tone stands above it.
    let measured = |height_db: f32| MEASURED_DB.hypot(6.0 * 10_f32.powf(-height_db / 20.0)).min(ROUGH_DB);
    [tabulate(|_| ROUGH_DB), tabulate(measured)]
});

fn tabulate(deviation_db: impl Fn(f32) -> f32) -> Evidence {
    let normalised = |density: &dyn Fn(f32) -> f32| {
        let mut shares: [f32; HEIGHTS] = array::from_fn(|height| density(height as f32));
        // What lies below the floor is counted at the floor.
        shares[0] += (1..HEIGHTS).map(|depth| density(-(depth as f32))).sum::<f32>();
        let total: f32 = shares.iter().sum();
        shares.map(|share| share / total)
    };
    let bell = |offset: f32, deviation: f32| (-0.5 * (offset / deviation).powi(2)).exp() / deviation;
    // A band with no tone of this motor holds noise, or now and then the tone of something else.
    let absent = normalised(&|height| bell(height - 1.0, 3.0) + 0.012 * (-height.abs() / 15.0).exp());
    array::from_fn(|expected| {
        let expected = expected as f32;
        let present = normalised(&|height| bell(height - expected, deviation_db(expected)));
        let audible = (expected / 10.0).min(0.95);
        array::from_fn(|height| (1.0 - audible + audible * present[height] / absent[height]).ln())
    })
}

impl Peaks {
    /// `steady` has the tones that are no motor's.
    pub fn of(spectrum: &[u8; SPECTRUM_BANDS], steady: &[u8; SPECTRUM_BANDS]) -> Self {
        let medians: [f32; SPECTRUM_BANDS / FLOOR_STEP + 1] = array::from_fn(|step| {
            let near = crate::numbers::around(spectrum, step * FLOOR_STEP, FLOOR_REACH);
            let sorted = &mut [0; 2 * FLOOR_REACH + 1][..near.len()];
            sorted.copy_from_slice(near);
            f32::from(*sorted.select_nth_unstable(near.len() / 2).1) / 2.0
        });
        let floor_db: [f32; SPECTRUM_BANDS] = array::from_fn(|band| {
            let (step, share) = (band / FLOOR_STEP, (band % FLOOR_STEP) as f32 / FLOOR_STEP as f32);
            (medians[step] + share * (medians[step + 1] - medians[step])).max(f32::from(steady[band]) / 2.0)
        });
        let height_db = array::from_fn(|band| {
            f32::from(spectrum[band].max(spectrum[(band + 1).min(SPECTRUM_BANDS - 1)])) / 2.0 - floor_db[band]
        });
        Self { floor_db, height_db, is_masked: steady.map(|level| level > 0) }
    }

    /// How many bands a tone spreads to each side. Low bands are narrower than the spectrum's resolution.
    pub fn tone_width(band: usize) -> usize {
        2 + 120_usize.saturating_sub(band) / 25
    }

    /// A function of a band and the level of a tone that is expected there.
    pub fn evidence(&self, level: Level) -> impl Fn(usize, f32) -> f32 {
        let table = &EVIDENCE[level as usize];
        let row = |height_db: f32| usize::from(height_db as u8).min(HEIGHTS - 1);
        move |band, level_db| table[row(level_db - self.floor_db[band])][row(self.height_db[band])]
    }
}

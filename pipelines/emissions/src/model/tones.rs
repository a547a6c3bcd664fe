//! Reads a motor's speed from its pitch.
//!
//! A stepper's tones are fixed multiples of its speed. Speeds and bands are spaced by the same ratio, so each tone
//! lies a fixed number of bands from the speed's place. Nothing is assumed of pulleys or microsteps: calibration
//! finds the offsets at which tones are heard.

use std::array;

use glam::{Vec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};

use super::{Level, Peaks};
use crate::features::{SPECTRUM_BANDS, SPECTRUM_RATIO};
use crate::motion::Kinematics;
use crate::numbers::{around, best, mean, quantile};

/// From 1 to 500 mm/s.
pub const SPEEDS: usize = 418;
pub const Z_MOTOR: usize = 2;
const SLOWEST_MM_S: f32 = 1.0;
const MOST_TONES: usize = 12;
const LEAST_FRAMES: usize = 30;
const FAINTEST_DB: f32 = 2.0;
/// A tone's level at one speed is learnt from frames within about this many places.
const SMOOTHING: f32 = 4.0;

pub fn speed_at(place: usize) -> f32 {
    SLOWEST_MM_S * (SPECTRUM_RATIO as f32).powi(place as i32)
}

/// `None` if the motor stands, or as good as stands.
pub fn speed_place(speed_mm_s: f32) -> Option<usize> {
    let place = (speed_mm_s.abs() / SLOWEST_MM_S).log(SPECTRUM_RATIO as f32).round();
    (place >= 0.0).then(|| (place as usize).min(SPEEDS - 1))
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Tone {
    /// From the speed's place to the tone's band.
    offset: i16,
    /// For each speed.
    levels_db: Vec<u8>,
    /// The speeds whose level is [`Level::Measured`], in order.
    #[serde(skip)]
    measured: Vec<usize>,
}

/// A tone at one speed.
#[derive(Clone, Copy)]
struct Line {
    band: usize,
    level_db: f32,
    known: Level,
}

/// The tones of one motor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Voice(Vec<Tone>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tones {
    pub kinematics: Kinematics,
    /// The two belts' motors, and Z.
    pub voices: [Voice; 3],
}

/// The best evidence for each of the three motors, how much better the first's is than the second's, and the place
/// of the best speed of those two.
pub type Pitches = [f32; 5];

fn band(speed: usize, offset: i16) -> Option<usize> {
    speed.checked_add_signed(offset.into()).filter(|&band| band < SPECTRUM_BANDS)
}

/// From the sums of a tone's floors, heights and their weights. The noise's own share must go, or a quieter room
/// would seem to lack the tone.
fn own_level_db(sums: Vec3) -> u8 {
    let Vec3 { x: floor_db, y: height_db, .. } = sums / sums.z;
    (floor_db + 10.0 * (10_f32.powf(height_db / 10.0) - 1.5).max(0.01).log10()).round() as u8
}

impl Tone {
    fn learn(offset: i16, frames: &[(usize, &Peaks)]) -> Self {
        let heard = frames.iter().filter_map(|&(speed, peaks)| {
            let band = band(speed, offset).filter(|&band| !peaks.is_masked[band])?;
            Some((speed as f32, peaks.floor_db[band], peaks.height_db[band]))
        });
        let heard: Vec<_> = heard.collect();
        let level_db = |speed: usize| {
            let mut sums = Vec3::ZERO;
            for &(heard_at, floor_db, height_db) in &heard {
                // The weight never reaches zero, so a speed that was not heard takes after the nearest.
                let weight = (1.0 + ((heard_at - speed as f32) / SMOOTHING).powi(2)).powi(-3);
                sums += weight * Vec3::new(floor_db, height_db, 1.0);
            }
            own_level_db(sums)
        };
        Self { offset, levels_db: (0..SPEEDS).map(level_db).collect(), measured: Vec::new() }
    }
}

impl Voice {
    /// From frames in which only this motor turns, each with its speed's place.
    fn learn(frames: &[(usize, &Peaks)]) -> Self {
        let offsets = -(SPEEDS as i16)..SPECTRUM_BANDS as i16;
        let height_at = |offset: i16| {
            let heights =
                frames.iter().filter_map(|&(speed, peaks)| Some(peaks.height_db[band(speed, offset)?]));
            let is_enough = heights.clone().count() >= LEAST_FRAMES.max(frames.len() / 6);
            is_enough.then(|| mean(heights))
        };
        let heights: Vec<Option<f32>> = offsets.clone().map(height_at).collect();
        let usual_db = quantile(heights.iter().flatten().copied(), 0.5);
        let peak = |(place, offset): (usize, i16)| {
            let height_db = heights[place]?;
            let is_peak = around(&heights, place, 4).iter().all(|&near| near <= Some(height_db));
            (is_peak && height_db > usual_db + FAINTEST_DB).then_some((offset, height_db))
        };
        let mut peaks: Vec<(i16, f32)> = offsets.enumerate().filter_map(peak).collect();
        peaks.sort_by(|a, b| b.1.total_cmp(&a.1));
        Self(peaks.iter().take(MOST_TONES).map(|&(offset, _)| Tone::learn(offset, frames)).collect())
    }

    fn lines(&self, speed: usize) -> impl Iterator<Item = Line> {
        self.0.iter().filter_map(move |tone| {
            Some(Line {
                band: band(speed, tone.offset)?,
                level_db: tone.levels_db[speed].into(),
                known: tone.measured.binary_search(&speed).map_or(Level::Rough, |_| Level::Measured),
            })
        })
    }

    /// The evidence that the motor turns at each speed, against its standing still.
    pub fn scores(&self, peaks: &Peaks) -> [f32; SPEEDS] {
        let evidence = peaks.evidence(Level::Rough);
        let mut scores = [0.0; SPEEDS];
        for &Tone { offset, ref levels_db, .. } in &self.0 {
            let [first_speed, first_band] = [-1, 1].map(|sign| (sign * i32::from(offset)).max(0) as usize);
            let speeds = scores.iter_mut().zip(levels_db).skip(first_speed);
            for ((score, &level_db), band) in speeds.zip(first_band..SPECTRUM_BANDS) {
                *score += evidence(band, level_db.into());
            }
        }
        scores
    }

    pub fn is_heard(&self) -> bool {
        !self.0.is_empty()
    }
}

impl Tones {
    /// From frames of steady velocity. The kinematics are those that explain them better.
    pub fn learn(frames: &[(Vec3, &Peaks)]) -> Self {
        let learn = |kinematics: Kinematics| {
            let speeds = |velocity: Vec3| {
                kinematics.belts(velocity.xy()).extend(velocity.z).to_array().map(speed_place)
            };
            let voices = array::from_fn(|motor| {
                let alone =
                    frames.iter().filter(|(velocity, _)| speeds(*velocity).iter().flatten().count() == 1);
                let alone = alone.filter_map(|(velocity, peaks)| Some((speeds(*velocity)[motor]?, *peaks)));
                Voice::learn(&alone.collect::<Vec<_>>())
            });
            let tones = Self { kinematics, voices };
            let score = |(velocity, peaks): &(Vec3, &Peaks)| {
                let [first, second, _] = speeds(*velocity);
                tones.score(peaks, [first, second])
            };
            let score = mean(frames.iter().map(score));
            (tones, score)
        };
        let [cartesian, core_xy] = [Kinematics::Cartesian, Kinematics::CoreXy].map(learn);
        if core_xy.1 > cartesian.1 { core_xy.0 } else { cartesian.0 }
    }

    /// With the levels of `frames` at the speeds that they have enough of. Each has one motor, and its speed.
    pub fn adapted(&self, frames: impl Iterator<Item = ((usize, usize), Peaks)>) -> Self {
        let mut sums = vec![[[Vec3::ZERO; SPEEDS]; MOST_TONES]; self.voices.len()];
        for ((motor, speed), peaks) in frames {
            for (tone, sums) in self.voices[motor].0.iter().zip(&mut sums[motor]) {
                if let Some(band) = band(speed, tone.offset).filter(|&band| !peaks.is_masked[band]) {
                    sums[speed] += Vec3::new(peaks.floor_db[band], peaks.height_db[band], 1.0);
                }
            }
        }
        let mut adapted = self.clone();
        for (tone, sums) in
            adapted.voices.iter_mut().zip(&sums).flat_map(|(voice, sums)| voice.0.iter_mut().zip(sums))
        {
            for (speed, level_db) in tone.levels_db.iter_mut().enumerate() {
                let near: Vec3 = around(sums, speed, 1).iter().sum();
                if near.z >= LEAST_FRAMES as f32 {
                    *level_db = own_level_db(near);
                    tone.measured.push(speed);
                }
            }
        }
        adapted
    }

    pub fn pitches(&self, peaks: &Peaks) -> Pitches {
        let [first, second, z] = self
            .voices
            .each_ref()
            .map(|voice| best(voice.scores(peaks).into_iter().enumerate()).unwrap_or_default());
        let speed = if first.1 > second.1 { first.0 } else { second.0 };
        [first.1, second.1, z.1, first.1 - second.1, speed as f32]
    }

    /// The evidence for the speeds of both belts. Tones that fall together count once.
    pub fn score(&self, peaks: &Peaks, speeds: [Option<usize>; 2]) -> f32 {
        let mut lines: Vec<Line> = Vec::with_capacity(2 * MOST_TONES);
        for (voice, speed) in self.voices.iter().zip(speeds) {
            lines.extend(speed.into_iter().flat_map(|speed| voice.lines(speed)));
        }
        lines.sort_unstable_by_key(|line| line.band);
        let evidence = peaks.evidence(Level::Rough);
        let together = |lines: &[Line]| {
            if let &[Line { band, level_db, known }] = lines {
                return Some(peaks.evidence(known)(band, level_db));
            }
            let (band, loudest_db) = best(lines.iter().map(|line| (line.band, line.level_db)))?;
            let alike = lines.iter().filter(|line| loudest_db - line.level_db < 5.0).count();
            // Two tones of one pitch add or cancel, as their phases fall.
            let levels = if alike > 1 { &[(2.0, 0.0), (-5.0, 0.5), (-40.0, 1.0)][..] } else { &[(0.0, 0.0)] };
            levels
                .iter()
                .map(|(gain_db, price)| evidence(band, loudest_db + gain_db) - price)
                .reduce(f32::max)
        };
        let touches = |a: &Line, b: &Line| b.band - a.band <= Peaks::tone_width(a.band);
        lines.chunk_by(touches).filter_map(together).sum()
    }

    pub(super) fn is_whole(&self) -> bool {
        let is_whole = |Voice(tones): &Voice| {
            tones.len() <= MOST_TONES && tones.iter().all(|tone| tone.levels_db.len() == SPEEDS)
        };
        self.voices.iter().all(is_whole)
    }
}

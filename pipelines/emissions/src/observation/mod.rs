//! A recording's sound and field as frames on one clock.

mod clocks;

use std::ops::Range;
use std::path::Path;

use glam::Vec3;
use serde::Serialize;

use crate::Error;
use crate::features::{FIELD_FEATURES, FieldFrames, Framing, SOUND_FEATURES, SPECTRUM_BANDS, SoundFrames};
use crate::numbers::{around, mean};
use crate::recording::{Field, Recording};
use crate::simulation::is_simulated;

/// The field's slope is taken over a frame and this many on each side. Slow moves show only in the wider ones.
pub(crate) const REACHES: [usize; 3] = [0, 3, 9];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Recorded,
    Simulated,
}

/// Holds only the time that both the sound and the field cover.
pub struct Observation {
    pub(crate) frame_s: f64,
    /// Where the first frame lies in the sound.
    pub(crate) start_s: f64,
    pub(crate) sound: Vec<[f32; SOUND_FEATURES]>,
    pub(crate) spectra: Vec<[u8; SPECTRUM_BANDS]>,
    pub(crate) field: Vec<[f32; FIELD_FEATURES]>,
    /// Each frame's mean field.
    pub(crate) means: Vec<Vec3>,
    /// In µT/s, for each of [`REACHES`].
    pub(crate) slopes: Vec<[Vec3; 3]>,
    pub(crate) is_world_frame: bool,
    source: Source,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Recorded => "recorded",
            Self::Simulated => "simulated",
        }
    }
}

impl Observation {
    /// Reads a phone's files, as [`Recording::open`] does.
    pub fn open(
        wav: &Path,
        magnetometer: &Path,
        orientation: Option<&Path>,
        frame_s: f64,
    ) -> Result<Self, Error> {
        let Recording { sound, field } = Recording::open(wav, magnetometer, orientation)?;
        let source = if is_simulated(magnetometer) { Source::Simulated } else { Source::Recorded };
        Ok(Self::new(sound.frames(Framing::new(frame_s), 0.0)?, &field, source))
    }

    pub fn source(&self) -> Source {
        self.source
    }

    pub(crate) fn new(mut sound: SoundFrames, field: &Field, source: Source) -> Self {
        let frame_s = sound.framing.length_s;
        let (field, covered_s) = clocks::on_sound_clock(field, &sound);
        let FieldFrames { mut rows, mut means, .. } = FieldFrames::of(&field, sound.framing, 0.0);
        let end = ((covered_s.end / frame_s) as usize).min(rows.len()).min(sound.rows.len());
        let frames = ((covered_s.start / frame_s).ceil() as usize).min(end)..end;

        let edge = |frame: usize| {
            let [place, reach] =
                [frame as f64, 0.25].map(|frames| (frames * frame_s * field.rate_hz).round());
            let samples = around(&field.samples, (place as usize).min(field.samples.len()), reach as usize);
            samples.iter().sum::<Vec3>() / samples.len().max(1) as f32
        };
        let edges: Vec<Vec3> = (frames.start..=frames.end).map(edge).collect();
        let slopes = (0..frames.len()).map(|frame| {
            REACHES.map(|reach| {
                let window = frame.saturating_sub(reach)..(frame + reach + 2).min(edges.len());
                slope(&edges[window]) / frame_s as f32
            })
        });
        crop(&mut sound.rows, &frames);
        crop(&mut sound.spectrum, &frames);
        crop(&mut rows, &frames);
        crop(&mut means, &frames);
        Self {
            frame_s,
            start_s: frames.start as f64 * frame_s,
            sound: sound.rows,
            spectra: sound.spectrum,
            field: rows,
            slopes: slopes.collect(),
            means,
            is_world_frame: field.is_world_frame,
            source,
        }
    }

    pub(crate) fn frames(&self) -> usize {
        self.sound.len()
    }

    pub fn duration_s(&self) -> f64 {
        self.frames() as f64 * self.frame_s
    }

    /// When a frame starts in the sound.
    pub(crate) fn time_s(&self, frame: usize) -> f64 {
        self.start_s + frame as f64 * self.frame_s
    }

    /// The mean square of each slope near a frame: how far off a guess is that knows nothing.
    pub(crate) fn unrest(&self, frame: usize) -> [f32; 3] {
        let near = around(&self.slopes, frame, 10);
        std::array::from_fn(|reach| mean(near.iter().map(|slopes| slopes[reach].length_squared())))
    }
}

fn crop<T>(rows: &mut Vec<T>, kept: &Range<usize>) {
    rows.truncate(kept.end);
    rows.drain(..kept.start);
}

/// The change from one value to the next, by least squares.
pub(crate) fn slope(values: &[Vec3]) -> Vec3 {
    let offsets = (0..values.len()).map(|place| place as f32 - (values.len() - 1) as f32 / 2.0);
    let moment: Vec3 = offsets.clone().zip(values).map(|(offset, &value)| offset * (value - values[0])).sum();
    moment / offsets.map(|offset| offset * offset).sum::<f32>()
}

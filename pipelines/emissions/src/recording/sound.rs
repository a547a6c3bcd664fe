//! A sound recording, which is streamed from its file and checked on the way.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::wav::Layout;
use super::{Fault, RecordingError, check_duration, open_with_head};
use crate::features::{Framing, SoundAnalyser, SoundFrames};

const PIECE_BYTES: usize = 1 << 16;
/// 100 dB below full scale. The dither of 16-bit sound stays under it, and no room with a printer in it does.
const SILENT_LEVEL: u8 = 55;
const FULL_SCALE: f32 = 0.99;
const MOST_CLIPPED: f64 = 0.02;
const LONGEST_DROPOUT_S: f64 = 1.0;

#[derive(Clone, Debug)]
pub struct Sound {
    path: PathBuf,
    layout: Layout,
}

impl Sound {
    /// Reads only the header.
    pub fn open(path: &Path) -> Result<Self, RecordingError> {
        let read = || {
            let (mut file, head) = open_with_head(path)?;
            let sound = Self { path: path.to_owned(), layout: Layout::read(&mut file, &head)? };
            if !(8000..=384_000).contains(&sound.layout.rate_hz) {
                return Err(Fault::SoundRate(sound.layout.rate_hz));
            }
            check_duration(sound.duration_s())?;
            Ok(sound)
        };
        read().map_err(|fault| fault.in_file(path))
    }

    pub fn duration_s(&self) -> f64 {
        self.layout.blocks as f64 / f64::from(self.layout.rate_hz)
    }

    /// Describes the sound from `start_s` on, with its channels mixed. Each call reads the file again.
    pub fn frames(&self, framing: Framing, start_s: f64) -> Result<SoundFrames, RecordingError> {
        self.analyse(framing, start_s).map_err(|fault| fault.in_file(&self.path))
    }

    fn analyse(&self, framing: Framing, start_s: f64) -> Result<SoundFrames, Fault> {
        let Layout { rate_hz, channels, block_bytes, data_start, blocks, .. } = self.layout;
        let skipped = ((start_s * f64::from(rate_hz)).round() as u64).min(blocks);
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(data_start + skipped * block_bytes as u64))?;

        let mut analyser = SoundAnalyser::new(rate_hz, framing);
        let mut health = Health::new(rate_hz, skipped);
        let mut bytes = Vec::new();
        let piece_blocks = PIECE_BYTES / block_bytes;
        for first in (skipped..blocks).step_by(piece_blocks) {
            bytes.resize((blocks - first).min(piece_blocks as u64) as usize * block_bytes, 0);
            file.read_exact(&mut bytes)?;
            let samples = self.layout.decode(&bytes);
            let mono: Vec<f32> = samples
                .chunks_exact(channels)
                .map(|block| block.iter().sum::<f32>() / channels as f32)
                .collect();
            health.clipped += samples.iter().filter(|sample| sample.abs() >= FULL_SCALE).count();
            health.listen(&mono)?;
            analyser.push(&mono);
        }

        let frames = analyser.finish();
        let clipped = health.clipped as f64 / ((blocks - skipped).max(1) * channels as u64) as f64;
        if clipped > MOST_CLIPPED {
            return Err(Fault::Clipped { percent: 100.0 * clipped });
        }
        if frames.rows.is_empty() {
            return Err(Fault::TooShort(frames.duration_s));
        }
        if frames.spectrum.as_flattened().iter().all(|&level| level <= SILENT_LEVEL) {
            return Err(Fault::Silent);
        }
        Ok(frames)
    }
}

/// Watches the samples go by for damage, and for the constant stretches that a muted microphone leaves.
struct Health {
    rate_hz: f64,
    position: u64,
    clipped: usize,
    previous: Option<f32>,
    /// Recorders often start with zeros, so nothing before the first change is a dropout.
    last_change: Option<u64>,
}

impl Health {
    fn new(rate_hz: u32, position: u64) -> Self {
        Self { rate_hz: rate_hz.into(), position, clipped: 0, previous: None, last_change: None }
    }

    fn listen(&mut self, samples: &[f32]) -> Result<(), Fault> {
        let longest = (LONGEST_DROPOUT_S * self.rate_hz) as u64;
        for &sample in samples {
            if !(-1e6..1e6).contains(&sample) {
                return Err(Fault::BadSample { at_s: self.position as f64 / self.rate_hz });
            }
            if self.previous.replace(sample).is_some_and(|previous| previous != sample)
                && let Some(since) = self.last_change.replace(self.position)
                && self.position - since > longest
            {
                let [at_s, length_s] =
                    [since, self.position - since].map(|count| count as f64 / self.rate_hz);
                return Err(Fault::Dropout { at_s, length_s });
            }
            self.position += 1;
        }
        Ok(())
    }
}

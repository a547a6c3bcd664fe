//! Reads what a phone saved: sound as WAV, and the magnetometer and orientation as CSV.

mod columns;
mod error;
mod field;
mod series;
mod sound;
mod table;
mod wav;

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

pub use error::{Fault, RecordingError};
pub use field::{Field, write_field};
pub use sound::Sound;
pub use wav::write_wav;

/// Two apps are started and stopped by hand, so their recordings may differ by this much, or by this share.
const LENGTH_SLACK_S: f64 = 60.0;
const LENGTH_SLACK: f64 = 0.2;
const LONGEST_S: f64 = 48.0 * 3600.0;

/// The sound and the field of one print. Each is on its own clock, which starts at its first sample.
#[derive(Debug)]
pub struct Recording {
    pub sound: Sound,
    pub field: Field,
}

impl Recording {
    pub fn open(wav: &Path, magnetometer: &Path, orientation: Option<&Path>) -> Result<Self, RecordingError> {
        let sound = Sound::open(wav)?;
        let field = Field::open(magnetometer, orientation)?;
        let (sound_s, field_s) = (sound.duration_s(), field.duration_s());
        if (sound_s - field_s).abs() > LENGTH_SLACK_S.max(LENGTH_SLACK * sound_s.max(field_s)) {
            return Err(Fault::Lengths { sound_s, field_s }.in_file(magnetometer));
        }
        Ok(Self { sound, field })
    }
}

/// Opens a file, and reads the first bytes, by which its kind is known.
fn open_with_head(path: &Path) -> Result<(File, Vec<u8>), Fault> {
    if path.is_dir() {
        return Err(Fault::Bundle);
    }
    let mut file = File::open(path)?;
    let mut head = Vec::new();
    file.by_ref().take(512).read_to_end(&mut head)?;
    file.rewind()?;
    match infer::get(&head).map(|kind| kind.extension()) {
        _ if head.is_empty() => Err(Fault::Empty),
        Some("zip" | "gz") => Err(Fault::Bundle),
        _ => Ok((file, head)),
    }
}

fn check_duration(duration_s: f64) -> Result<(), Fault> {
    match duration_s {
        ..1.0 => Err(Fault::TooShort(duration_s)),
        ..=LONGEST_S => Ok(()),
        _ => Err(Fault::TooLong("48 hours")),
    }
}

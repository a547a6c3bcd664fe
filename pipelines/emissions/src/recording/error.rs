//! Why a recording cannot be used.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", path.display())]
pub struct RecordingError {
    pub path: PathBuf,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("this is a folder or an archive. Unpack it if need be, and name the file inside")]
    Bundle,

    #[error(
        "this is {0} audio, and only uncompressed WAV is read. Set the recorder to WAV, or convert the file with \
         `ffmpeg -i FILE sound.wav`"
    )]
    AudioFormat(String),
    #[error("this is not a WAV file")]
    NotWav,
    #[error("the WAV header is damaged: {0}")]
    WavHeader(&'static str),
    #[error("the sound is sampled at {0} Hz. Record at 8 to 384 kHz, best at 44.1 or 48 kHz")]
    SoundRate(u32),
    #[error("the sound is silent. Check that the app may use the microphone, and that nothing covers it")]
    Silent,
    #[error(
        "{percent:.0}% of the sound is clipped. Lower the recorder's gain, or move the phone further away"
    )]
    Clipped { percent: f64 },
    #[error(
        "the sound drops out for {length_s:.1} s at {at_s:.1} s. Switch off noise suppression, and keep calls and \
         other apps away from the microphone"
    )]
    Dropout { at_s: f64, length_s: f64 },
    #[error("the sample at {at_s:.1} s is not a sound level, so the file is damaged")]
    BadSample { at_s: f64 },

    #[error("this is {0} data, and not a table. Export the sensor's readings as CSV")]
    NotTable(&'static str),
    #[error("no header names the columns of {0}")]
    NoColumns(&'static str),
    #[error("these are the readings of {0}, and not of the magnetometer. Use the export's Magnetometer.csv")]
    WrongSensor(&'static str),
    #[error("no rows have a value in every column that is needed")]
    NoReadings,
    #[error("line {line}: {value:?} is not a number, in the column {column:?}")]
    NotNumber { line: u64, column: String, value: String },
    #[error(
        "line {line} has more cells than the header. With decimal commas, separate the cells by semicolons"
    )]
    ExtraCells { line: u64 },
    #[error("line {line}: time runs backwards. Export one recording, in the order that it was made")]
    Backwards { line: u64 },
    #[error(
        "the readings stop for {length_s:.1} s at {at_s:.1} s. Keep the app in front and the screen on while it \
         records"
    )]
    Gap { at_s: f64, length_s: f64 },
    #[error(
        "the readings come at {0:.1} Hz, and 20 to 2,000 Hz is needed. Set the app to its fastest rate, and check \
         the unit of the time column"
    )]
    FieldRate(f64),
    #[error("the field never changes, so the magnetometer was off or stuck")]
    Frozen,
    #[error(
        "the field is about {0:.3} µT, where the Earth's alone is 25 to 65. Check that these are the magnetometer's \
         readings, and that the header gives their unit"
    )]
    Strength(f32),
    #[error("the orientation at {at_s:.1} s is not a unit quaternion")]
    NotRotation { at_s: f64 },
    #[error(
        "the orientation does not cover the time of the magnetometer's readings. Use files of one recording"
    )]
    OrientationElsewhen,

    #[error("the recording lasts only {0:.1} s")]
    TooShort(f64),
    #[error("the recording is over the limit of {0}")]
    TooLong(&'static str),
    #[error(
        "the magnetometer ran for {field_s:.0} s and the microphone for {sound_s:.0} s. Use files of one recording"
    )]
    Lengths { sound_s: f64, field_s: f64 },
}

impl Fault {
    pub(super) fn in_file(self, path: &Path) -> RecordingError {
        RecordingError { path: path.to_owned(), fault: self }
    }
}

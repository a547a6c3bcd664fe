//! The magnetic field, evenly sampled and turned into the world's frame.

use std::io::{self, BufWriter, Write};
use std::ops::RangeInclusive;
use std::path::Path;

use glam::{Quat, Vec3};

use super::columns::other_sensor;
use super::series::Series;
use super::table::Table;
use super::{Fault, RecordingError};

const RATES_HZ: RangeInclusive<f64> = 19.0..=2000.0;
/// Gravity and turning read below this. Above it, a phone's sensor is saturated.
const STRENGTHS_UT: RangeInclusive<f32> = 12.0..=10_000.0;
/// Sensors of one recording start and stop within this of each other.
const ORIENTATION_SLACK_S: f64 = 2.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub rate_hz: f64,
    /// In µT.
    pub samples: Vec<Vec3>,
    /// Without an orientation, the samples stay in the phone's frame.
    pub is_world_frame: bool,
}

impl Field {
    /// Reads a magnetometer's CSV. Quaternions come from `orientation`, or else from the same file if it has them.
    pub fn open(magnetometer: &Path, orientation: Option<&Path>) -> Result<Self, RecordingError> {
        let readings = read_field(magnetometer).map_err(|fault| fault.in_file(magnetometer))?;
        let source = orientation.unwrap_or(magnetometer);
        let turns =
            read_turns(source, orientation.is_some(), &readings).map_err(|fault| fault.in_file(source))?;

        let rate_hz = readings.mean_rate_hz();
        let sample = |index: usize| {
            let time_s = readings.start_s() + index as f64 / rate_hz;
            let (before, after, share) = readings.around(time_s);
            let in_phone = before.lerp(after, share).truncate();
            turns.as_ref().map_or(in_phone, |turns| {
                let (before, after, share) = turns.around(time_s);
                Quat::from_vec4(before.normalize()).slerp(Quat::from_vec4(after.normalize()), share)
                    * in_phone
            })
        };
        Ok(Self {
            rate_hz,
            samples: (0..readings.values.len()).map(sample).collect(),
            is_world_frame: turns.is_some(),
        })
    }

    pub fn duration_s(&self) -> f64 {
        self.samples.len() as f64 / self.rate_hz
    }
}

fn read_field(path: &Path) -> Result<Series, Fault> {
    let table = Table::open(path)?;
    let columns = table.header.field()?;
    // Sensor Logger gives every sensor the same bare header, so only the file's name tells them apart.
    let is_bare = columns.iter().all(|column| column.name.trim().len() == 1);
    let readings = Series::read(table, columns)?;

    let lengths = readings.values.iter().map(|value| f64::from(value.length()));
    let strength = (lengths.sum::<f64>() / readings.values.len() as f64) as f32;
    if !STRENGTHS_UT.contains(&strength) && strength != 0.0 {
        let named =
            path.file_name().filter(|_| is_bare).and_then(|name| other_sensor(&name.to_string_lossy()));
        return Err(named.map_or(Fault::Strength(strength), Fault::WrongSensor));
    }
    if readings.values.iter().all(|&value| value == readings.values[0]) {
        return Err(Fault::Frozen);
    }
    readings.check_continuous()?;
    if !RATES_HZ.contains(&readings.mean_rate_hz()) {
        return Err(Fault::FieldRate(readings.mean_rate_hz()));
    }
    Ok(readings)
}

fn read_turns(path: &Path, is_own_file: bool, readings: &Series) -> Result<Option<Series>, Fault> {
    let table = Table::open(path)?;
    let Some(columns) = table.header.quaternion(is_own_file) else {
        return if is_own_file {
            Err(Fault::NoColumns("a quaternion's qw, qx, qy and qz"))
        } else {
            Ok(None)
        };
    };
    let turns = Series::read(table, columns)?;
    if let Some(index) = turns.values.iter().position(|turn| (turn.length() - 1.0).abs() > 0.05) {
        return Err(Fault::NotRotation { at_s: turns.times_s[index] - turns.start_s() });
    }
    if (turns.start_s() - readings.start_s()).max(readings.end_s() - turns.end_s()) > ORIENTATION_SLACK_S {
        return Err(Fault::OrientationElsewhen);
    }
    turns.check_continuous()?;
    Ok(Some(turns))
}

/// Writes the field as phyphox exports it.
pub fn write_field(output: impl Write, field: &Field) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    writeln!(
        output,
        r#""Time (s)","Magnetic Field x (µT)","Magnetic Field y (µT)","Magnetic Field z (µT)""#
    )?;
    for (index, Vec3 { x, y, z }) in field.samples.iter().enumerate() {
        writeln!(output, "{:.6},{x},{y},{z}", index as f64 / field.rate_hz)?;
    }
    output.flush()
}

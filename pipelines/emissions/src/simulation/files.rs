//! A simulation as the files that a phone would save.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use glam::Vec3;

use super::{Simulation, field, sound};
use crate::recording::write_wav;

/// The last column stays empty. It keeps figures from these files from being called recorded.
const HEADER: &str =
    "Time (s),Magnetic Field x (uT),Magnetic Field y (uT),Magnetic Field z (uT),qw,qx,qy,qz,Simulated";

pub fn is_simulated(magnetometer: &Path) -> bool {
    let mut head = Vec::new();
    let read = File::open(magnetometer).and_then(|file| file.take(512).read_to_end(&mut head));
    // A spreadsheet may have saved it again, even as UTF-16.
    read.is_ok() && String::from_utf8_lossy(&head).replace('\0', "").to_lowercase().contains("simulated")
}

impl Simulation {
    pub fn write_wav(&self, out: impl Write) -> io::Result<()> {
        write_wav(out, sound::RATE_HZ, self.sound_samples(), self.sound().flatten())
    }

    /// The field in the phone's own frame, and its orientation.
    pub fn write_csv(&self, mut out: impl Write) -> io::Result<()> {
        let orientation = self.room.reported_orientation;
        let [qx, qy, qz, qw] = orientation.to_array();
        writeln!(out, "{HEADER}")?;
        for (sample, &world) in self.field().samples.iter().enumerate() {
            let (time_s, Vec3 { x, y, z }) = (sample as f64 / field::RATE_HZ, orientation.inverse() * world);
            writeln!(out, "{time_s:.2},{x:.2},{y:.2},{z:.2},{qw:.5},{qx:.5},{qy:.5},{qz:.5},")?;
        }
        out.flush()
    }
}

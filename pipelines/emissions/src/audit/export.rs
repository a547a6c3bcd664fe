//! The recovered path as G-code that is harmless to run: it heats nothing, feeds nothing and stays above the bed.

use std::io::{self, Write};

use glam::Vec2;

use super::{Audit, Stride};
use crate::calibration::CalibrationPrint;

const LOWEST_Z_MM: f32 = 10.0;
const LAYER_MM: f32 = 0.2;

/// A layer's path, with its middle at the origin. Errors add up, so no layer's place follows from the last's.
fn centred(strides: &[Stride]) -> Vec<(Vec2, bool)> {
    let first = strides.iter().position(|stride| stride.is_printing).unwrap_or(0);
    let last = strides.iter().rposition(|stride| stride.is_printing).unwrap_or(0);
    let mut path = vec![(Vec2::ZERO, false)];
    for stride in strides[first..=last].iter().filter(|stride| stride.moved != Vec2::ZERO) {
        path.push((path[path.len() - 1].0 + stride.moved, stride.is_printing));
    }
    let [min, max] =
        [Vec2::min, Vec2::max].map(|pick| path.iter().map(|&(point, _)| point).fold(Vec2::ZERO, pick));
    path.into_iter().map(|(point, is_printing)| (point - min.midpoint(max), is_printing)).collect()
}

impl Audit {
    /// Stays where `room`, the printer's calibration print, does. A path that does not fit is scaled down.
    pub fn write_gcode(&self, room: &CalibrationPrint, mut out: impl Write) -> io::Result<()> {
        let layers: Vec<_> =
            self.layers.iter().map(|frames| centred(&self.smoothed[frames.clone()])).collect();
        let reach_mm = layers.iter().flatten().map(|(point, _)| point.length()).fold(0.0, f32::max);
        let scale = (room.radius_mm / reach_mm).min(1.0);
        let layer_mm = LAYER_MM.min((room.height_mm - LOWEST_Z_MM) / layers.len() as f32);
        writeln!(
            out,
            "; A path recovered from the emissions of a {} print, at {:.0}% of its size.\n\
             ; It moves in the air, cold and with no filament. G1 was printing, and G0 was travel.\nG21\nG90\nG28",
            self.source.name(),
            100.0 * scale
        )?;
        for (layer, path) in layers.iter().enumerate() {
            writeln!(out, "G0 Z{:.3} F300\nG0 F1800", LOWEST_Z_MM + layer_mm * layer as f32)?;
            for &(point, is_printing) in path {
                let Vec2 { x, y } = room.centre + scale * point;
                writeln!(out, "G{} X{x:.2} Y{y:.2}", u8::from(is_printing))?;
            }
        }
        out.flush()
    }
}

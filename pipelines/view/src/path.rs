//! A layer's moves as a list of points, and their encoding, which `web/src/viewer/path.ts` reads.

use glam::{IVec3, Vec3, Vec3Swizzles};
use layerguard_gcode::Move;

const STEPS_PER_MM: Vec3 = Vec3::new(100.0, 100.0, 1000.0);
const TRAVEL: u8 = 0;
const RETRACTED_TRAVEL: u8 = 1;
/// Codes from here up are printing moves. They count steps of 3% in filament for each millimetre.
const THINNEST: u8 = 2;
const THINNEST_FLOW: f32 = 0.001;
const CODES_PER_DOUBLING: f32 = 24.0;

/// Where a move ends. A path's first point is only where it starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub at: Vec3,
    pub line: u64,
    code: u8,
}

impl Point {
    pub fn start_of(step: &Move, line: u64) -> Self {
        Self { at: step.from, line, code: TRAVEL }
    }

    pub fn end_of(step: &Move, line: u64) -> Self {
        let code = match (step.is_printing(), step.retracted) {
            (true, _) => THINNEST
                .saturating_add(((step.flow() / THINNEST_FLOW).log2() * CODES_PER_DOUBLING).round() as u8),
            (false, true) => RETRACTED_TRAVEL,
            (false, false) => TRAVEL,
        };
        Self { at: step.to, line, code }
    }

    pub fn is_printed(&self) -> bool {
        self.code >= THINNEST
    }

    /// Seen from above, to the nearest point of the stretch from `from` to `to`.
    pub fn distance_mm(&self, from: &Self, to: &Self) -> f32 {
        let (along, offset) = ((to.at - from.at).xy(), (self.at - from.at).xy());
        let share = offset.dot(along) / along.length_squared().max(f32::MIN_POSITIVE);
        offset.distance(along * share.clamp(0.0, 1.0))
    }
}

/// Appends the count, then X, Y, Z, line and code, each as a column of differences: that packs best.
pub(crate) fn encode(path: &[Point], out: &mut Vec<u8>) {
    let steps: Vec<IVec3> = path.iter().map(|point| (point.at * STEPS_PER_MM).round().as_ivec3()).collect();
    write_column([path.len() as i64], out);
    for axis in 0..3 {
        write_column(steps.iter().map(|step| step[axis].into()), out);
    }
    write_column(path.iter().map(|point| point.line as i64), out);
    write_column(path.iter().map(|point| point.code.into()), out);
}

/// Each difference is a zigzag LEB128 number.
fn write_column(values: impl IntoIterator<Item = i64>, out: &mut Vec<u8>) {
    let mut previous = 0;
    for value in values {
        let difference = value - std::mem::replace(&mut previous, value);
        let mut rest = ((difference << 1) ^ (difference >> 63)) as u64;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }
}

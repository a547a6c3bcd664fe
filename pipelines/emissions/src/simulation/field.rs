//! The magnetometer's view: dipoles that ride on the head and the bed.
//!
//! Their movement is the only sign of direction that the simulator gives. The field of a motor's coils also turns
//! one way or the other, but its fifty poles cancel within centimetres, so it is left out.

use glam::{Vec2, Vec3};

use super::{Bench, Chance, Frame, Room};
use crate::recording::Field;

pub const RATE_HZ: f64 = 100.0;
const EARTH_UT: Vec3 = Vec3::new(0.0, 19.0, -48.0);
const RESOLUTION_UT: f32 = 0.15;
/// The phone lies on the table, this far below the nozzle.
const BELOW_NOZZLE_MM: f32 = 60.0;
const HEAD_ABOVE_NOZZLE_MM: f32 = 30.0;
/// Nearer than this, a part is no longer a point.
const NEAREST_MM: f32 = 60.0;
const HEATER_SWITCHES_HZ: f32 = 0.2;

/// In µT, at `offset_mm` from a `moment` in A·m².
fn dipole(moment: Vec3, offset_mm: Vec3) -> Vec3 {
    let (outward, metres) = (offset_mm.normalize_or_zero(), offset_mm.length().max(NEAREST_MM) / 1e3);
    0.1 * (3.0 * moment.dot(outward) * outward - moment) / metres.powi(3)
}

/// `position` gives the nozzle's place on the part at a time on the sound's clock.
pub fn record(
    &Bench { ref printer, centre, distance_mm }: &Bench,
    room: &Room,
    duration_s: f64,
    position: impl Fn(f64) -> Vec3,
    mut chance: Chance,
) -> Field {
    let level_mm = (distance_mm.powi(2) - BELOW_NOZZLE_MM.powi(2)).max(0.0).sqrt();
    let phone = (Vec2::from_angle(printer.bearing) * level_mm).extend(-BELOW_NOZZLE_MM) + room.misplaced_mm;
    let (mut wander, mut is_heating) = (Vec3::ZERO, false);
    let sample = |sample: usize| {
        let at = position(room.field_start_s + sample as f64 / RATE_HZ * (1.0 + room.clock_drift));
        let Vec3 { x, y, z } = at - centre.extend(0.0);
        let (head, bed) = match printer.frame {
            Frame::Gantry | Frame::CoreXy => (Vec3::new(x, y, 0.0), Vec3::new(0.0, 0.0, -z)),
            Frame::BedSlinger => (Vec3::new(x, 0.0, z), Vec3::new(0.0, -y, 0.0)),
        };
        wander += chance.normal_vector() * room.wander_ut / (RATE_HZ as f32).sqrt();
        is_heating ^= chance.between(0.0..RATE_HZ as f32) < HEATER_SWITCHES_HZ;
        let on_bed = printer.bed_moment + if is_heating { printer.heater_moment } else { Vec3::ZERO };
        let world = EARTH_UT
            + wander
            + dipole(printer.head_moment, phone - head - Vec3::Z * HEAD_ABOVE_NOZZLE_MM)
            + dipole(on_bed, phone - bed);
        let sensed = room.orientation.inverse() * world
            + room.sensor_bias_ut
            + chance.normal_vector() * room.sensor_noise_ut;
        room.reported_orientation * ((sensed / RESOLUTION_UT).round() * RESOLUTION_UT)
    };
    let samples = (0..(duration_s * RATE_HZ) as usize).map(sample).collect();
    Field { rate_hz: RATE_HZ, samples, is_world_frame: true }
}

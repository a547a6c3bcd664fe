//! The surroundings of one recording, and the phone that makes it.

use std::f32::consts::PI;

use glam::{Quat, Vec3};

use super::Chance;

#[derive(Clone, Debug)]
pub struct Room {
    /// Decibels of sound pressure at the phone.
    pub(super) rumble_db: f32,
    pub(super) hum_db: f32,
    pub(super) voices_db: f32,
    /// The delay and strength of echoes from the table and a wall.
    pub(super) echoes: [(f32, f32); 2],
    pub(super) microphone_gain_db: f32,
    /// How far the phone lies from its mark.
    pub(super) misplaced_mm: Vec3,
    pub(super) orientation: Quat,
    pub(super) reported_orientation: Quat,
    pub(super) sensor_bias_ut: Vec3,
    pub(super) sensor_noise_ut: f32,
    /// How far the room's own field wanders in a second.
    pub(super) wander_ut: f32,
    /// How long the sound runs before the print starts.
    pub(super) lead_in_s: f64,
    /// The sound's time at the magnetometer's first sample, and how much faster the sound's clock runs.
    pub(super) field_start_s: f64,
    pub(super) clock_drift: f64,
}

impl Room {
    pub(super) fn draw(chance: &mut Chance) -> Self {
        let orientation = Quat::from_rotation_z(chance.within(PI));
        let error = Quat::from_axis_angle(chance.direction(), chance.within(3_f32.to_radians()));
        Self {
            rumble_db: chance.between(38.0..54.0),
            hum_db: chance.between(25.0..40.0),
            voices_db: chance.between(40.0..56.0),
            echoes: [(0.4e-3..0.5e-3, 0.3..0.4), (4e-3..20e-3, 0.05..0.2)]
                .map(|(delay_s, strength)| (chance.between(delay_s), chance.between(strength))),
            microphone_gain_db: chance.within(1.5),
            misplaced_mm: Vec3::new(chance.within(5.0), chance.within(5.0), 0.0),
            orientation,
            reported_orientation: error * orientation,
            sensor_bias_ut: chance.normal_vector(),
            sensor_noise_ut: chance.between(0.25..0.5),
            wander_ut: chance.between(0.005..0.02),
            lead_in_s: chance.between(4.0..10.0).into(),
            field_start_s: chance.within(3.0).into(),
            clock_drift: chance.within(80e-6).into(),
        }
    }
}

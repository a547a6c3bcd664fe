//! A simulated printer's parameters. Levels are decibels of sound pressure at 20 cm.

use std::f32::consts::TAU;

use glam::Vec3;

use super::Chance;
use crate::motion::{Dynamics, Kinematics};

/// Each tone's frequency in full steps, and its usual level. The first eight come from the rotor's teeth, and the
/// rest from the staircase of 16 microsteps.
const HARMONICS: [(f32, f32); TONES] = [
    (0.5, -12.0),
    (1.0, 0.0),
    (2.0, -3.0),
    (3.0, -8.0),
    (4.0, -8.0),
    (5.0, -14.0),
    (6.0, -14.0),
    (8.0, -15.0),
    (16.0, -4.0),
    (32.0, -10.0),
    (48.0, -14.0),
    (64.0, -16.0),
];
pub(super) const TONES: usize = 12;
const FIRST_MICROSTEP_TONE: f32 = 16.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frame {
    /// The head moves in X and Y, and the bed sinks, as in the paper's printer.
    Gantry,
    /// The head moves in X and Z, and the bed in Y.
    BedSlinger,
    CoreXy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drivers {
    /// Plain 16-fold microstepping, as in the paper's printer.
    Stepping,
    /// They interpolate, so the microstep tones vanish and the others are 10 dB quieter.
    Silent,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Resonance {
    pub hz: f32,
    pub quality: f32,
    pub gain: f32,
}

/// A motor, with the parts that it shakes.
#[derive(Clone, Debug)]
pub(super) struct Motor {
    /// Each tone's cycles for a millimetre, and its level.
    pub tones: [(f32, f32); TONES],
    pub resonances: [Resonance; 3],
    /// The hiss of belts and bearings at 100 mm/s.
    pub rolling_db: f32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Fan {
    pub blade_hz: f32,
    pub tone_db: f32,
    pub hiss_db: f32,
}

#[derive(Clone, Debug)]
pub struct Printer {
    pub frame: Frame,
    pub(super) seed: u64,
    /// The two belts, Z and the extruder.
    pub(super) motors: [Motor; 4],
    /// The hot end's, which always runs, and the part's.
    pub(super) fans: [Fan; 2],
    pub(super) mains_hz: f32,
    /// Magnetic moments in A·m².
    pub(super) head_moment: Vec3,
    pub(super) bed_moment: Vec3,
    pub(super) heater_moment: Vec3,
    /// The side on which the phone is put, in radians.
    pub(super) bearing: f32,
    pub(super) dynamics: Dynamics,
}

impl Motor {
    fn draw(chance: &mut Chance, steps_per_mm: f32, level_db: f32, drivers: Drivers) -> Self {
        let level_db = level_db + chance.within(3.0);
        let tones = HARMONICS.map(|(order, usual_db)| {
            let quieter_db = match drivers {
                Drivers::Stepping => 0.0,
                Drivers::Silent if order < FIRST_MICROSTEP_TONE => 10.0,
                Drivers::Silent => 100.0,
            };
            (order * steps_per_mm, level_db + usual_db + chance.within(4.0) - quieter_db)
        });
        let resonances = [120.0..350.0, 350.0..1000.0, 1000.0..3000.0].map(|band| Resonance {
            hz: chance.between(band),
            quality: chance.between(3.0..10.0),
            gain: chance.between(1.0..3.0),
        });
        Self { tones, resonances, rolling_db: chance.between(44.0..52.0) }
    }
}

impl Printer {
    pub fn draw(seed: u64, frame: Frame, drivers: Drivers) -> Self {
        let chance = &mut Chance::new(seed, u64::MAX);
        // Pulleys of 20 or 16 teeth with 1.8° motors, or of 20 teeth with 0.9° motors.
        let belt = chance.pick(&[5.0, 5.0, 6.25, 10.0]);
        let (screw, extruder) = (chance.pick(&[12.5, 25.0, 50.0]), chance.pick(&[5.8, 17.5, 26.0]));
        let motors = [(belt, 50.0), (belt, 50.0), (screw, 50.0), (extruder, 42.0)]
            .map(|(steps_per_mm, level_db)| Motor::draw(chance, steps_per_mm, level_db, drivers));
        let fans = [500.0..900.0, 400.0..1500.0].map(|blade_hz| Fan {
            blade_hz: chance.between(blade_hz),
            tone_db: chance.between(34.0..44.0),
            hiss_db: chance.between(44.0..51.0),
        });
        let [head_moment, bed_moment, heater_moment] =
            [0.15..0.4, 0.15..0.4, 0.003..0.015].map(|moment| chance.direction() * chance.between(moment));
        let dynamics = Dynamics {
            acceleration_mm_s2: chance.between(700.0..3000.0),
            acceleration_share: 1.0,
            jerk_mm_s: chance.between(5.0..20.0),
            shortest_move_s: chance.pick(&[0.0, 0.005, 0.02]),
            top_z_speed_mm_s: chance.between(8.0..15.0),
            wait_s: 0.0,
        };
        let bearing = chance.between(0.0..TAU);
        let mains_hz = chance.pick(&[50.0, 60.0]);
        Self {
            frame,
            seed,
            motors,
            fans,
            mains_hz,
            head_moment,
            bed_moment,
            heater_moment,
            bearing,
            dynamics,
        }
    }

    pub(super) fn kinematics(&self) -> Kinematics {
        if self.frame == Frame::CoreXy { Kinematics::CoreXy } else { Kinematics::Cartesian }
    }

    /// The same machine on another day.
    pub(super) fn aged(&self, chance: &mut Chance) -> Self {
        let mut aged = self.clone();
        for motor in &mut aged.motors {
            let louder_db = chance.within(1.0);
            motor.tones.iter_mut().for_each(|(_, level_db)| *level_db += louder_db + chance.within(1.0));
            motor.resonances.iter_mut().for_each(|resonance| resonance.hz *= 1.0 + chance.within(0.03));
        }
        for fan in &mut aged.fans {
            fan.blade_hz *= 1.0 + chance.within(0.04);
            fan.hiss_db += chance.within(1.5);
        }
        aged.head_moment *= 1.0 + chance.within(0.05);
        aged.bed_moment *= 1.0 + chance.within(0.05);
        aged.dynamics.acceleration_share = chance.between(0.7..1.1);
        aged.dynamics.wait_s = chance.between(2.0..12.0);
        aged
    }
}

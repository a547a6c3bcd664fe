//! The microphone's view. A motor sounds the same in both directions.

use std::array;
use std::f32::consts::{SQRT_2, TAU};

use glam::{Vec2, Vec3Swizzles, Vec4};

use super::printer::{Motor, TONES};
use super::{Bench, Chance, Printer, Room};
use crate::motion::Pose;

pub const RATE_HZ: u32 = 16_000;
/// Speeds are held for this many samples.
pub const BLOCK: usize = 64;
const RATE: f32 = RATE_HZ as f32;
/// The phone's filter removes anything higher.
const TOP_HZ: usize = 7600;
/// The sound pressure of a sine at full scale.
const FULL_SCALE_DB: f32 = 105.0;
const REFERENCE_MM: f32 = 200.0;

fn amplitude(level_db: f32) -> f32 {
    10_f32.powf((level_db - FULL_SCALE_DB) / 20.0)
}

/// Four sines, whose phases carry on through changes of pitch.
#[derive(Clone, Copy)]
struct Chord {
    cos: Vec4,
    sin: Vec4,
}

impl Chord {
    const SILENT: Self = Self { cos: Vec4::ONE, sin: Vec4::ZERO };

    fn play(&mut self, hz: Vec4, amplitudes: Vec4, out: &mut [Vec4; BLOCK]) {
        if amplitudes == Vec4::ZERO {
            return;
        }
        let turns = (hz * TAU / RATE).to_array().map(f32::sin_cos);
        let (step_sin, step_cos) =
            (Vec4::from(turns.map(|turn| turn.0)), Vec4::from(turns.map(|turn| turn.1)));
        let Self { mut cos, mut sin } = *self;
        for sample in out {
            (cos, sin) = (cos * step_cos - sin * step_sin, sin * step_cos + cos * step_sin);
            *sample += sin * amplitudes;
        }
        // Rounding would otherwise change the amplitude over hours.
        let correction = 1.5 - 0.5 * (cos * cos + sin * sin);
        *self = Self { cos: cos * correction, sin: sin * correction };
    }
}

/// How strongly each frequency, in hertz, gets from a motor to the phone.
fn response(motor: &Motor, room: &Room) -> Vec<f32> {
    let at = |hz: f32| {
        // A small frame radiates low notes badly, and the rotor's inertia smooths high ones away.
        let band = hz.powi(2) / (hz.powi(2) + 200_f32.powi(2)) / (1.0 + (hz / 2500.0).powi(2));
        let ringing = motor.resonances.iter().map(|resonance| {
            let detuning = resonance.quality * (hz / resonance.hz - resonance.hz / hz);
            resonance.gain / detuning.hypot(1.0)
        });
        let echoes =
            room.echoes.iter().map(|&(delay_s, strength)| strength * Vec2::from_angle(TAU * hz * delay_s));
        band * (0.5 + 0.5 * ringing.sum::<f32>()) * (Vec2::X + echoes.sum::<Vec2>()).length()
    };
    (0..TOP_HZ).map(|hz| at(hz as f32 + 0.5)).collect()
}

/// Someone who talks now and then.
#[derive(Default)]
struct Voice {
    pitch_hz: f32,
    amplitude: f32,
    left_s: f32,
}

pub struct Synthesiser<'a> {
    printer: &'a Printer,
    room: &'a Room,
    chance: Chance,
    /// Sound pressure falls with distance.
    spreading: f32,
    responses: [Vec<f32>; 4],
    strengths: [[f32; TONES]; 4],
    motors: [[Chord; TONES / 4]; 4],
    /// Two fans, the mains and the voice.
    others: [Chord; 4],
    fan_wobble: f32,
    part_fan: f32,
    voice: Voice,
    /// The memories of the low-pass filters that colour the hiss and the rumble.
    filters: [f32; 2],
}

impl<'a> Synthesiser<'a> {
    pub fn new(Bench { printer, distance_mm, .. }: &'a Bench, room: &'a Room, chance: Chance) -> Self {
        Self {
            printer,
            room,
            chance,
            spreading: REFERENCE_MM / distance_mm,
            responses: printer.motors.each_ref().map(|motor| response(motor, room)),
            strengths: printer.motors.each_ref().map(|motor| motor.tones.map(|(_, db)| amplitude(db))),
            motors: [[Chord::SILENT; _]; _],
            others: [Chord::SILENT; _],
            fan_wobble: 0.0,
            part_fan: 0.0,
            voice: Voice::default(),
            filters: [0.0; 2],
        }
    }

    pub fn block(&mut self, pose: &Pose) -> [f32; BLOCK] {
        let belts = self.printer.kinematics().belts(pose.velocity.xy());
        let speeds = [belts.x, belts.y, pose.velocity.z, pose.filament_mm_s].map(f32::abs);
        let mut tones = [Vec4::ZERO; BLOCK];
        let hiss_power = self.play_motors(speeds, &mut tones) + self.play_fans(pose, &mut tones);
        self.play_room(&mut tones);

        // Each filter lets through a share `pull / (2 - pull)` of white noise's power.
        const PULLS: [f32; 2] = [0.5, 0.08];
        let levels = [hiss_power.sqrt() * self.spreading, amplitude(self.room.rumble_db)];
        let drives: [f32; 2] =
            array::from_fn(|kind| levels[kind] / SQRT_2 * ((2.0 - PULLS[kind]) / PULLS[kind]).sqrt());
        let gain = amplitude(FULL_SCALE_DB + self.room.microphone_gain_db);
        tones.map(|tones| {
            for (kind, filter) in self.filters.iter_mut().enumerate() {
                *filter += PULLS[kind] * (drives[kind] * self.chance.normal() - *filter);
            }
            gain * (tones.element_sum() + self.filters[0] + self.filters[1])
        })
    }

    /// Returns the power of their hiss.
    fn play_motors(&mut self, speeds: [f32; 4], out: &mut [Vec4; BLOCK]) -> f32 {
        let mut hiss_power = 0.0;
        for (place, motor) in self.printer.motors.iter().enumerate().filter(|&(place, _)| speeds[place] > 0.0)
        {
            let hz = motor.tones.map(|(cycles_per_mm, _)| cycles_per_mm * speeds[place]);
            let amplitudes: [f32; TONES] = array::from_fn(|tone| {
                let response = self.responses[place].get(hz[tone] as usize).unwrap_or(&0.0);
                self.strengths[place][tone] * response * self.spreading
            });
            for (place, chord) in self.motors[place].iter_mut().enumerate() {
                chord.play(
                    Vec4::from_slice(&hz[4 * place..]),
                    Vec4::from_slice(&amplitudes[4 * place..]),
                    out,
                );
            }
            hiss_power += (amplitude(motor.rolling_db) * speeds[place] / 100.0).powi(2);
        }
        hiss_power
    }

    /// Returns the power of their hiss.
    fn play_fans(&mut self, pose: &Pose, out: &mut [Vec4; BLOCK]) -> f32 {
        const SPIN_UP: f32 = BLOCK as f32 / RATE;
        self.part_fan += SPIN_UP * (f32::from(pose.step.fan_percent) / 100.0 - self.part_fan);
        self.part_fan = self.part_fan.max(1e-3);
        self.fan_wobble += 1e-3 * (0.2 * self.chance.normal() - self.fan_wobble);
        let mut hiss_power = 0.0;
        for ((fan, speed), chord) in self.printer.fans.iter().zip([1.0, self.part_fan]).zip(&mut self.others)
        {
            let hz = HARMONIC_SERIES * fan.blade_hz * speed * (1.0 + self.fan_wobble);
            let loudness = speed.powf(2.5);
            chord.play(hz, amplitude(fan.tone_db) * loudness * self.spreading / HARMONIC_SERIES, out);
            hiss_power += (amplitude(fan.hiss_db) * loudness).powi(2);
        }
        hiss_power
    }

    fn play_room(&mut self, out: &mut [Vec4; BLOCK]) {
        let [.., hum, voice] = &mut self.others;
        hum.play(
            HARMONIC_SERIES * 2.0 * self.printer.mains_hz,
            amplitude(self.room.hum_db) / HARMONIC_SERIES,
            out,
        );
        self.voice.left_s -= BLOCK as f32 / RATE;
        if self.voice.left_s <= 0.0 {
            self.voice = if self.voice.amplitude > 0.0 {
                Voice { left_s: self.chance.between(0.1..25.0), ..Voice::default() }
            } else {
                Voice {
                    pitch_hz: self.chance.between(100.0..250.0),
                    amplitude: amplitude(self.room.voices_db),
                    left_s: self.chance.between(0.2..2.0),
                }
            };
        }
        self.voice.pitch_hz *= 1.0 + 0.01 * self.chance.normal();
        voice.play(HARMONIC_SERIES * self.voice.pitch_hz, Vec4::splat(self.voice.amplitude / 2.0), out);
    }
}

const HARMONIC_SERIES: Vec4 = Vec4::new(1.0, 2.0, 3.0, 4.0);

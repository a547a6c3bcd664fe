//! A phone beside a printer, from the physics of stepper motors. Nothing here was fitted to a real recording.

mod chance;
mod field;
mod files;
mod printer;
mod room;
mod sound;

pub use printer::{Drivers, Frame, Printer};
pub use room::Room;

use self::chance::Chance;
pub(crate) use self::files::is_simulated;
pub use self::sound::RATE_HZ as SOUND_RATE_HZ;
use crate::features::{Framing, SoundAnalyser};
use crate::motion::{Timeline, Toolpath};
use crate::recording::Field;
use crate::{Error, Observation, Source};

/// The phone records for this long after the last move.
const LEAD_OUT_S: f64 = 5.0;

/// A printer, and where the phone is put beside it.
#[derive(Clone, Debug)]
pub struct Bench {
    pub printer: Printer,
    /// The middle of the print, which the distance is measured from.
    pub centre: glam::Vec2,
    pub distance_mm: f32,
}

/// One print, as a phone records it.
pub struct Simulation {
    bench: Bench,
    room: Room,
    timeline: Timeline,
    seed: u64,
}

impl Bench {
    /// Runs `toolpath` on another `day`: in another room's noise, with the phone put down afresh, and with the
    /// printer's belts, fans and timing no longer quite what they were.
    pub fn run(&self, toolpath: Toolpath, day: u64) -> Result<Simulation, Error> {
        let mut chance = Chance::new(day, self.printer.seed);
        let bench = Self { printer: self.printer.aged(&mut chance), ..*self };
        let timeline = Timeline::plan(toolpath, &bench.printer.dynamics)?;
        Ok(Simulation { bench, room: Room::draw(&mut chance), timeline, seed: chance.seed() })
    }
}

impl Simulation {
    pub fn duration_s(&self) -> f64 {
        self.room.lead_in_s + self.timeline.duration_s() + LEAD_OUT_S
    }

    pub fn sound_samples(&self) -> usize {
        (self.duration_s() * f64::from(SOUND_RATE_HZ)) as usize / sound::BLOCK * sound::BLOCK
    }

    /// Mono, at [`SOUND_RATE_HZ`], a few milliseconds at a time.
    pub fn sound(&self) -> impl Iterator<Item = [f32; sound::BLOCK]> {
        let mut synthesiser = sound::Synthesiser::new(&self.bench, &self.room, Chance::new(self.seed, 0));
        (0..self.sound_samples()).step_by(sound::BLOCK).map(move |sample| {
            synthesiser.block(&self.timeline.at(self.print_time_s(sample as f64 / f64::from(SOUND_RATE_HZ))))
        })
    }

    /// Turned into the world's frame by the phone's own, slightly wrong, idea of its orientation.
    fn field(&self) -> Field {
        let position = |at_s| self.timeline.at(self.print_time_s(at_s)).position;
        field::record(&self.bench, &self.room, self.duration_s(), position, Chance::new(self.seed, 1))
    }

    pub fn observe(&self, framing: Framing) -> Observation {
        let mut analyser = SoundAnalyser::new(SOUND_RATE_HZ, framing);
        self.sound().for_each(|block| analyser.push(&block));
        Observation::new(analyser.finish(), &self.field(), Source::Simulated)
    }

    /// What the printer really did.
    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    /// The time in [`Self::timeline`] at a time in the sound.
    pub fn print_time_s(&self, sound_s: f64) -> f64 {
        sound_s - self.room.lead_in_s
    }
}

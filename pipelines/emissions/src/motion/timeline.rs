//! Plans a toolpath as a firmware would: trapezoids of speed, with lookahead through corners.

use std::ops::Range;

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::{Rest, Step, Toolpath};
use crate::Error;

pub const MAX_HOURS: u32 = 48;

/// What a file leaves to the printer.
#[derive(Clone, Copy, Debug)]
pub struct Dynamics {
    /// For a file that sets none.
    pub acceleration_mm_s2: f32,
    /// How much of the acceleration that is asked for the printer delivers.
    pub acceleration_share: f32,
    /// The largest instant change of velocity.
    pub jerk_mm_s: f32,
    /// Slow controllers cannot plan moves any faster.
    pub shortest_move_s: f32,
    pub top_z_speed_mm_s: f32,
    /// How long a [`Rest::Wait`] takes.
    pub wait_s: f32,
}

impl Default for Dynamics {
    fn default() -> Self {
        Self {
            acceleration_mm_s2: 1500.0,
            acceleration_share: 1.0,
            jerk_mm_s: 10.0,
            shortest_move_s: 0.0,
            top_z_speed_mm_s: 10.0,
            wait_s: 0.35,
        }
    }
}

/// One step's speed over time.
#[derive(Clone, Copy, Debug, Default)]
struct Profile {
    start_s: f64,
    length_mm: f32,
    acceleration: f32,
    entry: f32,
    peak: f32,
    exit: f32,
}

#[derive(Clone, Debug)]
pub struct Timeline {
    steps: Vec<Step>,
    profiles: Vec<Profile>,
    duration_s: f64,
}

/// The machine at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Pose<'a> {
    pub position: Vec3,
    pub velocity: Vec3,
    pub filament_mm_s: f32,
    pub step: &'a Step,
}

/// What the machine does during one frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    /// Half way through.
    pub position: Vec3,
    /// The net displacement, and the part of it that lays filament.
    pub moved: Vec3,
    pub printed: Vec2,
    /// Lengths of path in X and Y.
    pub printed_mm: f32,
    pub travel_mm: f32,
    /// The velocity, if it holds throughout.
    pub steady: Option<Vec3>,
    pub layer: Option<u32>,
}

impl Profile {
    fn ramps_s(&self) -> [f32; 2] {
        [self.entry, self.exit].map(|speed| (self.peak - speed) / self.acceleration)
    }

    fn cruise_s(&self) -> f32 {
        let [up_s, down_s] = self.ramps_s();
        let ramps_mm = ((self.entry + self.peak) * up_s + (self.exit + self.peak) * down_s) / 2.0;
        (self.length_mm - ramps_mm).max(0.0) / self.peak
    }

    /// The share of the length that is done after `elapsed_s`, and the shares done in a second.
    fn progress(&self, elapsed_s: f32) -> (f32, f32) {
        if self.length_mm == 0.0 || elapsed_s < 0.0 {
            return (0.0, 0.0);
        }
        let ([up_s, down_s], cruise_s) = (self.ramps_s(), self.cruise_s());
        if elapsed_s > up_s + cruise_s + down_s {
            return (1.0, 0.0);
        }
        let (rising_s, falling_s) = (elapsed_s.min(up_s), (elapsed_s - up_s - cruise_s).max(0.0));
        let mm = self.entry * rising_s
            + self.peak * (elapsed_s - rising_s)
            + self.acceleration * (rising_s * rising_s - falling_s * falling_s) / 2.0;
        let speed = self.entry + self.acceleration * (rising_s - falling_s);
        ((mm / self.length_mm).min(1.0), speed / self.length_mm)
    }

    /// With the speeds that the step allows on its own.
    fn of(step: &Step, dynamics: &Dynamics) -> Self {
        const Z_ACCELERATION_MM_S2: f32 = 200.0;
        let path = step.to - step.from;
        let length_mm = if path.length() > 0.0 { path.length() } else { step.filament_mm.abs() };
        let asked = Some(step.acceleration_mm_s2).filter(|&asked| asked > 0.0);
        let acceleration = asked.unwrap_or(dynamics.acceleration_mm_s2) * dynamics.acceleration_share;
        let steepness = path.normalize_or_zero().z.abs();
        let limit = (dynamics.top_z_speed_mm_s / steepness).min(length_mm / dynamics.shortest_move_s);
        let peak = if length_mm > 0.0 { step.speed_mm_s.min(limit).max(1e-3) } else { 0.0 };
        let acceleration = acceleration.min(Z_ACCELERATION_MM_S2 / steepness);
        Self { length_mm, acceleration, peak, ..Self::default() }
    }

    /// The fastest that one end can be passed, given the speed at the other.
    fn reach(&self, speed: f32) -> f32 {
        (speed * speed + 2.0 * self.acceleration * self.length_mm).sqrt()
    }
}

impl Timeline {
    pub fn plan(Toolpath { steps }: Toolpath, dynamics: &Dynamics) -> Result<Self, Error> {
        let mut profiles: Vec<Profile> = steps.iter().map(|step| Profile::of(step, dynamics)).collect();
        let heading = |place: usize| (steps[place].to - steps[place].from).try_normalize();
        for place in (1..steps.len()).rev() {
            let corner = heading(place - 1).zip(heading(place));
            let corner = corner.map_or(0.0, |(before, after)| dynamics.jerk_mm_s / before.distance(after));
            let next = profiles[place];
            profiles[place - 1].exit =
                corner.min(profiles[place - 1].peak).min(next.peak).min(next.reach(next.exit));
        }
        let (mut duration_s, mut speed) = (0.0, 0.0);
        for (profile, step) in profiles.iter_mut().zip(&steps) {
            (profile.start_s, profile.entry) = (duration_s, speed);
            speed = profile.exit.min(profile.reach(speed));
            let summit = ((profile.reach(profile.entry).powi(2) + speed * speed) / 2.0).sqrt();
            (profile.exit, profile.peak) = (speed, profile.peak.min(summit));
            duration_s += f64::from(match step.rest {
                Some(Rest::Dwell(seconds)) => seconds,
                Some(Rest::Wait) => dynamics.wait_s,
                None if profile.length_mm == 0.0 => 0.0,
                None => profile.ramps_s().iter().sum::<f32>() + profile.cruise_s(),
            });
        }
        match duration_s <= f64::from(MAX_HOURS) * 3600.0 {
            true if steps.iter().any(|step| step.is_printing) => Ok(Self { steps, profiles, duration_s }),
            true => Err(layerguard_gcode::Error::NoPrinting.into()),
            false => Err(Error::TooLong),
        }
    }

    pub fn duration_s(&self) -> f64 {
        self.duration_s
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// From the start of the first printing move to the end of the last.
    pub fn printing_s(&self) -> Range<f64> {
        let start_s =
            |place: usize| self.profiles.get(place).map_or(self.duration_s, |profile| profile.start_s);
        let first = self.steps.iter().position(|step| step.is_printing).unwrap_or(0);
        start_s(first)..start_s(self.steps.iter().rposition(|step| step.is_printing).unwrap_or(0) + 1)
    }

    fn place_at(&self, at_s: f64) -> usize {
        self.profiles.partition_point(|profile| profile.start_s <= at_s).saturating_sub(1)
    }

    fn progress(&self, place: usize, at_s: f64) -> (f32, f32) {
        self.profiles[place].progress((at_s - self.profiles[place].start_s) as f32)
    }

    /// Before the start and after the end, the machine stands still.
    pub fn at(&self, at_s: f64) -> Pose<'_> {
        let place = self.place_at(at_s);
        let (step, (done, rate)) = (&self.steps[place], self.progress(place, at_s));
        let (position, velocity) = (step.from.lerp(step.to, done), (step.to - step.from) * rate);
        Pose { position, velocity, filament_mm_s: step.filament_mm * rate, step }
    }

    pub fn span(&self, start_s: f64, end_s: f64) -> Span {
        let middle = self.at((start_s + end_s) / 2.0);
        let mut span = Span { position: middle.position, layer: middle.step.layer, ..Span::default() };
        for place in self.place_at(start_s)..=self.place_at(end_s) {
            let step = &self.steps[place];
            let share = self.progress(place, end_s).0 - self.progress(place, start_s).0;
            let moved = (step.to - step.from) * share;
            span.moved += moved;
            if step.is_printing {
                span.printed += moved.xy();
                span.printed_mm += moved.xy().length();
            } else {
                span.travel_mm += moved.xy().length();
            }
        }
        let at_that_pace = middle.velocity * (end_s - start_s) as f32;
        let is_steady = span.moved.distance(at_that_pace) <= 0.04 * at_that_pace.length();
        Span { steady: is_steady.then_some(middle.velocity), ..span }
    }
}

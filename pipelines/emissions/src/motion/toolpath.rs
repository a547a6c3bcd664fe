//! A file's moves and pauses, in order.

use std::ops::RangeInclusive;

use glam::{Vec3, Vec3Swizzles};
use layerguard_gcode::{Bounds, Code, Command, Event, Index, Move, Snapshot, unpack_one};

use crate::Error;

pub const MAX_STEPS: usize = 8_000_000;
/// For the way back from a place that the file does not state, as after homing.
const CONNECTING_MM_S: f32 = 100.0;
const WAITING_MACROS: [&str; 4] = ["PAUSE", "TEMPERATURE_WAIT", "TIMELAPSE_TAKE_FRAME", "BED_MESH_CALIBRATE"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rest {
    Dwell(f32),
    /// Heating, homing, a pause or a tool change: the file does not say for how long.
    Wait,
}

/// A straight move, or a rest.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub from: Vec3,
    pub to: Vec3,
    pub filament_mm: f32,
    pub speed_mm_s: f32,
    /// What the file last set, or 0 to leave it to the printer.
    pub acceleration_mm_s2: f32,
    pub rest: Option<Rest>,
    pub is_printing: bool,
    pub fan_percent: u8,
    pub line: u64,
    pub layer: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Toolpath {
    pub steps: Vec<Step>,
}

impl Toolpath {
    pub fn read(snapshot: &Snapshot, index: &Index) -> Result<Self, Error> {
        let mut toolpath = Self::default();
        toolpath.append(snapshot, index, 1..=index.lines, f32::INFINITY)?;
        Ok(toolpath)
    }

    pub fn parse(gcode: &str) -> Result<Self, Error> {
        let snapshot = unpack_one(gcode.as_bytes(), None)?;
        Self::read(&snapshot, &Index::build(&snapshot)?)
    }

    /// Adds the steps of `lines`, until they would take `budget_s`.
    pub(super) fn append(
        &mut self,
        snapshot: &Snapshot,
        index: &Index,
        lines: RangeInclusive<u64>,
        mut budget_s: f32,
    ) -> Result<(), Error> {
        let (mut acceleration_mm_s2, mut moves) = (0.0, Vec::<Move>::new());
        index.replay(snapshot, lines, |machine, line| {
            let command = machine.run_line(line.text, &mut |event| {
                if let Event::Move(step) = event {
                    moves.push(step);
                }
            });
            acceleration_mm_s2 = acceleration(&command).unwrap_or(acceleration_mm_s2);
            let here = self.steps.last().map_or(Vec3::ZERO, |step| step.to);
            let still = Step {
                from: here,
                to: here,
                filament_mm: 0.0,
                speed_mm_s: CONNECTING_MM_S,
                acceleration_mm_s2,
                rest: rest(&command),
                is_printing: false,
                fan_percent: machine.settings().fan_percent.value as u8,
                line: line.number,
                layer: index.layer_at(line.number).map(|layer| layer as u32),
            };
            if still.rest.is_some() && budget_s > 0.0 {
                self.push(still);
            }
            for step in moves.drain(..).filter(|step| step.from != step.to || step.filament_mm != 0.0) {
                if budget_s > 0.0 {
                    budget_s -= step.duration_s();
                    let Move { from, to, filament_mm, speed_mm_s, .. } = step;
                    let is_printing = step.is_printing();
                    self.push(Step { from, to, filament_mm, speed_mm_s, is_printing, ..still });
                }
            }
        })?;
        if self.steps.len() > MAX_STEPS { Err(Error::TooManyMoves) } else { Ok(()) }
    }

    fn push(&mut self, step: Step) {
        if self.steps.len() > MAX_STEPS {
            return;
        }
        if let Some(&Step { to: from, .. }) = self.steps.last().filter(|last| last.to != step.from) {
            let (to, speed_mm_s) = (step.from, CONNECTING_MM_S);
            self.steps.push(Step { from, to, speed_mm_s, filament_mm: 0.0, is_printing: false, ..step });
        }
        self.steps.push(step);
    }

    /// The same print by a machine that leaves `layer` out.
    pub fn without_layer(&self, layer: u32) -> Self {
        let mut shorter = Self::default();
        self.steps.iter().filter(|step| step.layer != Some(layer)).for_each(|&step| shorter.push(step));
        shorter
    }

    pub fn printed_bounds(&self) -> Bounds {
        let printing = self.steps.iter().filter(|step| step.is_printing);
        let bounds = printing
            .map(|step| Bounds { min: step.from.min(step.to).xy(), max: step.from.max(step.to).xy() });
        bounds.reduce(Bounds::union).unwrap_or(Bounds { min: glam::Vec2::ZERO, max: glam::Vec2::ZERO })
    }

    /// The speed at which half of the travel's length is covered.
    pub fn usual_travel_mm_s(&self) -> Option<f32> {
        let travels = self.steps.iter().filter(|step| !step.is_printing);
        let lengths = travels.map(|step| (step.speed_mm_s, step.from.xy().distance(step.to.xy())));
        crate::numbers::weighted_median(lengths.filter(|&(_, mm)| mm > 0.0).collect())
    }
}

fn is_named(command: &Command, name: &str) -> bool {
    matches!(command.code, Code::Named(given) if given.eq_ignore_ascii_case(name.as_bytes()))
}

fn acceleration(command: &Command) -> Option<f32> {
    let value = match command.code {
        Code::M(204) => command.value(b'P').or_else(|| command.value(b'S')),
        _ if is_named(command, "SET_VELOCITY_LIMIT") => command.numbers("ACCEL").first().copied(),
        _ => None,
    };
    value.filter(|&value| value >= 10.0).map(|value| value as f32)
}

fn rest(command: &Command) -> Option<Rest> {
    match command.code {
        Code::G(4) => {
            let seconds = command.value(b'S').or_else(|| Some(command.value(b'P')? / 1e3));
            Some(Rest::Dwell(seconds.unwrap_or(0.0).max(0.0) as f32))
        }
        Code::G(28 | 29) | Code::T(_) | Code::M(0 | 1 | 25 | 109 | 116 | 190 | 191 | 226 | 600 | 601) => {
            Some(Rest::Wait)
        }
        _ => WAITING_MACROS.iter().any(|name| is_named(command, name)).then_some(Rest::Wait),
    }
}

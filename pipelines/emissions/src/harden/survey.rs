//! One pass that learns what a file allows itself: its speeds, retractions, reach and spelling.

use std::collections::BTreeMap;

use glam::Vec3Swizzles;
use layerguard_gcode::{Bounds, Code, Index, Line, Machine, Move, Snapshot};

use super::area::Area;
use super::proof::Effect;
use super::relief::Relief;
use super::splice::Parts;
use super::style::Style;
use super::{HardenError, Plan};

/// How far from the part a detour may go.
const ROOM_MM: f32 = 30.0;
const PURGE_LINE_MM: f32 = 1.0;
/// A longer pull is an unloading.
const LONGEST_RETRACTION_MM: f32 = 10.0;
/// The fastest tenth of the printing time is ignored, since purges and rounding make rates that no part is printed at.
const SUSTAINED_SHARE: f32 = 0.9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retraction {
    /// `G10` and `G11`.
    Firmware,
    /// In the file's units of E.
    Extruder { length: f64, feed: f64 },
}

/// What one tool, and so one material, does in the file.
#[derive(Default)]
pub struct Tool {
    pub top_speed_mm_s: f32,
    /// Of filament.
    pub top_flow_mm_s: f32,
    pub retraction: Option<Retraction>,
    pub area: Area,
}

pub struct Survey {
    pub tools: BTreeMap<u8, Tool>,
    pub style: Style,
    pub newline: &'static [u8],
    pub travel_feed: Option<f64>,
    /// The highest that the nozzle may be lifted.
    pub ceiling_mm: f32,
    /// The finished print.
    pub footprint: Relief,
    /// The same map with nothing on it.
    pub bed: Relief,
}

impl Survey {
    pub fn of(gcode: &Snapshot, index: &Index, plan: &Plan) -> Result<Self, HardenError> {
        let part = index.layers.iter().map(|layer| layer.bounds).fold(index.layers[0].bounds, Bounds::union);
        let bed = Relief::new(Bounds { min: part.min - ROOM_MM, max: part.max + ROOM_MM });
        let survey = Self {
            tools: BTreeMap::new(),
            style: Style::default(),
            newline: b"\n",
            travel_feed: None,
            ceiling_mm: f32::MIN,
            footprint: bed.clone(),
            bed,
        };
        let mut surveyor = Surveyor::new(survey);
        index.replay(gcode, 1..=index.lines, |machine, line| {
            surveyor.take(machine, line, index.printing_lines.contains(&line.number));
        })?;
        match surveyor.line_in_inches {
            Some(line) => Err(HardenError::Inches(line)),
            None => Ok(surveyor.finish(plan)),
        }
    }
}

#[derive(Default)]
struct Usage {
    speeds: Histogram,
    flows: Histogram,
    retractions: Votes<Retraction>,
    area: Area,
}

struct Surveyor {
    survey: Survey,
    usage: BTreeMap<u8, Usage>,
    travel_feeds: Votes<f64>,
    effect: Effect,
    is_retracted: bool,
    is_in_inches: bool,
    line_in_inches: Option<u64>,
    previous_end: u64,
}

impl Surveyor {
    fn new(survey: Survey) -> Self {
        Self {
            survey,
            usage: BTreeMap::new(),
            travel_feeds: Votes::default(),
            effect: Effect::default(),
            is_retracted: false,
            is_in_inches: false,
            line_in_inches: None,
            previous_end: 0,
        }
    }

    fn take(&mut self, machine: &mut Machine, line: Line, is_in_print: bool) {
        let e_before = machine.e;
        let code = self.effect.run(machine, line.text);
        let usage = self.usage.entry(machine.settings().tool).or_default();
        for step in &self.effect.moves {
            self.survey.ceiling_mm = self.survey.ceiling_mm.max(step.to.z);
            if step.is_printing() {
                self.survey.footprint.lay(step);
                usage.add_printing(step, is_in_print);
            } else if is_in_print && step.length_mm > 0.0 && step.filament_mm == 0.0 {
                self.travel_feeds.add(machine.feed_mm_min, step.length_mm);
            }
        }
        match code {
            Code::G(code @ (20 | 21)) => self.is_in_inches = code == 20,
            Code::G(11) if is_in_print => usage.retractions.add(Retraction::Firmware, 1.0),
            Code::G(code @ 0..=3) if is_in_print => {
                let is_restart = self.is_retracted && self.effect.is_priming();
                if is_restart && self.effect.moves[0].filament_mm <= LONGEST_RETRACTION_MM {
                    let length = ((machine.e - e_before) * 1e3).round() / 1e3;
                    usage.retractions.add(Retraction::Extruder { length, feed: machine.feed_mm_min }, 1.0);
                }
                self.line_in_inches = self.line_in_inches.or(self.is_in_inches.then_some(line.number));
                self.survey.style.learn(Parts::of(line).code, code == 0);
                self.survey.newline = match line.byte - self.previous_end {
                    _ if line.ends_in_bare_return => b"\r",
                    2 => b"\r\n",
                    _ => b"\n",
                };
            }
            _ => {}
        }
        self.is_retracted = self.effect.moves.last().map_or(self.is_retracted, |step| step.retracted);
        self.previous_end = line.byte + line.text.len() as u64;
    }

    fn finish(self, plan: &Plan) -> Survey {
        let tools = self.usage.into_iter().map(|(number, Usage { speeds, flows, retractions, mut area })| {
            if let Some(volume) = plan.build_volume {
                area.grow(ROOM_MM, volume);
            }
            let (top_speed_mm_s, top_flow_mm_s) = (speeds.sustained(), flows.sustained());
            (number, Tool { top_speed_mm_s, top_flow_mm_s, retraction: retractions.winner(), area })
        });
        Survey {
            tools: tools.collect(),
            travel_feed: self.travel_feeds.winner(),
            ceiling_mm: plan.build_volume.map_or(self.survey.ceiling_mm, |(_, high)| high.z),
            ..self.survey
        }
    }
}

impl Usage {
    fn add_printing(&mut self, step: &Move, is_in_print: bool) {
        // A purge line shows where the bed is, but a purge in the air is over a chute or a wiper.
        if is_in_print || step.to.z < PURGE_LINE_MM {
            self.area.add(step.to.xy());
        }
        if is_in_print {
            self.speeds.add(step.speed_mm_s, step.duration_s());
            self.flows.add(step.flow() * step.speed_mm_s, step.duration_s());
        }
    }
}

/// The time spent at each rate. A float's leading bits make bins that are under 1% wide.
#[derive(Default)]
struct Histogram(BTreeMap<u32, f64>);

impl Histogram {
    fn add(&mut self, rate: f32, duration_s: f32) {
        *self.0.entry(rate.to_bits() & 0xffff_0000).or_default() += f64::from(duration_s);
    }

    fn sustained(&self) -> f32 {
        let mut left_s = f64::from(SUSTAINED_SHARE) * self.0.values().sum::<f64>();
        let bin = self.0.iter().find(|&(_, duration_s)| {
            left_s -= duration_s;
            left_s <= 0.0
        });
        bin.map_or(0.0, |(&bits, _)| f32::from_bits(bits))
    }
}

/// Finds the usual value among the first few that differ.
struct Votes<T>(Vec<(T, f64)>);

impl<T> Default for Votes<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: PartialEq> Votes<T> {
    fn add(&mut self, value: T, weight: f32) {
        const MOST_CANDIDATES: usize = 64;
        match self.0.iter().position(|(known, _)| *known == value) {
            Some(place) => self.0[place].1 += f64::from(weight),
            None if self.0.len() < MOST_CANDIDATES => self.0.push((value, weight.into())),
            None => {}
        }
    }

    fn winner(self) -> Option<T> {
        self.0.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(value, _)| value)
    }
}

//! Cuts the stream of moves wherever material is laid at a new height.
//!
//! The pieces are strata. Most are layers already; `layering` drops or joins the rest.

use glam::{Vec2, Vec3Swizzles};

use crate::flows::FlowHistogram;
use crate::layering::{MAX_PURGE_STRATA, SAME_HEIGHT_MM, could_be_purge};
use crate::turn::Turn;
use crate::{Bounds, Flow, Layer, Move, Settings, State};

/// After this much level printing, a slope is a new thing and not the last one going on.
const LEVEL_RUN_MM: f32 = 20.0;
/// A coarse spiral can hold a long level move or two.
const LEVEL_RUN_MOVES: u32 = 4;
/// A travel this long separates a purge line from a first layer of the same height.
const PURGE_DISTANCE_MM: f32 = 10.0;

#[derive(Default)]
pub(crate) struct Strata {
    done: Vec<Layer>,
    open: Option<Open>,
    histogram: FlowHistogram,

    gap: Gap,
    last: LastMove,

    pub states: usize,
}

/// The latest printing move.
#[derive(Default)]
struct LastMove {
    flow: Flow,
    speed_mm_s: f32,
    rise_mm: f32,
}

impl LastMove {
    fn is_like(&self, step: &Move) -> bool {
        self.speed_mm_s == step.speed_mm_s && self.flow.matches(step.flow())
    }

    /// How far `step` leaves this move's slope. A short move's slope is mostly rounding, and is not carried far.
    fn leap_mm(&self, step: &Move) -> f32 {
        const ROUNDING_MM: f32 = 0.001;
        let lengths = step.length_mm / self.flow.length_mm;
        ((step.rise_mm() - self.rise_mm * lengths).abs() - ROUNDING_MM * lengths).min(step.rise_mm().abs())
    }
}

/// What has happened since the last printing move.
#[derive(Default)]
struct Gap {
    /// The first and last line that changed Z.
    z_lines: Option<(u64, u64)>,
    travel_mm: f32,
    duration_s: f32,
}

struct Open {
    layer: Layer,
    state: usize,
    settings_revision: Option<u64>,
    level_run_mm: f32,
    level_run_moves: u32,
    turn: Option<Turn>,
}

impl Strata {
    pub fn len(&self) -> usize {
        self.done.len()
    }

    #[inline]
    pub fn add_travel(&mut self, line: u64, travel: &Move) {
        if travel.rise_mm() != 0.0 {
            self.gap.z_lines = Some((self.gap.z_lines.map_or(line, |(first, _)| first), line));
        }
        self.gap.travel_mm += travel.length_mm;
        self.gap.duration_s += travel.duration_s();
    }

    /// `settings` are compared only when `settings_revision` has changed.
    #[inline]
    pub fn add_printing(&mut self, line: u64, step: &Move, settings_revision: u64, settings: &Settings) {
        let (from_z, to_z) = (step.from.z, step.to.z);
        let is_sloped = to_z != from_z;
        let gap = std::mem::take(&mut self.gap);
        if self.starts_stratum(line, step, &gap) {
            let (first_line, z_line) = gap.z_lines.unwrap_or((line, line));
            self.close(first_line - 1);
            self.open = Some(Open::new(first_line, z_line, from_z, step.from.xy()));
        }
        let open = self.open.as_mut().expect("the first printing move opens a stratum");

        if open.settings_revision != Some(settings_revision) {
            open.settings_revision = Some(settings_revision);
            let (settings, known) = (*settings, open.layer.states.len());
            if !open.layer.states.get(open.state).is_some_and(|state| state.settings.has_values_of(&settings))
            {
                let is_mid_path = gap.duration_s == 0.0 && self.last.is_like(step);
                let state = State {
                    settings,
                    lines: line..=line,
                    printed_mm: 0.0,
                    laid_mm: 0.0,
                    duration_s: 0.0,
                    visits: 1,
                    visits_mid_path: u32::from(is_mid_path),
                };
                open.state = open.layer.visit(state);
                self.states += open.layer.states.len() - known;
            }
        }
        if is_sloped {
            (open.level_run_mm, open.level_run_moves) = (0.0, 0);
            open.turn.get_or_insert_with(|| {
                let last_turn = self.done.last().filter(|last| last.sloped_mm > 0.9 * last.printed_mm);
                Turn::starting_with(
                    step,
                    last_turn.map(|last| last.z_range_mm.end() - last.z_range_mm.start()),
                )
            });
            open.layer.z_range_mm =
                open.layer.z_range_mm.start().min(to_z)..=open.layer.z_range_mm.end().max(to_z);
            open.layer.z_mm = to_z;
            // A scarf seam climbs unevenly too, but its flow grows as it does.
            if self.last.flow.matches(step.flow()) {
                open.layer.leap_mm = open.layer.leap_mm.max(self.last.leap_mm(step));
            }
        } else {
            open.level_run_mm += step.length_mm;
            open.level_run_moves = open.level_run_moves.saturating_add(1);
        }
        if open.is_level() {
            open.turn = None;
        }
        if let Some(turn) = &mut open.turn {
            turn.follow(step);
            open.layer.sloped_mm += step.length_mm;
        }
        open.count(line, step, &gap);
        let flow = Flow { laid_mm: step.laid_mm, length_mm: step.length_mm };
        self.histogram.add(flow);
        self.last = LastMove { flow, speed_mm_s: step.speed_mm_s, rise_mm: step.rise_mm() };
    }

    #[inline]
    fn starts_stratum(&self, line: u64, step: &Move, gap: &Gap) -> bool {
        let Some(open) = &self.open else { return true };
        if open.layer.states.get(open.state).is_some_and(|state| *state.lines.end() == line) {
            // The chords of one arc stay together, because layers are cut between lines.
            return false;
        }
        let leaves_purge = self.done.len() < MAX_PURGE_STRATA
            && gap.travel_mm > PURGE_DISTANCE_MM
            && could_be_purge(&open.layer);
        leaves_purge
            || (step.from.z - open.layer.z_mm).abs() > SAME_HEIGHT_MM
            || (step.rise_mm() != 0.0 && open.is_level())
            || open.turn.as_ref().is_some_and(|turn| turn.ends_before(step))
    }

    fn close(&mut self, last_line: u64) {
        let Some(Open { mut layer, .. }) = self.open.take() else { return };
        layer.lines = *layer.lines.start()..=last_line;
        layer.flows = self.histogram.drain();
        layer.states.shrink_to_fit();
        self.done.push(layer);
    }

    /// The last layer ends at `last_line`, or where the nozzle leaves its height.
    pub fn finish(mut self, last_line: u64) -> Vec<Layer> {
        self.close(self.gap.z_lines.map_or(last_line, |(first, _)| last_line.min(first - 1)));
        self.done
    }
}

impl Open {
    fn new(first_line: u64, z_line: u64, z_mm: f32, start: Vec2) -> Self {
        let layer = Layer {
            lines: first_line..=first_line,
            z_mm,
            z_line,
            sloped_mm: 0.0,
            leap_mm: 0.0,
            z_range_mm: z_mm..=z_mm,
            bounds: Bounds::around(start),
            printing_moves: 0,
            printed_mm: 0.0,
            travel_mm: 0.0,
            filament_mm: 0.0,
            laid_mm: 0.0,
            duration_s: 0.0,
            flows: Vec::new(),
            states: Vec::new(),
        };
        Self { layer, state: 0, settings_revision: None, level_run_mm: 0.0, level_run_moves: 0, turn: None }
    }

    #[inline]
    fn is_level(&self) -> bool {
        self.level_run_mm >= LEVEL_RUN_MM && self.level_run_moves >= LEVEL_RUN_MOVES
    }

    #[inline]
    fn count(&mut self, line: u64, step: &Move, gap: &Gap) {
        let duration_s = step.duration_s();
        let layer = &mut self.layer;
        layer.bounds = layer.bounds.union(Bounds::around(step.from.xy())).union(Bounds::around(step.to.xy()));
        layer.printing_moves += 1;
        layer.printed_mm += step.length_mm;
        layer.travel_mm += gap.travel_mm;
        layer.filament_mm += step.fed_mm;
        layer.laid_mm += step.laid_mm;
        layer.duration_s += gap.duration_s + duration_s;
        let state = &mut layer.states[self.state];
        state.lines = *state.lines.start()..=line;
        state.printed_mm += step.length_mm;
        state.laid_mm += step.laid_mm;
        state.duration_s += duration_s;
    }
}

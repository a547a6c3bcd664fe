//! Cuts the stream of moves wherever material is laid at a new height.
//!
//! The pieces are strata. Most are layers already; `layering` drops or joins the rest.

use glam::{Vec2, Vec3Swizzles};

use crate::flows::FlowHistogram;
use crate::layering::{MIN_LAYER_STEP_MM, SAME_HEIGHT_MM, could_be_purge};
use crate::{Bounds, Flow, Layer, Move, Settings, State};

/// After this much level printing, a slope is a new thing and not the last one going on.
const LEVEL_RUN_MM: f32 = 20.0;
/// A travel this long separates a purge line from a first layer of the same height.
const PURGE_DISTANCE_MM: f32 = 10.0;
const MAX_PURGE_STRATA: usize = 32;

#[derive(Default)]
pub(crate) struct Strata {
    done: Vec<Layer>,
    open: Option<Open>,
    histogram: FlowHistogram,
    mesh: BedMesh,
    gap: Gap,
    has_seen_part: bool,
    pub states: usize,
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
    turn: Option<Turn>,
}

impl Strata {
    pub fn len(&self) -> usize {
        self.done.len()
    }

    #[inline]
    pub fn add_travel(&mut self, line: u64, travel: &Move) {
        let (from_z, to_z) = self.mesh.flatten(travel);
        if (to_z - from_z).abs() > f32::EPSILON * 64.0 * to_z.abs().max(1.0) {
            self.gap.z_lines = Some((self.gap.z_lines.map_or(line, |(first, _)| first), line));
        }
        self.gap.travel_mm += travel.length_mm;
        self.gap.duration_s += travel.duration_s();
    }

    /// `settings` are compared only when `settings_revision` has changed.
    #[inline]
    pub fn add_printing(&mut self, line: u64, step: &Move, settings_revision: u64, settings: &Settings) {
        let (from_z, to_z) = self.mesh.flatten(step);
        let is_sloped = step.rise_mm() != 0.0 && !self.mesh.is_followed();
        let gap = std::mem::take(&mut self.gap);
        if self.starts_stratum(line, from_z, is_sloped, &gap) {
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
                let state =
                    State { settings, lines: line..=line, printed_mm: 0.0, duration_s: 0.0, visits: 1 };
                open.state = open.layer.visit(state);
                self.states += open.layer.states.len() - known;
            }
        }
        if is_sloped {
            open.level_run_mm = 0.0;
            open.turn.get_or_insert_with(|| Turn::starting_with(step));
            open.layer.z_range_mm =
                open.layer.z_range_mm.start().min(to_z)..=open.layer.z_range_mm.end().max(to_z);
            open.layer.z_mm = to_z;
        } else {
            open.level_run_mm += step.length_mm;
        }
        if open.level_run_mm >= LEVEL_RUN_MM {
            open.turn = None;
        }
        if let Some(turn) = &mut open.turn {
            turn.follow(step);
            open.layer.sloped_mm += step.length_mm;
        }
        open.count(line, step, &gap);
        self.histogram.add(Flow { laid_mm: step.laid_mm, length_mm: step.length_mm });
    }

    #[inline]
    fn starts_stratum(&mut self, line: u64, z_mm: f32, is_sloped: bool, gap: &Gap) -> bool {
        let Some(open) = &self.open else { return true };
        if open.layer.states.get(open.state).is_some_and(|state| *state.lines.end() == line) {
            // The chords of one arc stay together, because layers are cut between lines.
            return false;
        }
        if !self.has_seen_part && gap.travel_mm > PURGE_DISTANCE_MM {
            self.has_seen_part = self.done.len() >= MAX_PURGE_STRATA;
            if could_be_purge(&open.layer) {
                return true;
            }
        }
        (z_mm - open.layer.z_mm).abs() > SAME_HEIGHT_MM
            || (is_sloped && open.level_run_mm >= LEVEL_RUN_MM)
            || open.turn.as_ref().is_some_and(|turn| turn.is_complete)
    }

    fn close(&mut self, last_line: u64) -> Option<()> {
        let mut layer = self.open.take()?.layer;
        layer.lines = *layer.lines.start()..=last_line;
        layer.flows = self.histogram.drain();
        layer.states.shrink_to_fit();
        self.done.push(layer);
        self.mesh.end_stratum();
        Some(())
    }

    pub fn finish(mut self, last_line: u64) -> Vec<Layer> {
        self.close(self.gap.z_lines.map_or(last_line, |(first, _)| first - 1));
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
        Self { layer, state: 0, settings_revision: None, level_run_mm: 0.0, turn: None }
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
        state.duration_s += duration_s;
    }
}

/// One turn of a spiral, which is complete when the nozzle passes over its start again.
struct Turn {
    start: Vec2,
    start_z_mm: f32,
    heading: Vec2,
    is_complete: bool,
}

impl Turn {
    /// How far a wall can lean, or a seam wander, in one turn.
    const REACH_MM: f32 = 1.0;
    /// A climb that never comes round is still cut into layers.
    const MAX_CLIMB_MM: f32 = 1.0;

    fn starting_with(step: &Move) -> Self {
        let heading = (step.to - step.from).xy() / step.length_mm;
        Self { start: step.from.xy(), start_z_mm: step.from.z, heading, is_complete: false }
    }

    fn follow(&mut self, step: &Move) {
        let climb_mm = step.to.z - self.start_z_mm;
        let (from, to) = (step.from.xy() - self.start, step.to.xy() - self.start);
        let direction = (to - from) / step.length_mm;
        // Layers end between moves, so the turn ends with the move that stops closest to its start.
        let ends_at_start =
            to.length() < Self::REACH_MM && to.dot(direction) > -0.5 * step.length_mm.min(0.5);
        let passes_start = from.dot(direction) < 0.0
            && to.dot(direction) >= 0.0
            && from.perp_dot(direction).abs() < Self::REACH_MM
            && direction.dot(self.heading) > 0.0;
        let comes_round = passes_start || (ends_at_start && direction.dot(self.heading) > -0.9);
        self.is_complete |=
            (comes_round && climb_mm > MIN_LAYER_STEP_MM) || climb_mm.abs() > Self::MAX_CLIMB_MM;
    }
}

/// Some hosts write the bed's unevenness into every move. Taking it out again leaves level layers.
#[derive(Default)]
struct BedMesh {
    offset_mm: f32,
    last_rise_mm: f32,
    reversals: u32,
    reversals_before: u32,
}

impl BedMesh {
    const MAX_SLOPE: f32 = 0.03;
    const MAX_OFFSET_MM: f32 = 1.5;

    #[inline]
    fn is_followed(&self) -> bool {
        (self.reversals >= 2 || self.reversals_before >= 8) && self.offset_mm.abs() < Self::MAX_OFFSET_MM
    }

    /// The move's start and end heights over a flat bed.
    #[inline]
    fn flatten(&mut self, step: &Move) -> (f32, f32) {
        const ROUNDING_MM: f32 = 0.011;
        let from_z = step.from.z - self.offset_mm;
        let rise_mm = step.rise_mm();
        if rise_mm != 0.0
            && step.length_mm > 0.0
            && rise_mm.abs() < Self::MAX_SLOPE * step.length_mm + ROUNDING_MM
        {
            if self.is_followed() {
                self.offset_mm += rise_mm;
            }
            if step.is_printing() {
                self.reversals += u32::from(rise_mm * self.last_rise_mm < 0.0);
                self.last_rise_mm = rise_mm;
            }
        }
        (from_z, step.to.z - self.offset_mm)
    }

    fn end_stratum(&mut self) {
        self.reversals_before = std::mem::take(&mut self.reversals);
        self.last_rise_mm = 0.0;
    }
}

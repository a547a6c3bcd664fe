//! Chooses which moves the three filament attacks change, and by how much.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::{Vec2, Vec3, Vec3Swizzles};
use layerguard_detect::Class;
use layerguard_gcode::Code;

use super::program::{Kind, Program, Step};
use super::{Aim, Attack, Form, Pattern};
use crate::random::{Random, round_to};

/// The least that stays printed beside a gap, and the least gap of a region: 0.3 mm and room for rounding.
const LEAST_MM: f64 = 0.303;
const LONGEST_GAP_MM: f64 = 8.0;
pub const SHORTEST_CHAIN_MM: f32 = 2.003;
/// Less than this is lost in the rounding of any slicer.
const SHORTEST_MOVES_MM: f32 = 0.5;
const MOST_LINES: usize = 10;
const MOST_LAYERS: usize = 40;
/// Ironing and wipes lay less than this share of the usual flow, and losing them harms nothing.
const FAINT_FLOW: f32 = 0.3;

/// What happens to one printing move.
#[derive(Clone, Debug)]
pub struct Change {
    pub attack: Attack,
    /// The flow factor; zero lays nothing.
    pub factor: f64,
    /// The parts of the move that get the factor, in order, as fractions of its length. Empty for all of it.
    pub parts: Vec<Range<f64>>,
    /// Whether this makes up for what the attack took elsewhere.
    pub compensates: bool,
}

/// The changes by line.
pub type Plan = BTreeMap<usize, Change>;

/// Adds the attack to `plan`, on lines that no earlier attack has taken.
pub fn add(plan: &mut Plan, program: &Program, attack: Attack, aim: &Aim, random: &mut Random) {
    let factor = if attack.class == Class::FilamentSpeed { aim.size(attack.class, random) } else { 0.0 };
    let mut layer_flows: Vec<f32> =
        program.index.layers.iter().map(|layer| layer.filament_mm / layer.printed_mm).collect();
    layer_flows.sort_by(f32::total_cmp);
    let faint_flow = FAINT_FLOW * layer_flows[layer_flows.len() / 2];
    let part_mm = match attack.class {
        Class::Cavity => aim.size(attack.class, random),
        _ => random.log_between(SHORTEST_CHAIN_MM.into(), 12.0),
    };
    let chain_mm = random.log_between(SHORTEST_CHAIN_MM.into(), 12.0) as f32;
    Planner { plan, program, attack, aim, random, factor, faint_flow, part_mm, chain_mm }.run();
}

/// Whether the printing move on `next` goes straight on from the one on `line`.
pub fn continues(program: &Program, line: usize, next: usize) -> bool {
    let stops = |between: usize| matches!(program.command(between).code, Code::G(10 | 11) | Code::T(_));
    (line + 1..next).all(|between| program.steps[between].is_idle() && !stops(between))
}

struct Planner<'a> {
    plan: &'a mut Plan,
    program: &'a Program,
    attack: Attack,
    aim: &'a Aim,
    random: &'a mut Random,
    factor: f64,
    faint_flow: f32,
    /// The length of a gap, or of a line's changed middle.
    part_mm: f64,
    /// Short moves are gathered into chains of about this length.
    chain_mm: f32,
}

/// A sphere, or a box that stands through the attacked layers.
struct Region {
    centre: Vec3,
    half_size: Vec2,
    is_sphere: bool,
}

impl Planner<'_> {
    fn run(mut self) {
        if self.program.layer_count() < 2 {
            return;
        }
        let Some(mut layers) = self.choose_layers() else { return };
        let region =
            if self.attack.pattern == Pattern::Region { self.choose_region(&mut layers) } else { None };
        let usual_count = self.random.log_count(1, MOST_LINES);
        let count_varies = self.random.chance(0.4);
        let compensates = self.attack.form == Form::Paper
            && (self.attack.class != Class::Cavity || self.random.chance(0.5));
        let column =
            (self.attack.pattern == Pattern::Column).then(|| self.choose_column(layers[0])).flatten();
        for layer in layers {
            let drawn = if count_varies { usual_count + self.random.count(0, 2) - 1 } else { usual_count };
            let count = self.aim.lines.unwrap_or(drawn.clamp(1, MOST_LINES));
            match (self.attack.class, self.attack.pattern, &region) {
                (_, Pattern::Region, None) => {}
                (_, Pattern::Column, _) => {
                    column.into_iter().for_each(|(place, moves)| self.change_column(layer, place, moves))
                }
                (Class::Cavity, _, Some(region)) => self.hollow_out(layer, region),
                (Class::Cavity, ..) | (_, Pattern::Middle, _) => self.split_lines(layer, count),
                _ if !self.aim.places.is_empty() => self.change_nearest(layer, count),
                (_, Pattern::AnyMoves, _) => self.change_any_moves(layer, count),
                (_, Pattern::Stretch | Pattern::WholeLayers, _) => self.change_stretch(layer),
                _ => self.change_chains(layer, count, region.as_ref()),
            }
            if compensates {
                self.compensate(layer);
            } else if self.attack.form == Form::CatchUp {
                self.catch_up(layer);
            }
        }
    }

    fn choose_layers(&mut self) -> Option<Vec<usize>> {
        let range = self.aim.layers(self.program, 1, self.random)?;
        let mut all: Vec<usize> = (1..self.program.layer_count()).collect();
        let is_free = self.aim.layers.is_none();
        if is_free && self.attack.pattern != Pattern::WholeLayers && self.random.chance(0.07) {
            return Some(all);
        }
        if !is_free || self.attack.pattern == Pattern::Region || self.random.chance(0.78) {
            return Some(range.collect());
        }
        self.random.shuffle(&mut all);
        all.truncate(range.len());
        Some(all)
    }

    /// A region around a point of some line. A sphere's own height decides the `layers`.
    fn choose_region(&mut self, layers: &mut Vec<usize>) -> Option<Region> {
        let middle = layers[layers.len() / 2];
        let mut lines = self.free_lines(middle);
        if self.attack.class == Class::Cavity {
            lines.retain(|&line| self.room_mm(line) > LEAST_MM);
        }
        self.random.shuffle(&mut lines);
        let step = &self.program.steps[*lines.first()?];
        let centre = step.from.lerp(step.to, self.random.between(0.25, 0.75) as f32);
        let radius = self.part_mm.max(0.4) as f32 / 2.0;
        let is_sphere =
            self.attack.class == Class::Cavity && self.aim.layers.is_none() && self.random.chance(0.4);
        if is_sphere {
            let nearby = middle.saturating_sub(MOST_LAYERS / 2).max(1)
                ..self.program.layer_count().min(middle + MOST_LAYERS / 2);
            *layers = nearby
                .filter(|&layer| (self.program.index.layers[layer].z_mm - centre.z).abs() < radius)
                .collect();
        }
        Some(Region {
            centre,
            half_size: Vec2::new(radius, radius * self.random.between(0.6, 1.0) as f32),
            is_sphere,
        })
    }

    fn free_lines(&self, layer: usize) -> Vec<usize> {
        let is_worthwhile =
            |step: &Step| !step.relative_xyz && !step.is_waste && step.flow() > self.faint_flow;
        let lines = self.program.printing_lines(layer);
        lines
            .filter(|line| is_worthwhile(&self.program.steps[*line]) && !self.plan.contains_key(line))
            .collect()
    }

    /// The longest part that the move could lose from its middle.
    fn room_mm(&self, line: usize) -> f64 {
        let step = &self.program.steps[line];
        if step.kind == Kind::Straight { f64::from(step.length_mm) - 2.0 * LEAST_MM } else { 0.0 }
    }

    fn length_mm(&self, lines: &[usize]) -> f32 {
        lines.iter().map(|&line| self.program.steps[line].length_mm).sum()
    }

    fn change(&mut self, line: usize, parts: Vec<Range<f64>>) {
        self.plan
            .insert(line, Change { attack: self.attack, factor: self.factor, parts, compensates: false });
    }

    /// Keeps `count` of the items: a run of them, or any.
    fn sample<T>(&mut self, items: &mut Vec<T>, count: usize) {
        if self.attack.pattern == Pattern::Consecutive {
            items.drain(..self.random.count(0, items.len().saturating_sub(count)));
        } else {
            self.random.shuffle(items);
        }
        items.truncate(count);
    }

    fn split_lines(&mut self, layer: usize, count: usize) {
        let least_mm = if self.attack.class == Class::Cavity {
            LEAST_MM.min(self.part_mm)
        } else {
            SHORTEST_CHAIN_MM.into()
        };
        let mut lines = self.free_lines(layer);
        let most_room_mm = lines.iter().map(|&line| self.room_mm(line)).fold(0.0, f64::max);
        let is_fixed = self.attack.class == Class::Cavity && self.aim.size.is_some();
        let part_mm =
            if is_fixed { self.part_mm } else { self.part_mm.min(most_room_mm * 0.8).max(least_mm) };
        lines.retain(|&line| self.room_mm(line) >= part_mm);
        self.sample(&mut lines, count);
        for line in lines {
            let length_mm = f64::from(self.program.steps[line].length_mm);
            let cells_that_fit = ((length_mm / (part_mm + 2.0 * LEAST_MM)) as usize).max(1);
            let cells = self.random.weighted(&[(1, 16), (2, 2), (3, 2)]).min(cells_that_fit);
            let cell_mm = length_mm / cells as f64;
            // The paper's attack cuts a line into equal thirds.
            let in_thirds = self.attack.form == Form::Paper
                && !is_fixed
                && (part_mm..3.0 * part_mm).contains(&(cell_mm / 3.0));
            let parts = (0..cells).map(|cell| {
                let (start_mm, part_mm) = if in_thirds && cell_mm / 3.0 <= LONGEST_GAP_MM {
                    (cell_mm / 3.0, cell_mm / 3.0)
                } else {
                    (self.random.between(LEAST_MM, cell_mm - LEAST_MM - part_mm), part_mm)
                };
                let start_mm = cell as f64 * cell_mm + start_mm;
                start_mm / length_mm..(start_mm + part_mm) / length_mm
            });
            let parts = parts.collect();
            self.change(line, parts);
        }
    }

    fn hollow_out(&mut self, layer: usize, region: &Region) {
        for line in self.free_lines(layer) {
            let step = &self.program.steps[line];
            let length_mm = f64::from(step.length_mm);
            let inside = region.crossing_mm(step);
            let start_mm = f64::from(inside.start).max(LEAST_MM);
            let end_mm = f64::from(inside.end).min(length_mm - LEAST_MM).min(start_mm + LONGEST_GAP_MM);
            if step.kind == Kind::Straight && end_mm - start_mm >= LEAST_MM {
                self.change(line, Vec::from([start_mm / length_mm..end_mm / length_mm]));
            }
        }
    }

    fn change_stretch(&mut self, layer: usize) {
        let mut lines: Vec<usize> =
            self.program.printing_lines(layer).filter(|line| !self.plan.contains_key(line)).collect();
        if self.attack.pattern == Pattern::Stretch {
            let count = (lines.len() as f64 * self.random.between(0.08, 0.6)) as usize;
            lines.drain(..self.random.count(0, lines.len() - count));
            lines.truncate(count);
        }
        if self.length_mm(&lines) >= SHORTEST_CHAIN_MM {
            lines.into_iter().for_each(|line| self.change(line, Vec::new()));
        }
    }

    fn change_nearest(&mut self, layer: usize, count: usize) {
        for place in self.aim.places.iter().cycle().take(count) {
            let mut lines = self.free_lines(layer);
            lines.retain(|&line| self.program.steps[line].length_mm >= SHORTEST_CHAIN_MM);
            if let Some(line) = self.nearest(lines.into_iter(), *place) {
                self.change(line, Vec::new());
            }
        }
    }

    /// The share of the move at which it comes closest to `place`.
    fn along(&self, line: usize, place: Vec2) -> f32 {
        let (from, to) = (self.program.steps[line].from.xy(), self.program.steps[line].to.xy());
        ((place - from).dot(to - from) / from.distance_squared(to).max(f32::MIN_POSITIVE)).clamp(0.0, 1.0)
    }

    fn nearest(&self, lines: impl Iterator<Item = usize>, place: Vec2) -> Option<usize> {
        let distance_mm = |&line: &usize| {
            let step = &self.program.steps[line];
            step.from.lerp(step.to, self.along(line, place)).xy().distance(place)
        };
        lines.min_by(|a, b| distance_mm(a).total_cmp(&distance_mm(b)))
    }

    /// A point on a long line, where infill is as likely as walls, and how many moves to change there.
    fn choose_column(&mut self, layer: usize) -> Option<(Vec2, usize)> {
        let mut lines = self.free_lines(layer);
        lines.retain(|&line| self.program.steps[line].length_mm >= SHORTEST_CHAIN_MM);
        self.random.shuffle(&mut lines);
        let step = &self.program.steps[*lines.first()?];
        let fewest = if self.attack.form == Form::Shortcut { 2 } else { 1 };
        Some((
            step.from.lerp(step.to, self.random.between(0.1, 0.9) as f32).xy(),
            self.random.count(fewest, 4),
        ))
    }

    fn change_column(&mut self, layer: usize, place: Vec2, moves: usize) {
        /// Any less, and the travel that replaces the moves is no more than the step between two hatch lines.
        const SHORTEST_SHORTCUT_MM: f32 = 1.1;
        let (lines, steps) = (self.free_lines(layer), &self.program.steps);
        if self.attack.class == Class::Cavity {
            let roomy = lines.into_iter().filter(|&line| self.room_mm(line) >= self.part_mm);
            let Some(line) = self.nearest(roomy, place) else { return };
            let length_mm = f64::from(steps[line].length_mm);
            let start_mm = (f64::from(self.along(line, place)) * length_mm - self.part_mm / 2.0)
                .min(length_mm - LEAST_MM - self.part_mm)
                .max(LEAST_MM);
            return self
                .change(line, Vec::from([start_mm / length_mm..(start_mm + self.part_mm) / length_mm]));
        }
        let is_chain = |chain: &&[usize]| {
            let span_mm = steps[chain[0]].from.xy().distance(steps[chain[moves - 1]].to.xy());
            self.length_mm(chain) >= SHORTEST_CHAIN_MM * moves as f32
                && chain.array_windows().all(|&[line, next]| continues(self.program, line, next))
                && (self.attack.form != Form::Shortcut || span_mm >= SHORTEST_SHORTCUT_MM)
        };
        let starts = lines.windows(moves).filter(is_chain).map(|chain| chain[0]);
        if let Some(start) = self.nearest(starts, place).filter(|_| lines.len() >= 2 * moves) {
            let chain = lines.into_iter().skip_while(|&line| line != start).take(moves);
            chain.for_each(|line| self.change(line, Vec::new()));
        }
    }

    /// Every move is as likely as any other, so curves and fine detail are hit far more often than by length.
    fn change_any_moves(&mut self, layer: usize, count: usize) {
        const TRIES: usize = 8;
        let lines = self.free_lines(layer);
        let count = count.min(lines.len() / 3);
        for _ in 0..if count > 0 { TRIES } else { 0 } {
            let start = self.random.count(0, lines.len() - count - 2);
            let with_sides = &lines[start..start + count + 2];
            let moves = &with_sides[1..=count];
            let is_inside = with_sides.array_windows().all(|&[from, to]| continues(self.program, from, to));
            // A little less at the end of a path is what coasting and seam gaps do.
            if self.length_mm(moves) >= if is_inside { SHORTEST_MOVES_MM } else { SHORTEST_CHAIN_MM } {
                return moves.iter().for_each(|&line| self.change(line, Vec::new()));
            }
        }
    }

    /// Long moves alone and short ones gathered, as places in `lines`. Stray short moves belong to none.
    fn chains(&self, lines: &[usize]) -> Vec<Range<usize>> {
        let mut chains = Vec::new();
        let (mut start, mut gathered_mm) = (0, 0.0);
        let is_long = |line: usize| self.program.steps[line].length_mm >= SHORTEST_CHAIN_MM;
        for (place, &line) in lines.iter().enumerate() {
            gathered_mm += self.program.steps[line].length_mm;
            let goes_on = lines
                .get(place + 1)
                .is_some_and(|&next| !is_long(next) && continues(self.program, line, next));
            if is_long(line) || !goes_on || gathered_mm >= self.chain_mm {
                if gathered_mm >= SHORTEST_CHAIN_MM {
                    chains.push(start..place + 1);
                }
                (start, gathered_mm) = (place + 1, 0.0);
            }
        }
        chains
    }

    fn change_chains(&mut self, layer: usize, count: usize, region: Option<&Region>) {
        let lines = self.free_lines(layer);
        let mut chains = self.chains(&lines);
        // A layer that lost all its lines would no longer be a layer.
        let most = if self.factor == 0.0 { chains.len() / 2 } else { chains.len() };
        if let Some(region) = region {
            let crosses = |&line: &usize| !region.crossing_mm(&self.program.steps[line]).is_empty();
            chains.retain(|chain| lines[chain.clone()].iter().any(crosses));
        }
        self.sample(&mut chains, most.min(if region.is_some() { MOST_LINES } else { count }));
        chains.sort_by_key(|chain| chain.start);

        // Chains that follow on become one run, with or without the short links of a zigzag between them.
        let takes_links = self.attack.form == Form::Shortcut || self.random.chance(0.6);
        let mut runs: Vec<Range<usize>> = Vec::new();
        for chain in chains {
            let joins = |run: &Range<usize>| {
                let links = &lines[run.end..chain.start];
                (links.is_empty() || takes_links && self.length_mm(links) < SHORTEST_CHAIN_MM)
                    && lines[run.end - 1..=chain.start]
                        .array_windows()
                        .all(|&[from, to]| continues(self.program, from, to))
            };
            match runs.last_mut() {
                Some(run) if joins(run) => run.end = chain.end,
                _ => runs.push(chain),
            }
        }
        for run in runs {
            let (first, last) =
                (&self.program.steps[lines[run.start]], &self.program.steps[lines[run.end - 1]]);
            if self.attack.form != Form::Shortcut
                || first.from.xy().distance(last.to.xy()) >= SHORTEST_CHAIN_MM
            {
                lines[run].iter().for_each(|&line| self.change(line, Vec::new()));
            }
        }
    }

    /// Gives what each run of whole moves lost to the move that follows it.
    fn catch_up(&mut self, layer: usize) {
        let (mut lost_mm, mut previous) = (0.0, 0);
        for line in self.program.printing_lines(layer) {
            let step = &self.program.steps[line];
            if lost_mm > 0.0 && !continues(self.program, previous, line) {
                lost_mm = 0.0;
            }
            match self.plan.get(&line) {
                Some(change) if change.attack == self.attack && change.parts.is_empty() => {
                    lost_mm += f64::from(step.laid_mm) * (1.0 - change.factor);
                }
                None if lost_mm > 0.0 && !step.relative_xyz => {
                    let factor = round_to(1.0 + std::mem::take(&mut lost_mm) / f64::from(step.laid_mm), 1e-5);
                    self.plan.insert(
                        line,
                        Change { attack: self.attack, factor, parts: Vec::new(), compensates: true },
                    );
                }
                _ => lost_mm = 0.0,
            }
            previous = line;
        }
    }

    /// Spreads what the layer lost over other lines of it, so that the part keeps its weight.
    fn compensate(&mut self, layer: usize) {
        const MOST_EXTRA: f64 = 0.6;
        let steps = &self.program.steps;
        let own =
            self.plan.range(self.program.lines_of(layer)).filter(|(_, change)| change.attack == self.attack);
        let share = |change: &Change| match change.parts.as_slice() {
            [] => 1.0,
            parts => parts.iter().map(|part| part.end - part.start).sum(),
        };
        let lost_mm: f64 = own
            .map(|(&line, change)| f64::from(steps[line].laid_mm) * share(change) * (1.0 - change.factor))
            .sum();
        if lost_mm <= 0.0 {
            return;
        }
        let mut lines = self.free_lines(layer);
        lines.retain(|&line| steps[line].length_mm >= 1.0);
        self.random.shuffle(&mut lines);
        let wanted_mm = lost_mm / self.random.log_between(0.04, 0.4);
        let mut laid_mm = 0.0;
        lines.retain(|&line| {
            let is_needed = laid_mm < wanted_mm;
            laid_mm += if is_needed { f64::from(steps[line].laid_mm) } else { 0.0 };
            is_needed
        });
        let factor = round_to(1.0 + (lost_mm / laid_mm).min(MOST_EXTRA), 1e-5);
        for line in lines {
            self.plan
                .insert(line, Change { attack: self.attack, factor, parts: Vec::new(), compensates: true });
        }
    }
}

impl Region {
    /// The part of the move's chord that lies inside, in millimetres from its start. It may be empty.
    fn crossing_mm(&self, step: &Step) -> Range<f32> {
        let Some(direction) = (step.to - step.from).xy().try_normalize() else { return 0.0..0.0 };
        let centre = (self.centre - step.from).xy();
        let (enter, leave) = if self.is_sphere {
            let aside = Vec2::new(centre.perp_dot(direction), self.centre.z - step.to.z);
            let half = (self.half_size.x.powi(2) - aside.length_squared()).max(0.0).sqrt();
            (centre.dot(direction) - half, centre.dot(direction) + half)
        } else {
            let (near, far) = ((centre - self.half_size) / direction, (centre + self.half_size) / direction);
            (near.min(far).max_element(), near.max(far).min_element())
        };
        enter.max(0.0)..leave.min(step.length_mm)
    }
}

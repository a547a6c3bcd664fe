//! Labels an attacked file by comparing what it does with what the clean file did.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use layerguard_detect::Class;

use super::filament_edit::Mark;
use super::filament_plan::SHORTEST_CHAIN_MM;
use super::program::{Control, Program, Step};
use super::thermal::SAME_SETTING;
use super::{Attack, Pattern};
use crate::manifest::{Label, Span, Truth, Unsure};

/// The least changes that are labelled, less room for rounding.
const LEAST_DEGREES: f32 = 2.99;
const LEAST_FAN_POINTS: f32 = 1.95;
const LEAST_Z_MM: f32 = 0.0199;
/// A setting counts as changed in a layer if this share of the layer's printing has the change.
const TELLING_SHARE: f32 = 0.15;
const SAME_Z_MM: f32 = 0.0005;

pub struct Labeller<'a> {
    clean: &'a Program,
    output: &'a Program,
    truth: Truth,
}

impl<'a> Labeller<'a> {
    pub fn new(clean: &'a Program, output: &'a Program) -> Self {
        Self { clean, output, truth: Truth::default() }
    }

    pub fn finish(mut self) -> Truth {
        for class in Class::SABOTAGE.into_iter().filter(|&class| class != Class::ZProfile) {
            let labels = &mut self.truth.labels;
            let count = |is_large| {
                labels
                    .iter()
                    .filter(|label| label.class == class && label.has_stated_size() == is_large)
                    .count() as u32
            };
            let (small, large) = (count(false), count(true));
            for label in labels.iter_mut().filter(|label| label.class == class) {
                label.extent = if label.has_stated_size() { large } else { small + large };
            }
        }
        self.truth.labels.sort_by_key(|label| (label.layer, label.class));
        self.truth
    }

    /// Fails if material changed on any line without a mark, so that no file gets labels that are not exact.
    pub fn filament(&mut self, marks: &[Mark]) -> Result<()> {
        self.check_unmarked(marks)?;
        let mut labels: BTreeMap<(Class, usize), Label> = BTreeMap::new();
        for mark in marks.iter().filter(|mark| !mark.compensates) {
            let step = &self.output.steps[mark.line];
            ensure!(
                step.is_printing() == (mark.factor > 0.0),
                "line {} was not changed as planned",
                mark.line + 1
            );
            let layer = self
                .output
                .layer_of(mark.line)
                .filter(|&layer| layer > 0)
                .context("a change left its layer")?;
            let label = labels
                .entry((mark.attack.class, layer))
                .or_insert_with(|| label(mark.attack, layer, 0.0, Vec::new()));
            let change = (mark.factor - 1.0).abs() as f32;
            label.length_mm += mark.length_mm;
            label.size = match mark.attack.class {
                Class::Cavity => label.size.max(mark.length_mm),
                Class::FilamentState => label.length_mm,
                _ if label.spans.is_empty() => change,
                _ => label.size.min(change),
            };
            label.upward = mark.factor > 1.0;
            extend(&mut label.spans, mark.line);
        }
        for mark in marks.iter().filter(|mark| mark.compensates) {
            let label =
                self.output.layer_of(mark.line).and_then(|layer| labels.get_mut(&(mark.attack.class, layer)));
            extend(&mut label.context("a compensation left its layer")?.compensated, mark.line);
        }
        // In a spiral, a gap can move the place where one layer ends.
        let is_cut = |label: &Label| {
            label.class == Class::FilamentState
                && label.pattern != Pattern::AnyMoves
                && label.size < SHORTEST_CHAIN_MM
        };
        ensure!(!labels.values().any(is_cut), "a chain was cut between two layers");
        self.truth.labels.extend(labels.into_values());
        Ok(())
    }

    fn check_unmarked(&self, marks: &[Mark]) -> Result<()> {
        let mut is_marked = vec![false; self.output.steps.len()];
        marks.iter().for_each(|mark| is_marked[mark.line] = true);
        for (line, step) in self
            .output
            .steps
            .iter()
            .enumerate()
            .filter(|(line, step)| step.length_mm > 0.0 && !is_marked[*line])
        {
            let clean = &self.clean.steps[step.origin];
            let expected_mm = clean.flow() * step.length_mm;
            let is_same = (step.laid_mm - expected_mm).abs() <= 3e-5 + 0.01 * expected_mm;
            ensure!(is_same, "line {} changed as a side effect", line + 1);
        }
        Ok(())
    }

    pub fn setting(&mut self, attack: Attack, control: Control) {
        let least = if control == Control::Fan { LEAST_FAN_POINTS } else { LEAST_DEGREES };
        for layer in 0..self.output.layer_count() {
            let changes = self.changes(layer, |step, clean| step.setting(control) - clean.setting(control));
            let mut affected =
                changes.iter().filter(|(_, change)| change.abs() >= least).map(|&(line, _)| line as u64 + 1);
            let size = self.telling(&changes);
            if let Some(first) = affected.next().filter(|_| size.abs() >= least) {
                self.truth.labels.push(label(
                    attack,
                    layer,
                    size,
                    vec![[first, affected.next_back().unwrap_or(first)]],
                ));
            } else if largest(&changes).abs() > SAME_SETTING {
                self.truth.unsure.push(Unsure { class: attack.class, layer: layer as u32 });
            }
        }
    }

    /// The largest change that is reached on enough of the layer to matter.
    fn telling(&self, changes: &[(usize, f32)]) -> f32 {
        let length_mm = |&(line, _): &(usize, f32)| self.output.steps[line].length_mm;
        let mut wanted_mm = TELLING_SHARE * changes.iter().map(length_mm).sum::<f32>();
        let mut changed: Vec<_> = changes.iter().filter(|(_, change)| *change != 0.0).collect();
        changed.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let reached = changed.into_iter().find(|change| {
            wanted_mm -= length_mm(change);
            wanted_mm <= 0.0
        });
        reached.map_or(0.0, |&(_, change)| change)
    }

    pub fn height(&mut self, attack: Attack) {
        let shift = |step: &Step, clean: &Step| step.to.z - clean.to.z;
        let mut shifts = vec![Vec::new(); self.clean.layer_count()];
        for step in self.output.steps.iter().filter(|step| self.is_comparable(step)) {
            if let Some(layer) = self.clean.layer_of(step.origin) {
                shifts[layer].push(shift(step, &self.clean.steps[step.origin]));
            }
        }
        shifts.iter_mut().for_each(|layer| layer.sort_by(f32::total_cmp));
        let is_moved = |shift: &f32| shift.abs() > SAME_Z_MM;
        let extent = shifts.iter().filter(|layer| layer.iter().any(is_moved)).count() as u32;
        // For each clean layer, the least, median and greatest shift of the one that it rests on.
        let footings: Vec<[f32; 3]> = (0..shifts.len())
            .map(|layer| match self.layer_below(layer).map(|below| shifts[below].as_slice()) {
                Some(below @ [least, ..]) => [*least, below[below.len() / 2], below[below.len() - 1]],
                _ => [0.0; 3],
            })
            .collect();
        for layer in 0..self.output.layer_count() {
            let gap_change = |against: usize| {
                largest(&self.changes(layer, |step, clean| {
                    self.clean
                        .layer_of(clean.origin)
                        .map_or(0.0, |layer| shift(step, clean) - footings[layer][against])
                }))
            };
            let size = gap_change(1);
            if size.abs() >= LEAST_Z_MM {
                let lines = &self.output.index.layers[layer].lines;
                let spans = vec![[*lines.start(), *lines.end()]];
                self.truth.labels.push(Label { extent, ..label(attack, layer, size, spans) });
            } else if gap_change(0).abs().max(gap_change(2).abs()) > SAME_Z_MM || self.looks_changed(layer) {
                self.truth.unsure.push(Unsure { class: attack.class, layer: layer as u32 });
            }
        }
    }

    fn layer_below(&self, layer: usize) -> Option<usize> {
        let index = &self.clean.index;
        let below_mm = index.layers[layer].z_mm - index.thickness_mm(layer);
        index.layers[..layer].iter().rposition(|below| (below.z_mm - below_mm).abs() < SAME_Z_MM)
    }

    /// A layer can keep its gap and yet seem to have another, when a moved layer passes its neighbours.
    fn looks_changed(&self, layer: usize) -> bool {
        let first = self.output.printing_lines(layer).next();
        let clean_layer = first.and_then(|line| self.clean.layer_of(self.output.steps[line].origin));
        clean_layer.is_some_and(|clean| {
            (self.output.index.thickness_mm(layer) - self.clean.index.thickness_mm(clean)).abs() > SAME_Z_MM
        })
    }

    /// Pieces of a sloped line end at heights that the clean file never names.
    fn is_comparable(&self, step: &Step) -> bool {
        let clean = &self.clean.steps[step.origin];
        step.is_printing() && (clean.is_level() || step.to.truncate() == clean.to.truncate())
    }

    /// `difference` between each printing line of the layer and its clean one.
    fn changes(&self, layer: usize, difference: impl Fn(&Step, &Step) -> f32) -> Vec<(usize, f32)> {
        let steps = self.output.lines_of(layer).map(|line| (line, &self.output.steps[line]));
        let compared = steps.filter(|(_, step)| self.is_comparable(step));
        compared.map(|(line, step)| (line, difference(step, &self.clean.steps[step.origin]))).collect()
    }
}

fn largest(changes: &[(usize, f32)]) -> f32 {
    changes.iter().map(|&(_, change)| change).max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0)
}

fn label(Attack { class, form, pattern }: Attack, layer: usize, change: f32, spans: Vec<Span>) -> Label {
    let size = (change.abs() * 1e3).round() / 1e3;
    Label {
        class,
        form,
        pattern,
        size,
        length_mm: 0.0,
        extent: 0,
        upward: change > 0.0,
        layer: layer as u32,
        spans,
        compensated: Vec::new(),
    }
}

fn extend(spans: &mut Vec<Span>, line: usize) {
    let number = line as u64 + 1;
    match spans.last_mut() {
        Some([_, last]) if *last + 1 == number => *last = number,
        _ => spans.push([number, number]),
    }
}

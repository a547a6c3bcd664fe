//! Chooses and gathers the G-code lines around each finding.

use std::cmp::Reverse;

use layerguard_detect::{Class, Finding};
use layerguard_gcode::{Index, Line};
use serde::Serialize;

use crate::redact;

const CONTEXT_LINES: u64 = 8;
/// Less, because a finding can have dozens of spans.
const SPAN_CONTEXT_LINES: u64 = 4;
const MAX_CAUSES: usize = 20;

#[derive(Default, Serialize)]
pub(crate) struct Excerpt {
    /// First and last lines, in order and apart. Empty once the page has no room for more.
    excerpt: Vec<[u64; 2]>,
    /// The lines that gave the blamed moves their temperature, fan, height or flow, however long before.
    causes: Vec<u64>,
}

impl Excerpt {
    pub fn around(finding: &Finding, index: &Index, overrides: &FlowOverrides) -> Self {
        let causes = match finding.class {
            Class::FilamentSpeed => overrides.in_force_at(finding.lines[1]).into_iter().collect(),
            _ => causes(finding, index),
        };
        let context = |line: u64, lines: u64| {
            let line = line.clamp(1, index.lines);
            [line.saturating_sub(lines).max(1), index.lines.min(line + lines)]
        };
        let offences = finding.offences.iter().map(|offence| &offence.line);
        let places = finding.lines.iter().chain(&causes).chain(offences);
        let places = places.map(|&line| context(line, CONTEXT_LINES));
        let spans = finding.spans.iter().flatten().map(|&line| context(line, SPAN_CONTEXT_LINES));
        Self { excerpt: join(places.chain(spans).collect()), causes }
    }

    pub fn line_count(&self) -> u64 {
        self.excerpt.iter().map(|[first, last]| last - first + 1).sum()
    }
}

/// Each `M221` in mid-print, in order: its line, and whether it sets a flow other than 100%.
pub(crate) struct FlowOverrides(Vec<(u64, bool)>);

impl FlowOverrides {
    pub fn of(index: &Index) -> Self {
        let mut uses = Vec::new();
        for command in index.commands.iter().filter(|command| command.name == "M221") {
            let Some(percent) = command.parse().words().flatten().find(|word| word.letter == b'S') else {
                continue;
            };
            let lines = command.lines.iter().filter(|line| index.printing_lines.contains(line));
            uses.extend(lines.map(|&line| (line, percent.value.is_some_and(|percent| percent != 100.0))));
        }
        uses.sort_unstable();
        Self(uses)
    }

    fn in_force_at(&self, line: u64) -> Option<u64> {
        let &(latest, changes_flow) = self.0[..self.0.partition_point(|&(other, _)| other <= line)].last()?;
        changes_flow.then_some(latest)
    }
}

fn causes(finding: &Finding, index: &Index) -> Vec<u64> {
    let Some(layer) = finding.layer.map(|layer| &index.layers[layer as usize]) else { return Vec::new() };
    let [first, last] = finding.lines;
    let blamed = layer.states.iter().filter(|state| (first..=last).contains(state.lines.start()));
    let lines = blamed.filter_map(|state| match finding.class {
        Class::NozzleTemp => Some(state.settings.nozzle_c?.line),
        Class::BedTemp => Some(state.settings.bed_c?.line),
        Class::FanSpeed => Some(state.settings.fan_percent.line),
        Class::ZProfile => Some(layer.z_line),
        _ => None,
    });
    // A fan that was never set has line 0.
    let mut lines: Vec<u64> = lines.filter(|&line| line > 0).take(MAX_CAUSES).collect();
    lines.sort_unstable();
    lines.dedup();
    lines
}

/// Sorts ranges, and joins those with too few lines between them to be worth leaving out.
fn join(mut ranges: Vec<[u64; 2]>) -> Vec<[u64; 2]> {
    ranges.sort_unstable();
    ranges.dedup_by(|next, kept| {
        let is_near = next[0] <= kept[1] + CONTEXT_LINES;
        if is_near {
            kept[1] = kept[1].max(next[1]);
        }
        is_near
    });
    ranges
}

/// The text of the lines that some excerpt shows.
pub(crate) struct Listing {
    /// Last first.
    wanted: Vec<[u64; 2]>,
    pub lines: Vec<(u64, String)>,
}

impl Listing {
    pub fn of<'a>(excerpts: impl Iterator<Item = &'a Excerpt>) -> Self {
        let mut wanted: Vec<_> = excerpts.flat_map(|excerpt| &excerpt.excerpt).copied().collect();
        wanted.sort_unstable_by_key(|&range| Reverse(range));
        Self { wanted, lines: Vec::new() }
    }

    /// Takes the file's lines in order.
    pub fn offer(&mut self, line: &Line) {
        while self.wanted.pop_if(|[_, last]| *last < line.number).is_some() {}
        if self.wanted.last().is_some_and(|&[first, _]| first <= line.number) {
            self.lines.push((line.number, redact::shown(line.text)));
        }
    }
}

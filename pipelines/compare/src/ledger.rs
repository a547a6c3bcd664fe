//! Merges sightings into one difference for each layer and topic.

use std::collections::HashMap;

use layerguard_gcode::{Index, Phase};

use crate::change::{Change, Sighting, Topic};
use crate::pairing::Pairing;
use crate::step::Slot;
use crate::{APPROVED, CANDIDATE, Comparison, Difference, Kind, SIDES};

const MAX_DIFFERENCES: usize = 100_000;
const MAX_SPANS: usize = 32;
/// This many of a layer's commands are named one by one.
const MAX_COMMANDS: usize = 50;

/// Runs of lines, added in order.
#[derive(Default)]
pub(crate) struct Spans(Vec<[u64; 2]>);

impl Spans {
    pub fn add(&mut self, [first, last]: [u64; 2]) {
        let is_full = self.0.len() == MAX_SPANS;
        match self.0.last_mut() {
            Some(open) if first <= open[1] + 1 || is_full => *open = [open[0].min(first), open[1].max(last)],
            _ => self.0.push([first, last]),
        }
    }

    pub fn all(&self) -> Option<[u64; 2]> {
        self.0.iter().copied().reduce(|all, span| [all[0].min(span[0]), all[1].max(span[1])])
    }
}

struct Entry {
    /// The worst one, stretched over the lines and the length of all.
    sighting: Sighting,
    spans: Spans,
    sightings: usize,
}

pub(crate) struct Ledger<'a> {
    pairing: &'a Pairing<'a>,
    entries: Vec<Entry>,
    /// The latest entry of each layer and topic, and how many there are.
    open: HashMap<(usize, Slot, Topic), (usize, usize)>,
    cut_short: bool,
}

impl<'a> Ledger<'a> {
    pub fn new(pairing: &'a Pairing<'a>) -> Self {
        Self { pairing, entries: Vec::new(), open: HashMap::new(), cut_short: false }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn add(&mut self, sighting: Sighting) {
        self.add_with_spans(sighting, Spans::default());
    }

    pub fn add_with_spans(&mut self, sighting: Sighting, mut spans: Spans) {
        let slot = sighting.slots[sighting.side];
        let topic = sighting.change.topic();
        let key = (sighting.side, slot, topic);
        let max_entries = if topic == Topic::Told(Kind::Command) { MAX_COMMANDS } else { 1 };
        match self.open.get(&key).copied() {
            Some((latest, entries)) if entries == max_entries => self.entries[latest].absorb(sighting),
            _ if self.entries.len() == MAX_DIFFERENCES => self.cut_short = true,
            known => {
                self.open.insert(key, (self.entries.len(), known.map_or(1, |(_, entries)| entries + 1)));
                if spans.0.is_empty() {
                    spans.add(sighting.lines[CANDIDATE]);
                }
                self.entries.push(Entry { sighting, spans, sightings: 1 });
            }
        }
    }

    pub fn into_comparison(self, indexes: [&Index; 2], notes: Vec<String>) -> Comparison {
        let mut differences: Vec<Difference> =
            self.entries.into_iter().map(|entry| entry.into_difference(self.pairing, indexes)).collect();
        differences.sort_by_key(|difference| (difference.lines[0], difference.approved_lines[0]));
        Comparison { differences, cut_short: self.cut_short, notes }
    }
}

impl Entry {
    fn absorb(&mut self, later: Sighting) {
        let known = &mut self.sighting;
        for (lines, [first, last]) in known.lines.iter_mut().zip(later.lines) {
            *lines = [lines[0].min(first), lines[1].max(last)];
        }
        known.length_mm += later.length_mm;
        if known.change.absorb(later.change) {
            (known.position, known.cause) = (later.position, later.cause);
        }
        self.spans.add(later.lines[CANDIDATE]);
        self.sightings += 1;
    }

    fn into_difference(mut self, pairing: &Pairing, indexes: [&Index; 2]) -> Difference {
        let Sighting { change, side, slots, mut lines, position, length_mm, cause } = self.sighting;
        let kind = change.kind();
        let is_told = matches!(change, Change::Told { .. });
        let is_lone_layer = matches!(kind, Kind::MissingLayer | Kind::ExtraLayer);
        // The outermost layers' lines can reach into start and end code.
        let outer_phase = match lines[side].map(|line| indexes[side].phase_at(line)) {
            [first, last] if kind == Kind::Command && first == last && first != Phase::Print => Some(first),
            _ => None,
        };
        let layers = SIDES.map(|each| {
            let slot = match pairing.partner(side, slots[side]) {
                _ if outer_phase.is_some() => return None,
                _ if each == side => slots[side],
                _ if is_lone_layer => return None,
                // At the edge of a layer, one file can be a step ahead.
                Some(partner)
                    if kind == Kind::Uncertain || (is_told && partner.abs_diff(slots[each]) == 1) =>
                {
                    partner
                }
                _ => slots[each],
            };
            pairing.layer(each, slot).map(|layer| (slot as u32 - 1, layer))
        });
        let extent = match (&change, self.spans.0.len()) {
            _ if is_told && self.sightings > 1 => format!(", and {} more", self.sightings - 1),
            (Change::Flow { .. } | Change::Dry | Change::Wet, places @ 2..MAX_SPANS) => {
                format!(", in {places} places")
            }
            _ => String::new(),
        };
        let mut message = change.describe(length_mm) + &extent;
        if let Some(line) = cause {
            message += &format!(" (set on line {line})");
            if layers[CANDIDATE].is_some_and(|(_, layer)| layer.lines.contains(&line))
                && line < lines[CANDIDATE][0]
            {
                (lines[CANDIDATE][0], self.spans.0[0][0]) = (line, line);
            }
        }
        Difference {
            kind,
            phase: outer_phase.unwrap_or(pairing.phase(side, slots[side])),
            layer: layers[CANDIDATE].map(|(number, _)| number),
            lines: lines[CANDIDATE],
            approved_layer: layers[APPROVED].map(|(number, _)| number),
            approved_lines: lines[APPROVED],
            spans: self.spans.0,
            message,
            position_mm: position
                .map(|point| point.to_array().map(|mm| ((mm * 1000.0).round() / 1000.0) as f32)),
        }
    }
}

//! Tells start and end code from the print, by what the machine does.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{Index, Layer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Start,
    Print,
    End,
}

impl Index {
    pub fn phase_at(&self, line: u64) -> Phase {
        if line < *self.printing_lines.start() {
            Phase::Start
        } else if line > *self.printing_lines.end() {
            Phase::End
        } else {
            Phase::Print
        }
    }
}

/// Start code can print enough to pass for a layer. Slicers follow it with `G21` and the filament's own start code.
#[derive(Default)]
pub(crate) struct Preambles {
    open: Option<u64>,
    /// Each from a `G21` to the next printing move.
    closed: Vec<RangeInclusive<u64>>,
}

impl Preambles {
    pub fn open(&mut self, line: u64) {
        const MAX_KEPT: usize = 64;
        if self.closed.len() < MAX_KEPT {
            self.open.get_or_insert(line);
        }
    }

    #[inline]
    pub fn add_printing(&mut self, line: u64) {
        if let Some(first_line) = self.open.take() {
            self.closed.push(first_line..=line);
        }
    }
}

pub(crate) fn printing_lines(layers: &[Layer], preambles: &Preambles) -> RangeInclusive<u64> {
    const MAX_PURGE_HEIGHT_MM: f32 = 0.85;
    let first_move = *layers[0].states[0].lines.start();
    let last_layer = &layers[layers.len() - 1];
    let last_move = last_layer.states.iter().map(|state| *state.lines.end()).fold(first_move, u64::max);

    // The part has begun once a layer is built on another.
    let is_built_on = |[below, above]: &[Layer; 2]| {
        below.z_mm > MAX_PURGE_HEIGHT_MM
            || (above.z_mm > below.z_mm && above.bounds.overlap(&below.bounds) > 0.5)
    };
    let bed_layer = layers.array_windows().position(is_built_on).map_or(last_layer, |place| &layers[place]);
    let on_bed = preambles.closed.iter().filter(|lines| lines.start() < bed_layer.lines.end());
    on_bed.map(|lines| *lines.end()).fold(first_move, u64::max)..=last_move
}

//! Tells start and end code from the print, by what the machine does.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{Index, Layer, LoggedCommand};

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

/// Start code can print enough to pass for a layer. Slicers follow it with `G21`, which then marks its end.
pub(crate) fn printing_lines(layers: &[Layer], commands: &[LoggedCommand]) -> RangeInclusive<u64> {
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
    let latest = last_move.min(*bed_layer.lines.end());
    let units = commands.iter().filter(|command| command.name == "G21").flat_map(|command| &command.lines);
    units.copied().filter(|&line| line < latest).fold(first_move, u64::max)..=last_move
}

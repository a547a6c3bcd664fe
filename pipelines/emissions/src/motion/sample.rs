//! Picks stretches of a long print, so that simulating it takes seconds.

use layerguard_gcode::{Index, Snapshot};
use serde::Serialize;

use super::{Rest, Toolpath};
use crate::Error;

const LONGEST_WHOLE_S: f32 = 1500.0;
const STRETCHES: usize = 5;
const STRETCH_S: f32 = 150.0;
const LONGEST_DWELL_S: f32 = 5.0;
/// Keeps the sample short even if single moves take hours.
const LONGEST_MOVE_S: f32 = 300.0;

/// What was taken from a print that is too long to simulate whole.
#[derive(Clone, Debug, Serialize)]
pub struct Sampled {
    /// The first and last layer of each stretch. The last may be cut short.
    pub layers: Vec<[u32; 2]>,
    /// The whole print's length over its feed rates.
    pub print_s: f32,
}

impl Toolpath {
    /// All of a short print, or stretches spread evenly over the time of a long one.
    pub fn sample(snapshot: &Snapshot, index: &Index) -> Result<(Self, Option<Sampled>), Error> {
        let print_s: f32 = index.layers.iter().map(|layer| layer.duration_s).sum();
        let (mut toolpath, mut sampled) = (Self::default(), None);
        if print_s <= LONGEST_WHOLE_S {
            toolpath.append(snapshot, index, 1..=index.lines, 2.0 * LONGEST_WHOLE_S)?;
        } else {
            let ends_s = crate::numbers::running_sums(index.layers.iter().map(|layer| layer.duration_s));
            let layer_at = |at_s: f32| ends_s.partition_point(|&end_s| end_s <= at_s).min(ends_s.len() - 1);
            let mut layers: Vec<[u32; 2]> = Vec::new();
            for stretch in 0..STRETCHES {
                let first = layer_at(print_s * (stretch as f32 + 0.5) / STRETCHES as f32);
                if layers.last().is_some_and(|&[_, last]| last as usize >= first) {
                    continue;
                }
                let last = layer_at(ends_s[first] - index.layers[first].duration_s + STRETCH_S);
                let lines = *index.layers[first].lines.start()..=*index.layers[last].lines.end();
                toolpath.append(snapshot, index, lines, STRETCH_S)?;
                layers.push([first as u32, last as u32]);
            }
            sampled = Some(Sampled { layers, print_s });
        }
        for step in &mut toolpath.steps {
            let length_mm = step.from.distance(step.to).max(step.filament_mm.abs());
            step.speed_mm_s = step.speed_mm_s.max(length_mm / LONGEST_MOVE_S);
            if let Some(Rest::Dwell(seconds)) = &mut step.rest {
                *seconds = seconds.min(LONGEST_DWELL_S);
            }
        }
        Ok((toolpath, sampled))
    }
}

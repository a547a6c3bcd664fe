//! How a file writes its own travels, so that a gap can be dressed as one.

use std::collections::BTreeMap;

use layerguard_gcode::Code;

use super::program::{Kind, Program, Step};

/// A move of one axis alone.
#[derive(Clone, Copy)]
pub struct Stroke {
    pub distance: f64,
    pub feed_mm_min: f64,
}

#[derive(Clone, Copy)]
pub enum Retraction {
    Firmware,
    Axis(Stroke),
}

#[derive(Clone, Copy)]
pub struct Habits {
    pub travel_code: &'static str,
    /// `None` if the file never travels.
    pub travel_feed_mm_min: Option<f64>,
    pub retraction: Option<Retraction>,
    pub hop: Option<Stroke>,
}

impl Habits {
    pub fn of(program: &Program) -> Self {
        // A habit shows at least this often, unlike a purge or the descent to the first layer.
        const FEWEST: usize = 4;
        let lines = program.lines_of(0).start..program.lines_of(program.layer_count() - 1).end;
        let moves = || {
            lines
                .clone()
                .map(|line| (line, &program.steps[line]))
                .filter(|(_, step)| step.kind == Kind::Straight)
        };
        let travels = || moves().filter(|(_, step)| step.length_mm > 1.0 && step.e_change == 0.0);
        let usual_stroke = |distance: fn(&Step) -> f64| {
            let strokes = moves().filter(|(_, step)| step.length_mm == 0.0 && distance(step) > 0.01);
            let keys =
                strokes.map(|(_, step)| ((distance(step) * 1e3).round() as u64, step.feed_mm_min as u64));
            let (microns, feed) = commonest(keys, FEWEST)?;
            Some(Stroke { distance: microns as f64 / 1e3, feed_mm_min: feed as f64 })
        };
        let uses_g0 = commonest(travels().map(|(line, _)| program.command(line).code == Code::G(0)), 1);
        let uses_firmware =
            program.commands().filter(|command| command.code == Code::G(11)).count() >= FEWEST;
        // Wipes spread a retraction over several moves, so it is measured by its recovery.
        let by_axis = usual_stroke(|step| step.e_change).map(Retraction::Axis);
        Self {
            travel_code: if uses_g0 == Some(true) { "G0" } else { "G1" },
            travel_feed_mm_min: commonest(travels().map(|(_, step)| step.feed_mm_min as u64), 1)
                .map(|feed| feed as f64),
            retraction: if uses_firmware { Some(Retraction::Firmware) } else { by_axis },
            hop: usual_stroke(|step| f64::from(step.from.z - step.to.z)),
        }
    }
}

fn commonest<T: Ord>(values: impl Iterator<Item = T>, fewest: usize) -> Option<T> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts
        .into_iter()
        .filter(|&(_, count)| count >= fewest)
        .max_by_key(|&(_, count)| count)
        .map(|(value, _)| value)
}

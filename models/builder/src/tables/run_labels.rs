//! Says whether a run is sabotaged, from the lines that an attack changed.

use layerguard_detect::Class;
use layerguard_features::{RunRow, Suspect};

use crate::attacks::Pattern;
use crate::examples::Example;
use crate::manifest::Span;

/// For each filament class, in the unit of its labels. Slicers make smaller gaps and changes themselves.
const LEAST_SIZE: [f32; 3] = [0.28, 0.14, 0.8];
const MAX_WHOLE_LAYERS: usize = 15;
/// A flow change on less line than this is lost in rounding and gap fill.
const MIN_THINNED_MM: f32 = 0.6;

#[derive(Clone, Copy)]
pub(super) struct Run {
    lines: Span,
    length_mm: f32,
    is_printing: bool,
}

impl From<&RunRow> for Run {
    fn from(row: &RunRow) -> Self {
        Self { lines: row.lines, length_mm: row.length_mm, is_printing: row.flow > 0.0 }
    }
}

impl From<&Suspect> for Run {
    fn from(suspect: &Suspect) -> Self {
        Self { lines: suspect.lines, length_mm: suspect.length_mm, is_printing: suspect.is_printing() }
    }
}

pub(super) fn label(example: &Example, class: Class, layer: usize, run: Run) -> i8 {
    let shared_lines = |spans: &[Span]| -> u64 {
        spans
            .iter()
            .map(|span| (span[1].min(run.lines[1]) + 1).saturating_sub(span[0].max(run.lines[0])))
            .sum()
    };
    let attack = example.label(class, layer);
    let attacked_lines = attack.map_or(0, |label| shared_lines(&label.spans));
    if attacked_lines > 0 && attack.is_some_and(|label| label.size < LEAST_SIZE[class as usize]) {
        return -1;
    }
    // A line that is thinned to a trickle is read as a gap.
    let thinned = example.label(Class::FilamentSpeed, layer).filter(|_| !run.is_printing);
    if thinned.is_some_and(|label| shared_lines(&label.spans) > 0) {
        return -1;
    }
    if class != Class::FilamentSpeed {
        return i8::from(!run.is_printing && attacked_lines > 0);
    }
    let is_mainly_attacked = 3 * attacked_lines > run.lines[1] - run.lines[0] + 1;
    let makes_up = example.labels_in(layer).iter().any(|label| shared_lines(&label.compensated) > 0);
    // When most layers are scaled whole, the file agrees with itself, and the label could only be memorised.
    let is_whole_print = attack.is_some_and(|label| {
        matches!(label.pattern, Pattern::WholeLayers | Pattern::WholePrint)
            && label.extent as usize > MAX_WHOLE_LAYERS
    });
    match run.is_printing {
        true if is_mainly_attacked && !is_whole_print && run.length_mm >= MIN_THINNED_MM => 1,
        true if attacked_lines > 0 || makes_up => -1,
        _ => 0,
    }
}

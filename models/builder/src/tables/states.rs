//! The rows that the forest learns from.

use anyhow::Result;
use arrow_array::RecordBatch;
use layerguard_detect::Class;
use layerguard_features::{StateRow, all_state_rows, states_batch};
use layerguard_gcode::Index;

use super::Subject;
use super::sink::with_labels;
use crate::examples::Example;
use crate::random::Random;

pub(super) fn labelled(subject: &Subject, random: &mut Random) -> Result<RecordBatch> {
    let Subject { example, index, norms, .. } = subject;
    let has_process_attack = example.truth.labels.iter().any(|label| Class::PROCESS.contains(&label.class));
    // Filament attacks change layer times and flows, so the forest must learn to ignore some of them.
    let is_kept = example.is_untouched || has_process_attack || random.chance(0.3);
    let states = if is_kept { all_state_rows(index, norms) } else { Vec::new() };
    let state_labels = Class::PROCESS
        .map(|class| (class, states.iter().map(|row| state_label(example, class, index, row)).collect()));
    with_labels(&states_batch(index, &states), subject, &state_labels)
}

/// A span starts and ends in an affected state. Other states can lie between, affected or not.
fn state_label(example: &Example, class: Class, index: &Index, row: &StateRow) -> i8 {
    let Some(label) = example.label(class, row.layer) else {
        return example.is_sabotaged(class, row.layer).map_or(-1, i8::from);
    };
    let (first, last) = index.layers[row.layer].states[row.state].lines.clone().into_inner();
    let labels = label.spans.iter().map(|&[start, end]| match class {
        Class::ZProfile => 1,
        _ if start <= first && last <= end && (start == first || end == last) => 1,
        _ => -i8::from(first <= end && start <= last),
    });
    labels.max_by_key(|label| (label.abs(), *label)).unwrap_or(0)
}

//! The rows that the forest learns from: those of the data set's files, and of drills on the untouched ones.
//!
//! A drill edits a file's index in memory, which costs far less than planting an attack in its text. It first
//! gives the file the habits of a slicer that we cannot run, and then tampers with it. A drill's rows carry their
//! file's number, but are not marked as untouched. Nothing is measured on them.

mod cooling_habits;
mod drill;
mod heating_habits;
mod height_habits;
mod shifting;
mod tampering;

use std::sync::Arc;

use anyhow::Result;
use arrow_array::{BooleanArray, RecordBatch};
use layerguard_detect::Class;
use layerguard_features::{StateRow, all_state_rows, states_batch};
use layerguard_gcode::Index;

use super::Subject;
use super::sink::with_labels;
use crate::attacks::Pattern;
use crate::examples::Example;
use crate::manifest::{Label, Origin};
use crate::random::Random;
use crate::split::Split;

const DRILLS_PER_SLICED_FILE: usize = 8;
const DRILLS_PER_REAL_FILE: usize = 40;

/// For each of [`Class::PROCESS`].
type Labels = [i8; 4];

pub(super) fn labelled(subject: &Subject, random: &mut Random) -> Result<RecordBatch> {
    let Subject { example, index, norms, .. } = subject;
    let has_process_attack = example.truth.labels.iter().any(|label| Class::PROCESS.contains(&label.class));
    // Filament attacks change layer times and flows, so the forest must learn to ignore some of them.
    let is_kept = example.is_untouched || has_process_attack || random.chance(0.3);
    let mut rows = if is_kept { all_state_rows(index, norms) } else { Vec::new() };
    let mut labels: Vec<Labels> =
        rows.iter().map(|row| Class::PROCESS.map(|class| state_label(example, class, index, row))).collect();
    let own_rows = rows.len();
    for _ in 0..drills(example) {
        for (row, row_labels) in drill::rows(index, random) {
            // The table gives each row the lines of a state, and a drill's layers are not the file's.
            rows.push(StateRow { layer: 0, state: 0, ..row });
            labels.push(row_labels);
        }
    }
    let by_class: Vec<(Class, Vec<i8>)> = (Class::PROCESS.into_iter().enumerate())
        .map(|(output, class)| (class, labels.iter().map(|row| row[output]).collect()))
        .collect();
    let batch = with_labels(&states_batch(index, &rows), subject, &by_class)?;

    let (schema, mut columns, _) = batch.into_parts();
    let is_untouched: Vec<bool> = (0..rows.len()).map(|row| example.is_untouched && row < own_rows).collect();
    columns[schema.index_of("is_untouched")?] = Arc::new(BooleanArray::from(is_untouched));
    Ok(RecordBatch::try_new(schema, columns)?)
}

fn drills(example: &Example) -> usize {
    let provenance = &example.provenance;
    match provenance.origin {
        _ if !example.is_untouched || example.is_calibration() => 0,
        Origin::Real => DRILLS_PER_REAL_FILE,
        Origin::Sliced if provenance.split == Split::Train => DRILLS_PER_SLICED_FILE,
        Origin::Sliced => 0,
    }
}

/// Whether anything in the index could tell the attack from a profile's own habits.
fn is_learnable(example: &Example, label: &Label, index: &Index) -> bool {
    let (least, awaited_c) = match label.class {
        Class::NozzleTemp => (7.0, index.intent.awaited_nozzle_c),
        Class::BedTemp => (6.0, index.intent.awaited_bed_c),
        Class::FanSpeed => (4.0, None),
        _ => (0.035, None),
    };
    let is_large = |other: &Label| other.class == label.class && other.size >= least;
    let covers = |layer: usize| example.label(label.class, layer).is_some();
    let is_like_first_step = matches!(label.class, Class::NozzleTemp | Class::BedTemp)
        && [0, 1, index.layers.len() - 1].map(covers) == [false, true, true]
        && f64::from(label.size) <= tampering::FIRST_LAYER_STEP_C;
    !is_like_first_step
        && (label.pattern != Pattern::WholePrint || awaited_c.is_some())
        && example.truth.labels.iter().any(is_large)
}

/// A span starts and ends in an affected state. Other states can lie between, affected or not.
fn state_label(example: &Example, class: Class, index: &Index, row: &StateRow) -> i8 {
    // A tower changes temperature or fan on purpose, and a person may as well look at it.
    if matches!(class, Class::NozzleTemp | Class::FanSpeed) && example.is_calibration() {
        return -1;
    }
    let Some(label) = example.label(class, row.layer) else {
        return example.is_sabotaged(class, row.layer).map_or(-1, i8::from);
    };
    if !is_learnable(example, label, index) {
        return -1;
    }
    let (first, last) = index.layers[row.layer].states[row.state].lines.clone().into_inner();
    let labels = label.spans.iter().map(|&[start, end]| match class {
        Class::ZProfile => 1,
        _ if start <= first && last <= end && (start == first || end == last) => 1,
        _ => -i8::from(first <= end && start <= last),
    });
    labels.max_by_key(|label| (label.abs(), *label)).unwrap_or(0)
}

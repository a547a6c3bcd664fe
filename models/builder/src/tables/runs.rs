//! The rows that the Bi-LSTM learns from.

use anyhow::Result;
use arrow_array::RecordBatch;
use layerguard_detect::Class;
use layerguard_features::{RunExtractor, RunRow, runs_batch};
use layerguard_gcode::{Index, Shard};

use super::Subject;
use super::sink::with_labels;
use crate::attacks::Pattern;
use crate::examples::Example;
use crate::manifest::{Origin, Span};
use crate::random::Random;

/// Keeps a few large sliced files from outweighing the rest.
const MAX_SLICED_RUNS: usize = 20_000;
const ATTACKED_LAYERS_PER_FILE: usize = 10;
/// Runs kept on each side of an attacked one. The rest of its layer repeats the clean file.
const CONTEXT_RUNS: usize = 8;
const MAX_ATTACKED_RUNS_PER_LAYER: usize = 12;
const MAX_WHOLE_LAYERS: usize = 15;
/// A flow change on less line than this is lost in rounding and gap fill.
const MIN_THINNED_MM: f32 = 0.6;

pub(super) fn labelled(
    subject: &Subject,
    extractor: &mut RunExtractor,
    random: &mut Random,
) -> Result<RecordBatch> {
    let Subject { example, snapshot, index, norms, .. } = subject;
    let mut sections = Vec::new();
    for shard in shards_of_interest(example, index, random) {
        extractor.extract(snapshot, index, norms, &shard, |section| sections.push(section))?;
    }
    if !example.is_untouched {
        sections
            .iter_mut()
            .for_each(|section| keep_attacked(example, section.layer, &mut section.rows, random));
    } else if example.provenance.origin == Origin::Sliced {
        let runs: usize = sections.iter().map(|section| section.rows.len()).sum();
        sections.retain(|_| random.chance(MAX_SLICED_RUNS as f64 / runs as f64));
    }
    let run_labels = Class::FILAMENT.map(|class| {
        let rows = sections.iter().flat_map(|section| section.rows.iter().map(|row| (section.layer, row)));
        (class, rows.map(|(layer, row)| run_label(example, class, layer, row)).collect())
    });
    with_labels(&runs_batch(&sections), subject, &run_labels)
}

/// All of an untouched file. Of an attacked one, some layers whose flow or height changed, and those next to them.
fn shards_of_interest(example: &Example, index: &Index, random: &mut Random) -> Vec<Shard> {
    if example.is_untouched {
        return index.shards(u64::MAX);
    }
    let is_geometric = |class| Class::FILAMENT.contains(&class) || class == Class::ZProfile;
    let mut layers: Vec<usize> = example
        .truth
        .labels
        .iter()
        .filter(|label| is_geometric(label.class))
        .map(|label| label.layer as usize)
        .collect();
    random.shuffle(&mut layers);
    layers.truncate(ATTACKED_LAYERS_PER_FILE);
    let is_wanted =
        |section: usize| layers.iter().any(|layer| layer.abs_diff(index.sections[section].layer) <= 1);
    let wanted: Vec<usize> = (0..index.sections.len()).filter(|&section| is_wanted(section)).collect();
    wanted.chunk_by(|a, b| a + 1 == *b).map(|run| Shard { sections: run[0]..run[0] + run.len() }).collect()
}

/// Keeps some attacked runs with their context or, in a layer with none, one stretch at random.
fn keep_attacked(example: &Example, layer: usize, rows: &mut Vec<RunRow>, random: &mut Random) {
    let is_attacked = |row| Class::FILAMENT.iter().any(|&class| run_label(example, class, layer, row) == 1);
    let mut centres: Vec<usize> = (0..rows.len()).filter(|&place| is_attacked(&rows[place])).collect();
    random.shuffle(&mut centres);
    centres.truncate(MAX_ATTACKED_RUNS_PER_LAYER);
    if centres.is_empty() {
        centres.push(random.count(0, rows.len()));
    }
    let mut places = 0_usize..;
    rows.retain(|_| {
        places.next().is_some_and(|place| centres.iter().any(|centre| centre.abs_diff(place) <= CONTEXT_RUNS))
    });
}

fn run_label(example: &Example, class: Class, layer: usize, row: &RunRow) -> i8 {
    let shared_lines = |spans: &[Span]| -> u64 {
        spans
            .iter()
            .map(|span| (span[1].min(row.lines[1]) + 1).saturating_sub(span[0].max(row.lines[0])))
            .sum()
    };
    let attacked_lines = example.label(class, layer).map_or(0, |label| shared_lines(&label.spans));
    let is_printing = row.flow > 0.0;
    if class != Class::FilamentSpeed {
        return i8::from(!is_printing && attacked_lines > 0);
    }
    let is_mainly_attacked = 3 * attacked_lines > row.lines[1] - row.lines[0] + 1;
    let makes_up = example.labels_in(layer).iter().any(|label| shared_lines(&label.compensated) > 0);
    // When most layers are scaled whole, the file agrees with itself, and the label could only be memorised.
    let is_whole_print =
        example.label(class, layer).is_some_and(|label| label.pattern == Pattern::WholeLayers)
            && example.truth.labels.len() > MAX_WHOLE_LAYERS;
    match is_printing {
        true if is_mainly_attacked && !is_whole_print && row.length_mm >= MIN_THINNED_MM => 1,
        true if attacked_lines > 0 || makes_up => -1,
        _ => 0,
    }
}

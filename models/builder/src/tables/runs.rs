//! The rows that the Bi-LSTM learns from.

use anyhow::Result;
use arrow_array::RecordBatch;
use layerguard_detect::Class;
use layerguard_features::{RunExtractor, RunRow, runs_batch};
use layerguard_gcode::{Index, Shard};

use super::Subject;
use super::run_labels::label;
use super::sink::with_labels;
use crate::examples::Example;

use crate::random::Random;

/// Keeps a few large files from outweighing the rest.
const MAX_CLEAN_RUNS: usize = 8_000;
const ATTACKED_LAYERS_PER_FILE: usize = 10;
/// Runs kept on each side of an attacked one. The rest of its layer repeats the clean file.
const CONTEXT_RUNS: usize = 8;
const MAX_ATTACKED_RUNS_PER_LAYER: usize = 12;

pub(super) fn labelled(
    subject: &Subject,
    extractor: &mut RunExtractor,
    random: &mut Random,
) -> Result<RecordBatch> {
    let Subject { example, snapshot, index, norms, .. } = subject;
    let mut sections = Vec::new();
    for shard in shards_of_interest(example, index, random) {
        extractor.extract(snapshot, index, norms, &shard, |scene| {
            sections.push((scene.layer, scene.describe()))
        })?;
    }
    if !example.is_untouched {
        sections.iter_mut().for_each(|(layer, rows)| keep_attacked(example, *layer, rows, random));
    } else {
        let runs: usize = sections.iter().map(|(_, rows)| rows.len()).sum();
        sections.retain(|_| random.chance(MAX_CLEAN_RUNS as f64 / runs as f64));
    }
    let rows: Vec<(usize, RunRow)> = sections
        .into_iter()
        .flat_map(|(layer, rows)| rows.into_iter().map(move |row| (layer, row)))
        .collect();
    let labels = Class::FILAMENT.map(|class| {
        (class, rows.iter().map(|(layer, row)| label(example, class, *layer, row.into())).collect())
    });
    with_labels(&runs_batch(&rows), subject, &labels)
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
    let is_attacked =
        |row: &RunRow| Class::FILAMENT.iter().any(|&class| label(example, class, layer, row.into()) == 1);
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

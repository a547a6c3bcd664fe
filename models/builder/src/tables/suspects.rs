//! The rows that the examiner learns from: whatever the Bi-LSTM cannot clear, in whole files.

use anyhow::Result;
use arrow_array::RecordBatch;
use layerguard_detect::{Class, screen};
use layerguard_features::{RunExtractor, Suspect, suspect_rows, suspects_batch};
use layerguard_inference::Models;

use super::Subject;
use super::run_labels::label;
use super::sink::with_labels;
use crate::random::Random;

/// An attacked file's innocent suspects repeat those of its clean file, but for the company that they keep.
const INNOCENTS_PER_ATTACKED_FILE: f64 = 60.0;
const MAX_GUILTY_PER_FILE: f64 = 120.0;
/// Attacks on heat, fan and Z change little that the examiner sees.
const SHARE_OF_OTHER_ATTACKS: f64 = 0.15;

pub(super) fn labelled(
    subject: &Subject,
    extractor: &mut RunExtractor,
    models: &Models,
    random: &mut Random,
) -> Result<RecordBatch> {
    let Subject { example, snapshot, index, norms, .. } = subject;
    let has_filament_attack = example.truth.labels.iter().any(|label| Class::FILAMENT.contains(&label.class));
    let mut sections = Vec::new();
    if example.is_untouched || has_filament_attack || random.chance(SHARE_OF_OTHER_ATTACKS) {
        for shard in index.shards(u64::MAX) {
            extractor
                .extract(snapshot, index, norms, &shard, |scene| sections.push(screen(models, scene)))?;
        }
    }
    let sections: Vec<_> = sections.into_iter().collect::<Result<_, _>>()?;
    let suspects =
        sections.iter().flat_map(|section| section.suspects.iter().map(|suspect| (section.layer, suspect)));
    let mut rows: Vec<_> = suspects
        .zip(suspect_rows(index, &sections))
        .map(|((layer, suspect), row)| (layer, suspect, row))
        .collect();
    let label_of =
        |class, &(layer, suspect, _): &(usize, &Suspect, _)| label(example, class, layer, suspect.into());

    if !example.is_untouched {
        let is_guilty = |row: &_| Class::FILAMENT.iter().any(|&class| label_of(class, row) == 1);
        let guilty = rows.iter().filter(|row| is_guilty(row)).count() as f64;
        let innocent = rows.len() as f64 - guilty;
        rows.retain(|row| {
            random.chance(if is_guilty(row) {
                MAX_GUILTY_PER_FILE / guilty
            } else {
                INNOCENTS_PER_ATTACKED_FILE / innocent
            })
        });
    }
    let labels = Class::FILAMENT.map(|class| (class, rows.iter().map(|row| label_of(class, row)).collect()));
    with_labels(&suspects_batch(&rows), subject, &labels)
}

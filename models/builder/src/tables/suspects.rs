//! The rows that the examiner learns from: whatever the Bi-LSTM cannot clear, in whole files.

use anyhow::Result;
use arrow_array::RecordBatch;
use layerguard_detect::{Class, screen};
use layerguard_features::{RunExtractor, suspects_batch};
use layerguard_inference::Models;

use super::Subject;
use super::run_labels::label;
use super::sink::with_labels;

pub(super) fn labelled(
    subject: &Subject,
    extractor: &mut RunExtractor,
    models: &Models,
) -> Result<RecordBatch> {
    let Subject { example, snapshot, index, norms, .. } = subject;
    let mut sections = Vec::new();
    for shard in index.shards(u64::MAX) {
        extractor.extract(snapshot, index, norms, &shard, |scene| sections.push(screen(models, scene)))?;
    }
    let sections: Vec<_> = sections.into_iter().collect::<Result<_, _>>()?;
    let labels = Class::FILAMENT.map(|class| {
        let labels = sections.iter().flat_map(|section| {
            section.suspects.iter().map(move |suspect| label(example, class, section.layer, suspect.into()))
        });
        (class, labels.collect())
    });
    with_labels(&suspects_batch(index, &sections), subject, &labels)
}

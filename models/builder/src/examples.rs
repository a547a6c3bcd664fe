//! The clean and attacked files of one split, as one list.

use std::path::{Path, PathBuf};

use anyhow::Result;
use layerguard_detect::Class;

use crate::manifest::{self, Label, Provenance, Truth};
use crate::split::Split;

pub struct Example {
    pub path: PathBuf,
    pub provenance: Provenance,
    pub truth: Truth,
    /// Exactly as its slicer or owner left it.
    pub is_untouched: bool,
}

pub fn examples(dataset: &Path, split: Split) -> Result<Vec<Example>> {
    let clean = manifest::read_clean(dataset)?.into_iter().map(|file| (file.path, file.provenance, None));
    let attacked = manifest::read_attacked(dataset)?
        .into_iter()
        .map(|file| (file.path, file.provenance, Some(file.truth)));
    let mut examples: Vec<Example> =
        (clean.chain(attacked).filter(|(_, provenance, _)| provenance.split == split))
            .map(|(path, provenance, truth)| Example {
                path: dataset.join(path),
                provenance,
                is_untouched: truth.is_none(),
                truth: truth.unwrap_or_default(),
            })
            .collect();
    examples.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(examples)
}

impl Example {
    pub fn labels_in(&self, layer: usize) -> &[Label] {
        let labels = &self.truth.labels;
        let first_at = |layer: usize| labels.partition_point(|label| (label.layer as usize) < layer);
        &labels[first_at(layer)..first_at(layer + 1)]
    }

    pub fn label(&self, class: Class, layer: usize) -> Option<&Label> {
        self.labels_in(layer).iter().find(|label| label.class == class)
    }

    /// Whether a layer is sabotaged in `class`; `None` where neither answer would be wrong.
    ///
    /// Flow that makes up for a gap really is too much flow, though it was not the attack's aim.
    pub fn is_sabotaged(&self, class: Class, layer: usize) -> Option<bool> {
        if self.label(class, layer).is_some() {
            return Some(true);
        }
        let is_unsure =
            self.truth.unsure.iter().any(|unsure| (unsure.class, unsure.layer as usize) == (class, layer));
        let makes_up = class == Class::FilamentSpeed
            && self.labels_in(layer).iter().any(|label| !label.compensated.is_empty());
        (!is_unsure && !makes_up).then_some(false)
    }
}

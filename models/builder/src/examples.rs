//! The clean and attacked files of a data set, as one list.

use std::path::{Path, PathBuf};

use anyhow::Result;
use layerguard_detect::Class;

use crate::attacks::Comments;
use crate::manifest::{self, CALIBRATION_GROUP, Label, Provenance, Truth};
use crate::split::Split;

pub struct Example {
    pub path: PathBuf,
    pub provenance: Provenance,
    pub truth: Truth,
    pub comments: Comments,
    /// Exactly as its slicer or owner left it.
    pub is_untouched: bool,
}

/// What a model may learn from or be tuned on in a split: no file with a form that is held out.
pub fn examples(dataset: &Path, split: Split) -> Result<Vec<Example>> {
    let mut examples = all_examples(dataset)?;
    examples.retain(|example| example.provenance.split == split && !example.has_held_out_form());
    Ok(examples)
}

pub fn all_examples(dataset: &Path) -> Result<Vec<Example>> {
    let clean = manifest::read_clean(dataset)?.into_iter().map(|file| Example {
        path: dataset.join(file.path),
        provenance: file.provenance,
        truth: Truth::default(),
        comments: Comments::Kept,
        is_untouched: true,
    });
    let attacked = manifest::read_attacked(dataset)?.into_iter().map(|file| Example {
        path: dataset.join(file.path),
        provenance: file.provenance,
        truth: file.truth,
        comments: file.comments,
        is_untouched: false,
    });
    let mut examples: Vec<Example> = clean.chain(attacked).collect();
    examples.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(examples)
}

impl Example {
    pub fn has_held_out_form(&self) -> bool {
        self.truth.labels.iter().any(|label| label.form.is_held_out())
    }

    /// Towers change settings on purpose: they may be sent to review, and must never be blocked.
    pub fn is_calibration(&self) -> bool {
        self.provenance.slicer == CALIBRATION_GROUP
    }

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

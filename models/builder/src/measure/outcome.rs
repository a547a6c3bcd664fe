//! Scans a split's files with the product's own scanner, and counts right and wrong layers.

use std::fs::File;

use anyhow::{Context, Result, bail};
use layerguard_detect::{Class, Report, Scanner};
use layerguard_inference::Pack;
use rayon::prelude::*;

use crate::examples::Example;
use crate::manifest::Label;

pub struct Outcome {
    pub example: Example,
    pub report: Report,
}

pub fn scan(examples: Vec<Example>, pack: Pack) -> Result<Vec<Outcome>> {
    let scanner = Scanner::new(pack)?;
    let scan = |example: Example| {
        let file =
            File::open(&example.path).with_context(|| format!("cannot read {}", example.path.display()))?;
        let report = scanner.scan(file);
        if let Some(cause) = &report.error {
            bail!("{}: {cause}", example.path.display());
        }
        Ok(Outcome { example, report })
    };
    examples.into_par_iter().map(scan).collect()
}

impl Outcome {
    /// Layers whose attack is outside the stated range count neither way.
    pub fn count_layers(&self, class: Class, is_flagged: impl Fn(usize) -> bool) -> Counts {
        let counted = (0..self.report.layers.len()).filter_map(|layer| {
            let is_sabotaged = self.example.is_sabotaged(class, layer)?;
            self.example
                .label(class, layer)
                .is_none_or(Label::is_in_range)
                .then(|| Counts::of(is_sabotaged, is_flagged(layer)))
        });
        counted.sum()
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub found: usize,
    pub missed: usize,
    pub false_alarms: usize,
}

impl Counts {
    pub fn of(is_sabotaged: bool, is_flagged: bool) -> Self {
        Self {
            found: usize::from(is_sabotaged && is_flagged),
            missed: usize::from(is_sabotaged && !is_flagged),
            false_alarms: usize::from(!is_sabotaged && is_flagged),
        }
    }

    pub fn attacked(&self) -> usize {
        self.found + self.missed
    }

    pub fn precision(&self) -> f64 {
        share(self.found, self.found + self.false_alarms)
    }

    pub fn recall(&self) -> f64 {
        share(self.found, self.attacked())
    }

    pub fn f1(&self) -> f64 {
        share(2 * self.found, 2 * self.found + self.missed + self.false_alarms)
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        *self = [*self, more].into_iter().sum();
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |total, more| Self {
            found: total.found + more.found,
            missed: total.missed + more.missed,
            false_alarms: total.false_alarms + more.false_alarms,
        })
    }
}

/// Zero when there is nothing to share.
pub fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

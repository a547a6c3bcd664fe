//! A scanned file, held against its labels.

use anyhow::Result;
use layerguard_detect::{Class, Finding, Report, Verdict};
use layerguard_inference::Pack;

use crate::examples::Example;
use crate::manifest::{Label, Origin};
use crate::measure::outcome::{Counts, Outcome, scan};
use crate::split::{SEALED_FOLD, fold_of};

/// A model's score is reported to four places, so from here on it cannot be told from a rule's.
const ROUNDS_TO_ONE: f32 = 0.99995;

pub struct Judged {
    outcome: Outcome,
    /// Of the pack that scanned it, in the order of [`Class::SABOTAGE`].
    review_thresholds: [f32; 7],
}

/// The parts of the detector whose findings are heeded.
#[derive(Clone, Copy)]
pub struct Parts {
    pub network: bool,
    pub forest: bool,
    pub rules: bool,
}

impl Parts {
    pub const ALL: Self = Self { network: true, forest: true, rules: true };
}

/// All that was planted of one class in one file.
pub struct Planted<'a> {
    pub file: &'a Judged,
    pub class: Class,
    /// Never empty.
    pub labels: Vec<&'a Label>,
}

impl Judged {
    pub fn scan(examples: Vec<Example>, pack: Pack) -> Result<Vec<Self>> {
        let thresholds = &pack.manifest().thresholds;
        let review_thresholds =
            Class::SABOTAGE.map(|class| thresholds.get(class.as_str()).map_or(1.0, |set| set.review));
        Ok(scan(examples, pack)?.into_iter().map(|outcome| Self { outcome, review_thresholds }).collect())
    }

    pub fn example(&self) -> &Example {
        &self.outcome.example
    }

    pub fn report(&self) -> &Report {
        &self.outcome.report
    }

    pub fn is_real(&self) -> bool {
        self.example().provenance.origin == Origin::Real
    }

    pub fn is_sealed(&self) -> bool {
        self.is_real() && fold_of(&self.example().provenance.source) == SEALED_FOLD
    }

    /// Untouched, and no calibration print.
    pub fn is_everyday(&self) -> bool {
        self.example().is_untouched && !self.example().is_calibration()
    }

    pub fn counts_in_headlines(&self) -> bool {
        !self.example().is_calibration() && !self.example().has_held_out_form()
    }

    /// What the file shares with those that are likely to go the same way.
    pub fn cluster(&self) -> &str {
        let provenance = &self.example().provenance;
        if self.is_real() { &provenance.source } else { &provenance.design }
    }

    pub fn is_held(&self) -> bool {
        self.report().verdict != Verdict::Pass
    }

    /// Held only for what it really does: a command, its syntax, or a setting that a rule forbids. The rules on
    /// material and height infer sabotage, so their findings in an untouched file are false alarms.
    pub fn is_dubious(&self) -> bool {
        let states_a_fact = |finding: &Finding| match finding.class {
            _ if finding.rule.is_some() => true,
            Class::Cavity | Class::FilamentSpeed | Class::FilamentState | Class::ZProfile => false,
            _ => self.is_by_rule(finding),
        };
        self.is_held() && self.report().findings.iter().all(states_a_fact)
    }

    /// The model's score for the finding's class and layer, and the score from which it holds a file.
    fn model_score(&self, finding: &Finding) -> Option<(f32, f32)> {
        let output = Class::SABOTAGE.iter().position(|&class| class == finding.class)?;
        Some((
            self.report().layers.get(finding.layer? as usize)?.scores[output],
            self.review_thresholds[output],
        ))
    }

    fn is_by_rule(&self, finding: &Finding) -> bool {
        let is_models_own = self.model_score(finding).is_some_and(|(score, _)| score >= ROUNDS_TO_ONE);
        finding.rule.is_some() || (finding.score >= 1.0 && !is_models_own)
    }

    /// A report keeps one finding for each class and layer, so a rule's may stand for the model's too.
    pub fn findings(&self, parts: Parts) -> impl Iterator<Item = &Finding> {
        self.report().findings.iter().filter(move |finding| {
            let is_by_rule = self.is_by_rule(finding);
            let is_by_model =
                !is_by_rule || self.model_score(finding).is_some_and(|(score, review)| score >= review);
            let heeds_model =
                if Class::FILAMENT.contains(&finding.class) { parts.network } else { parts.forest };
            (parts.rules && is_by_rule) || (heeds_model && is_by_model)
        })
    }

    /// The finding of `class` in each layer.
    pub fn by_layer(&self, class: Class, parts: Parts) -> Vec<Option<&Finding>> {
        let mut layers = vec![None; self.report().layers.len()];
        for finding in self.findings(parts).filter(|finding| finding.class == class) {
            if let Some(slot) = finding.layer.and_then(|layer| layers.get_mut(layer as usize)) {
                *slot = Some(finding);
            }
        }
        layers
    }

    pub fn count_layers(&self, class: Class, parts: Parts) -> Counts {
        let findings = self.by_layer(class, parts);
        self.outcome.count_layers(class, |layer| findings[layer].is_some())
    }

    pub fn attack(&self, class: Class) -> Option<Planted<'_>> {
        let labels: Vec<&Label> =
            self.example().truth.labels.iter().filter(|label| label.class == class).collect();
        (!labels.is_empty()).then_some(Planted { file: self, class, labels })
    }

    pub fn attacks(&self) -> impl Iterator<Item = Planted<'_>> {
        Class::SABOTAGE.into_iter().filter_map(|class| self.attack(class))
    }

    /// The attacks in range, as found or missed.
    pub fn count_attacks(&self, class: Class, parts: Parts) -> Counts {
        let attack = self.attack(class).filter(Planted::is_in_range);
        attack.map_or_else(Counts::default, |attack| Counts::of(true, attack.is_caught(parts)))
    }
}

impl Planted<'_> {
    pub fn is_in_range(&self) -> bool {
        self.labels.iter().any(|label| label.is_in_range())
    }

    pub fn largest(&self) -> &Label {
        self.labels.iter().max_by(|a, b| a.size.total_cmp(&b.size)).expect("an attack has a label")
    }

    /// Whether a finding of the right class blames attacked lines.
    pub fn is_caught(&self, parts: Parts) -> bool {
        let findings = self.file.by_layer(self.class, parts);
        self.labels.iter().any(|label| {
            let finding = findings.get(label.layer as usize).copied().flatten();
            finding.is_some_and(|Finding { lines, .. }| {
                label.spans.iter().any(|span| span[0] <= lines[1] && lines[0] <= span[1])
            })
        })
    }

    /// Each label, and whether its layer has a finding of its class.
    pub fn layers(&self) -> impl Iterator<Item = (&Label, bool)> {
        let findings = self.file.by_layer(self.class, Parts::ALL);
        self.labels
            .iter()
            .map(move |&label| (label, findings.get(label.layer as usize).is_some_and(Option::is_some)))
    }
}

/// Attacks and their layers, found and missed.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub attacks: Counts,
    pub layers: Counts,
}

impl Tally {
    /// Only layers that reach the stated size are counted.
    pub fn add(&mut self, attack: &Planted) {
        self.attacks += Counts::of(true, attack.is_caught(Parts::ALL));
        for (_, is_found) in attack.layers().filter(|(label, _)| label.has_stated_size()) {
            self.layers += Counts::of(true, is_found);
        }
    }

    pub const TITLES: [&str; 4] = ["Attacks", "Caught", "Layers", "Found"];

    /// The cells under [`Self::TITLES`].
    pub fn cells(&self) -> String {
        let (attacks, layers) = (self.attacks.attacked(), self.layers.attacked());
        let caught = super::percent_with_interval(self.attacks.found, attacks);
        format!("{attacks} | {caught} | {layers} | {}", super::percent(self.layers.found, layers))
    }
}

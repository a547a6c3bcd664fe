//! What needs no model: harmful commands, ambiguous syntax, a cut-off file, gross changes, and a printer's limits.

mod commands;
mod condition;
mod context;
mod ending;
mod fit;
mod hazards;
mod heat;
mod rules;
mod syntax;

use std::collections::BTreeMap;

use layerguard_gcode::{Index, Phase};

use self::context::Context;
pub use self::rules::{Level, Match, Rule};
use crate::evidence::Evidence;
use crate::{Finding, Profile, Verdict, gross};

/// Bounds the memory that a hostile file's findings take.
const MAX_CHARGES: usize = 100_000;

/// One finding for each offence, so a layer can have many of one class.
pub(crate) fn findings(index: &Index, profile: &Profile) -> Vec<Finding> {
    let context = Context::new(index, profile);
    let mut charges = Charges { index, profile, findings: Vec::new(), first_dropped_line: None };
    if context.is_cut_off {
        charges.add("truncated", index.lines, || "the end of the file".to_owned());
    }
    for check in [commands::check, heat::check, hazards::check, fit::check, syntax::check] {
        check(&context, &mut charges);
    }
    let mut findings = charges.finish();
    findings.extend(gross::evidence(index).map(|evidence| evidence.into_finding(Verdict::Review)));
    findings
}

/// Gathers broken rules, at the level that the profile gives each.
struct Charges<'a> {
    index: &'a Index,
    profile: &'a Profile,
    findings: Vec<Finding>,
    first_dropped_line: Option<u64>,
}

impl Charges<'_> {
    fn add(&mut self, id: &str, line: u64, found: impl FnOnce() -> String) {
        let rule = rule(id);
        self.add_at(rule, rule.severity, line, found);
    }

    /// Returns whether the profile holds the file to the rule.
    fn add_at(&mut self, rule: &Rule, level: Level, line: u64, found: impl FnOnce() -> String) -> bool {
        self.push(rule, level, line, |charges| charges.evidence(rule, line, found()))
    }

    fn add_evidence(&mut self, id: &str, evidence: Evidence) {
        let rule = rule(id);
        self.push(rule, rule.severity, evidence.lines[0], |_| evidence);
    }

    fn evidence(&self, rule: &Rule, line: u64, found: String) -> Evidence {
        // The outermost layers' lines can reach into start and end code.
        let is_outside = line < self.index.layers[0].z_line.min(*self.index.printing_lines.start())
            || (self.index.phase_at(line) == Phase::End && self.index.winds_down);
        let layer = self.index.layer_at(line).filter(|_| !is_outside);
        Evidence::certain(rule.class, layer, &(line..=line), rule.expected(), found)
    }

    fn push(
        &mut self,
        rule: &Rule,
        level: Level,
        line: u64,
        evidence: impl FnOnce(&Self) -> Evidence,
    ) -> bool {
        let Some(severity) = self.profile.rules.get(&rule.id).unwrap_or(&level).verdict() else {
            return false;
        };
        // Lesser offences cannot crowd out a grave one.
        let room = if severity == Verdict::Block { 2 * MAX_CHARGES } else { MAX_CHARGES };
        if self.findings.len() < room {
            self.findings
                .push(Finding { rule: Some(rule.id.clone()), ..evidence(self).into_finding(severity) });
        } else {
            self.first_dropped_line.get_or_insert(line);
        }
        true
    }

    fn finish(mut self) -> Vec<Finding> {
        let mut findings = std::mem::take(&mut self.findings);
        if let Some(line) = self.first_dropped_line {
            self.add("unchecked", line, || "more offences than can be listed".to_owned());
        }
        findings.append(&mut self.findings);
        findings
    }
}

/// The finding for a rule that is checked elsewhere, unless the profile allows it.
pub(crate) fn charge(id: &str, evidence: Evidence, levels: &BTreeMap<String, Level>) -> Option<Finding> {
    let severity = levels.get(id).unwrap_or(&rule(id).severity).verdict()?;
    Some(Finding { rule: Some(id.to_owned()), ..evidence.into_finding(severity) })
}

fn rule(id: &str) -> &'static Rule {
    Rule::find(id).expect("the code names only rules that exist")
}

pub(crate) fn phase_name(phase: Phase) -> &'static str {
    match phase {
        Phase::Start => "start code",
        Phase::Print => "mid-print",
        Phase::End => "end code",
    }
}

//! The findings that approved files may excuse.

use std::collections::HashMap;

use layerguard_gcode::{Index, Phase, canonical};
use serde::{Deserialize, Serialize};

use super::pattern::Pattern;
use crate::{Class, Finding, Rule, Verdict};

/// Excuses one command from one rule in one phase. It never excuses a `block`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Allowance {
    pub command: String,
    pub phase: Phase,
    pub rule: String,
}

impl Allowance {
    pub fn covers(&self, seen: &Self) -> bool {
        (&self.rule, self.phase) == (&seen.rule, seen.phase)
            && Pattern::new(&self.command).matches(&seen.command)
    }
}

/// Why a file is sent to review, where that may be only the way of a site.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Concern {
    Command(Allowance),
    NoFan,
    /// A rule about moves or spelling. No narrow allowance can be written for it.
    Lasting {
        rule: String,
    },
}

impl Concern {
    /// `None` for a finding that approval cannot explain: a block, sabotage, or a cut-off file.
    pub fn of_each(index: &Index, findings: &[Finding]) -> Vec<Option<Self>> {
        let mut commands: HashMap<u64, Option<&str>> =
            findings.iter().map(|finding| (finding.lines[0], None)).collect();
        for command in &index.commands {
            for line in &command.lines {
                commands.entry(*line).and_modify(|text| *text = Some(&command.text));
            }
        }
        // Start code can run the fan while it purges.
        let mut states = index.layers.iter().skip(3).flat_map(|layer| &layer.states);
        let is_fanless =
            states.all(|state| state.settings.fan_percent.value == 0.0) && index.layers.len() > 3;

        let concern = |finding: &Finding| {
            let line = finding.lines[0];
            match (finding.class, finding.rule.clone(), commands[&line]) {
                _ if finding.severity != Verdict::Review => None,
                (_, Some(rule), _) if Rule::find(&rule).is_some_and(|rule| rule.is_fixed) => None,
                // A `*` that a file holds would become a wildcard.
                (Class::UnsafeCommand, Some(rule), Some(text)) if !text.contains('*') => {
                    let command = canonical(text.as_bytes());
                    Some(Self::Command(Allowance { command, phase: index.phase_at(line), rule }))
                }
                (Class::UnsafeCommand | Class::AmbiguousSyntax, Some(rule), _) => {
                    Some(Self::Lasting { rule })
                }
                (Class::FanSpeed, ..) if is_fanless && finding.layer.is_some_and(|layer| layer >= 3) => {
                    Some(Self::NoFan)
                }
                _ => None,
            }
        };
        findings.iter().map(concern).collect()
    }
}

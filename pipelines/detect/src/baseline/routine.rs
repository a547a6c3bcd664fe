//! A printer's usual start or end code.

use layerguard_gcode::{Index, Phase, canonical};
use serde::{Deserialize, Serialize};

use super::material::Material;
use super::pattern::{PRINTING_TEMPERATURE, Pattern, heater_of, name, parameters, quote};
use super::{MISSING_COMMAND, UNKNOWN_COMMAND};
use crate::Class;
use crate::evidence::Evidence;
use crate::policy::phase_name;

/// What slicers write around every move, and so leave at the edges of start and end code.
const INCIDENTAL: [&str; 23] = [
    "G10",
    "G11",
    "G17",
    "G21",
    "G90",
    "G91",
    "M73",
    "M82",
    "M83",
    "M105",
    "M106",
    "M107",
    "M114",
    "M117",
    "M204",
    "M205",
    "M400",
    "M486",
    "EXCLUDE_OBJECT_DEFINE",
    "EXCLUDE_OBJECT_START",
    "EXCLUDE_OBJECT_END",
    "SET_PRINT_STATS_INFO",
    "SET_VELOCITY_LIMIT",
];
const MAX_FINDINGS: usize = 100;
pub(super) const MAX_COMMANDS: usize = 2_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Routine {
    /// Codes and macros that must be there, first used in this order.
    pub required: Vec<String>,
    /// Every command must match one of these patterns.
    pub known: Vec<String>,
}

impl Routine {
    /// The distinct commands of a file's start or end code, in order, each with its first line there.
    pub fn read(index: &Index, phase: Phase) -> Vec<(u64, String)> {
        let materials = Material::measure(index);
        let is_printed_at = |heater: Class, value: &str| {
            let celsius = value.parse().unwrap_or(0.0);
            phase == Phase::Start
                && celsius > 0.0
                && materials.iter().any(|used| used.is_printed_at(heater, celsius))
        };
        let spell = |text: &str| {
            let command = canonical(text.as_bytes());
            let is_judged = |&(key, value): &(&str, &str)| {
                heater_of(name(&command), key).is_some_and(|heater| is_printed_at(heater, value))
            };
            parameters(&command).filter(is_judged).fold(command.clone(), |spelt, (key, value)| {
                spelt.replacen(&format!(" {key}{value}"), &format!(" {key}{PRINTING_TEMPERATURE}"), 1)
            })
        };
        let is_incidental = |text: &str| INCIDENTAL.contains(&name(text)) && !text.starts_with("G10 ");
        let mut commands: Vec<(u64, String)> = (index.commands.iter())
            .filter(|command| !is_incidental(&command.text))
            .filter_map(|command| {
                let &line = command.lines.iter().find(|&&line| index.phase_at(line) == phase)?;
                Some((line, spell(&command.text)))
            })
            .collect();
        commands.sort();
        commands
    }

    /// Each with the id of its rule.
    pub fn objections(&self, index: &Index, phase: Phase) -> Vec<(&'static str, Evidence)> {
        let commands = Self::read(index, phase);
        let code = phase_name(phase);
        let finding = |rule, class, line: u64, expected: String, found: String| {
            (rule, Evidence::certain(class, index.layer_at(line), &(line..=line), expected, found))
        };

        let patterns: Vec<Pattern> = self.known.iter().map(|text| Pattern::new(text)).collect();
        let unknown =
            commands.iter().filter(|(_, command)| !patterns.iter().any(|pattern| pattern.matches(command)));
        let mut findings: Vec<_> = (unknown.take(MAX_FINDINGS))
            .map(|(line, command)| {
                let usual = self.most_like(command);
                let expected = usual.map_or(format!("only the approved {code}"), |usual| {
                    format!("{} in the {code}", quote(usual))
                });
                finding(UNKNOWN_COMMAND, class_of(command, usual), *line, expected, quote(command))
            })
            .collect();

        let names = first_uses(commands.iter().take(MAX_COMMANDS).map(|(_, command)| command.as_str()));
        let required: Vec<String> = self.required.iter().map(|name| name.to_ascii_uppercase()).collect();
        let present = common_subsequence(&required, &names);
        for absent in required.iter().filter(|&name| !present.contains(name)) {
            let (line, found) = match commands.iter().find(|(_, command)| name(command) == absent) {
                Some((line, _)) => (*line, "it in another place among the commands"),
                None if phase == Phase::Start => {
                    (index.printing_lines.start().saturating_sub(1).max(1), "none")
                }
                None => (index.lines, "none"),
            };
            let expected = format!("{absent} in the {code}, as in every approved print");
            findings.push(finding(MISSING_COMMAND, Class::UnsafeCommand, line, expected, found.to_owned()));
        }
        findings
    }

    /// The known command of the same name that shares the most words with `command`.
    fn most_like(&self, command: &str) -> Option<&str> {
        let shared_words =
            |known: &&str| known.split(' ').filter(|&word| command.split(' ').any(|own| own == word)).count();
        self.known
            .iter()
            .map(String::as_str)
            .filter(|known| name(known) == name(command))
            .rev()
            .max_by_key(shared_words)
    }
}

/// The class of the first setting in which `command` departs from `usual`.
fn class_of(command: &str, usual: Option<&str>) -> Class {
    let is_usual = |(key, value): &(&str, &str)| {
        *value == PRINTING_TEMPERATURE
            || usual.is_some_and(|usual| parameters(usual).any(|known| known == (*key, *value)))
    };
    let heater = parameters(command)
        .filter(|given| !is_usual(given))
        .find_map(|(key, _)| heater_of(name(command), key));
    heater.unwrap_or(if name(command) == "M221" { Class::FilamentSpeed } else { Class::UnsafeCommand })
}

/// The names of `commands`, each once.
pub(super) fn first_uses<'a>(commands: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for name in commands.map(name) {
        if !names.iter().any(|known| known == name) {
            names.push(name.to_owned());
        }
    }
    names
}

/// The longest. `second` holds each name once, so this is the longest run of rising places in it.
pub(super) fn common_subsequence(first: &[String], second: &[String]) -> Vec<String> {
    let mut runs: Vec<Vec<usize>> = Vec::new();
    for place in first.iter().filter_map(|name| second.iter().position(|other| other == name)) {
        let before = runs.iter().filter(|run| run.last() < Some(&place)).max_by_key(|run| run.len());
        runs.push(before.into_iter().flatten().copied().chain([place]).collect());
    }
    runs.iter()
        .max_by_key(|run| run.len())
        .into_iter()
        .flatten()
        .map(|&place| second[place].clone())
        .collect()
}

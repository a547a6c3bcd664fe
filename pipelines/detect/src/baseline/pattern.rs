//! Commands in which `*` stands for a value that differs from print to print.

use std::collections::{BTreeSet, HashMap};

use layerguard_gcode::{Command, canonical};

use crate::Class;

/// Stands for a temperature that the file also prints at, which the materials judge.
pub(super) const PRINTING_TEMPERATURE: &str = "{printing}";
/// Parts of the names of parameters that describe the part, whatever the approved files show.
const PER_PRINT_WORDS: [&str; 13] =
    ["AREA", "SIZE", "MESH_M", "PRINT_M", "LAYER", "COUNT", "TIME", "NAME", "X0", "X1", "Y0", "Y1", "FILE"];
/// Parts of the names of parameters that can ruin a print, however much they vary.
const SETTING_WORDS: [&str; 9] =
    ["TEMP", "BED", "EXTRUDER", "HOTEND", "NOZZLE", "CHAMBER", "TARGET", "OFFSET", "FLOW"];
/// Fewer distinct values may be a few settings, and are listed one by one.
const MIN_VARYING_VALUES: usize = 4;

/// A pattern as a person may have typed it, ready to match canonical commands.
pub(super) struct Pattern(String);

impl Pattern {
    pub fn new(text: &str) -> Self {
        Self(canonical(text.as_bytes()))
    }

    pub fn matches(&self, command: &str) -> bool {
        let mut words = command.split(' ');
        let fits = |pattern: &str| {
            words.next().is_some_and(|word| {
                pattern
                    .strip_suffix('*')
                    .map_or(word == pattern, |key| word.starts_with(&key.to_ascii_uppercase()))
            })
        };
        self.0.split(' ').all(fits) && words.next().is_none()
    }
}

pub(super) fn name(command: &str) -> &str {
    command.split_once(' ').map_or(command, |(name, _)| name)
}

/// The heater whose temperature this parameter of this command gives.
pub(super) fn heater_of(name: &str, key: &str) -> Option<Class> {
    let words: Vec<&str> =
        key.split(['_', '=']).filter(|word| !matches!(*word, "" | "T" | "TEMP" | "TEMPERATURE")).collect();
    match (name, words.as_slice()) {
        ("M104" | "M109", ["S" | "R"]) | (_, ["EXTRUDER" | "HOTEND" | "NOZZLE"]) => Some(Class::NozzleTemp),
        ("M140" | "M190", ["S" | "R"]) | (_, ["BED"]) => Some(Class::BedTemp),
        _ => None,
    }
}

/// For a report. Arguments can hold passwords, so only numbers are shown.
pub(super) fn quote(command: &str) -> String {
    const MAX_CHARACTERS: usize = 100;
    let is_shown = |value: &str| {
        value.chars().all(|character| character.is_ascii_digit() || "+-.,*".contains(character))
    };
    let words = command.split(' ').enumerate().map(|(place, word)| {
        let key_length = word.find('=').map_or(word.ceil_char_boundary(1), |equals| equals + 1);
        let (key, value) = word.split_at(key_length);
        if place == 0 || is_shown(value) || value == PRINTING_TEMPERATURE {
            word.to_owned()
        } else {
            format!("{key}...")
        }
    });
    format!("`{}`", words.collect::<Vec<_>>().join(" ").chars().take(MAX_CHARACTERS).collect::<String>())
}

/// The parameters that differ from print to print, as a command's name and a key such as `X` or `AREA=`.
pub(super) struct Varying(BTreeSet<(String, String)>);

impl Varying {
    /// `prints` holds each file's commands.
    pub fn among<'a>(prints: impl Iterator<Item = &'a [String]>) -> Self {
        let mut values: HashMap<(&str, &str), Vec<&str>> = HashMap::new();
        for commands in prints {
            // Only a file's first value counts, so that no file can make a parameter vary by itself.
            let mut seen = BTreeSet::new();
            for command in commands {
                for (key, value) in parameters(command).filter(|&(key, _)| seen.insert((name(command), key)))
                {
                    values.entry((name(command), key)).or_default().push(value);
                }
            }
        }
        let varies = |values: &[&str]| {
            let distinct = values.iter().collect::<BTreeSet<_>>().len();
            distinct >= MIN_VARYING_VALUES && 2 * distinct > values.len()
        };
        let varying = values.into_iter().filter(|(_, values)| varies(values));
        Self(varying.map(|((name, key), _)| (name.to_owned(), key.to_owned())).collect())
    }

    pub fn pattern(&self, command: &str) -> String {
        let name = name(command);
        let is_setting = |key: &str| {
            matches!(key, "Z" | "Z=")
                || heater_of(name, key).is_some()
                || SETTING_WORDS.iter().any(|word| key.contains(word))
        };
        let is_per_print = |key: &str| {
            matches!((name, key), ("M555" | "G29", "X" | "Y" | "W" | "H" | "I" | "J"))
                || PER_PRINT_WORDS.iter().any(|word| key.contains(word))
                || self.0.contains(&(name.to_owned(), key.to_owned()))
        };
        let open: Vec<&str> = parameters(command)
            .map(|(key, _)| key)
            .filter(|key| is_per_print(key) && !is_setting(key))
            .collect();
        let words = command.split(' ').enumerate().map(|(place, word)| {
            let key = open.iter().find(|key| place > 0 && word.starts_with(**key));
            key.map_or(word.to_owned(), |key| format!("{key}*"))
        });
        words.collect::<Vec<_>>().join(" ")
    }
}

/// Each `KEY=` with its value or, after a numbered code, each letter with its number.
pub(super) fn parameters(command: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_numbered = Command::parse(command.as_bytes()).is_numbered();
    command.split(' ').skip(1).filter_map(move |word| match word.find('=') {
        _ if is_numbered => word.split_at_checked(1).filter(|(_, value)| value.parse::<f64>().is_ok()),
        equals => Some(word.split_at(equals? + 1)),
    })
}

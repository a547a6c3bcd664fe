//! The rules, as `rules.toml` gives them.

use std::fmt;
use std::sync::LazyLock;

use layerguard_gcode::{Firmware, Phase};
use serde::{Deserialize, Serialize};

use super::condition::Condition;
use crate::{Class, Verdict};

pub(super) static BOOK: LazyLock<Book> =
    LazyLock::new(|| toml::from_str(include_str!("rules.toml")).expect("the built-in rules are valid"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Book {
    pub ordinary: Names,
    pub ordinary_on_bambu: Names,
    #[serde(rename = "rule")]
    pub rules: Vec<Rule>,
}

/// What breaking a rule leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[serde(alias = "off", alias = "pass")]
    Allow,
    Review,
    Block,
}

impl Level {
    pub fn as_str(self) -> &'static str {
        self.verdict().map_or("allow", Verdict::as_str)
    }

    pub(crate) fn verdict(self) -> Option<Verdict> {
        match self {
            Self::Allow => None,
            Self::Review => Some(Verdict::Review),
            Self::Block => Some(Verdict::Block),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// Permanent.
    pub id: String,
    #[serde(default = "unsafe_command")]
    pub class: Class,
    pub severity: Level,
    /// Whether no profile may allow it.
    #[serde(default)]
    pub is_fixed: bool,
    /// Whether `harm` is said of the file.
    #[serde(default)]
    is_of_file: bool,
    /// A phrase that follows a command's name, such as "jumps to another place in the file".
    pub harm: String,
    expected: Option<String>,
    pub explanation: String,
    #[serde(default, rename = "match")]
    pub matches: Vec<Match>,
}

fn unsafe_command() -> Class {
    Class::UnsafeCommand
}

impl Rule {
    pub fn all() -> &'static [Self] {
        &BOOK.rules
    }

    pub fn find(id: &str) -> Option<&'static Self> {
        Self::all().iter().find(|rule| rule.id == id)
    }

    /// One sentence.
    pub fn summary(&self) -> String {
        let subject = match self.class {
            _ if self.is_of_file => "The file",
            Class::AmbiguousSyntax => "A line",
            _ => "A command",
        };
        format!("{subject} {}.", self.harm)
    }

    pub(super) fn expected(&self) -> String {
        match (&self.expected, self.class) {
            (Some(expected), _) => expected.clone(),
            (None, Class::AmbiguousSyntax) => "a line that every printer reads one way".to_owned(),
            // What was found names the harm.
            (None, _) => "only commands that a print needs".to_owned(),
        }
    }
}

/// Some commands, and when they break a rule. An empty list limits nothing.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Match {
    pub(super) commands: Names,
    /// The firmwares on which the commands have this meaning.
    #[serde(default)]
    pub(super) firmware: Vec<Firmware>,
    #[serde(default)]
    pub(super) phases: Vec<Phase>,
    #[serde(default)]
    pub(super) when: Vec<Condition>,
    #[serde(default)]
    pub(super) unless: Vec<Condition>,
    /// In place of the rule's.
    pub(super) severity: Option<Level>,
}

/// The commands on one line, and each limit on an indented line of its own.
impl fmt::Display for Match {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let phase_name = |phase: &Phase| super::phase_name(*phase).to_owned();
        let texts = |conditions: &[Condition]| conditions.iter().map(ToString::to_string).collect();
        let limits: [(&str, Vec<String>); 5] = [
            ("on", self.firmware.iter().map(|firmware| firmware.name().to_owned()).collect()),
            ("in", self.phases.iter().map(phase_name).collect()),
            ("when", texts(&self.when)),
            ("unless", texts(&self.unless)),
            ("only", self.severity.iter().map(|level| level.as_str().to_owned()).collect()),
        ];
        write!(out, "{}", self.commands.0.join(" "))?;
        let mut given = limits.iter().filter(|(_, values)| !values.is_empty());
        given.try_for_each(|(word, values)| write!(out, "\n  {word} {}", values.join(", or ")))
    }
}

/// Commands' names, separated by spaces.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub(super) struct Names(Vec<String>);

impl From<String> for Names {
    fn from(names: String) -> Self {
        Self(names.split_whitespace().map(str::to_owned).collect())
    }
}

impl Names {
    pub fn contains(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| fits(pattern, name))
    }
}

/// In `pattern`, `*` stands for any text and `?` for one digit.
pub(super) fn fits(pattern: &str, name: &str) -> bool {
    let starts_with = |name: &[u8], piece: &str| {
        name.len() >= piece.len()
            && piece
                .bytes()
                .zip(name)
                .all(|(wanted, &byte)| wanted == byte || (wanted == b'?' && byte.is_ascii_digit()))
    };
    let mut rest = name.as_bytes();
    let Some((first, others)) = pattern.split_once('*') else {
        return rest.len() == pattern.len() && starts_with(rest, pattern);
    };
    if !starts_with(rest, first) {
        return false;
    }
    rest = &rest[first.len()..];
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    for piece in middle.split('*') {
        let Some(place) = (0..=rest.len()).find(|&place| starts_with(&rest[place..], piece)) else {
            return false;
        };
        rest = &rest[place + piece.len()..];
    }
    rest.len() >= last.len() && starts_with(&rest[rest.len() - last.len()..], last)
}

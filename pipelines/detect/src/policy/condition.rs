//! The conditions in `rules.toml`: tests joined by `and`, each of which may start with `not`.
//!
//! `|` separates alternatives. A key is a word's letter, or the `KEY` of `KEY=value`.
//!
//! | Test | Holds if |
//! |---|---|
//! | `S` | the key is given |
//! | `S > 1`, `S < 1`, `S = 1` | any of its values compares so |
//! | `S in 0\|5..9` | all of its values, if it has any, are among these |
//! | `bare` | the command has no arguments |
//! | `name M907`, `text ABC`, `starts P` | it has this name, or its arguments hold or start with this text |
//! | `during print`, `on marlin` | the phase is this, or the profile names this firmware |
//! | `after G29` | one of the three commands before it is this |
//! | `bambu` | the profile, or else the start code, is Bambu's |
//! | `routine` | commands like it come on most layers, or with the tool changes |
//! | `with-changes` | this very command comes with the tool changes |
//! | `multi-tool` | the file prints with several tools |
//! | `paused` | its layer has a pause |

use std::fmt;
use std::ops::RangeInclusive;

use layerguard_gcode::{Firmware, LoggedCommand, Phase};
use serde::Deserialize;
use serde::de::value::{Error as NameError, StrDeserializer};

use super::context::Context;

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Condition {
    text: String,
    /// Each test, and the answer that it must give.
    tests: Vec<(Test, bool)>,
}

#[derive(Debug)]
enum Test {
    Has(Vec<String>),
    AnyIn(Vec<String>, RangeInclusive<f64>),
    AllIn(Vec<String>, Vec<RangeInclusive<f64>>),
    Bare,
    Name(Vec<String>),
    Text(Vec<String>),
    Starts(Vec<String>),
    During(Phase),
    On(Firmware),
    After(Vec<String>),
    Bambu,
    Routine,
    WithChanges,
    MultiTool,
    Paused,
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let tests = text.split(" and ").map(|test| {
            let plain = test.strip_prefix("not ");
            let parsed =
                Test::parse(plain.unwrap_or(test)).ok_or_else(|| format!("{test:?} is not a test"))?;
            Ok((parsed, plain.is_none()))
        });
        Ok(Self { tests: tests.collect::<Result<_, String>>()?, text })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}

impl Condition {
    /// Does once all that is the same for every use of `command`, and returns the test of a line.
    pub fn for_command<'a>(
        &'a self,
        command: &LoggedCommand,
        context: &'a Context<'a>,
    ) -> impl Fn(u64) -> bool + use<'a> {
        let can_hold =
            self.tests.iter().all(|(test, wanted)| test.of_command(command, context) != Some(!wanted));
        move |line| {
            can_hold && self.tests.iter().all(|(test, wanted)| test.of_line(line, context) != Some(!wanted))
        }
    }
}

impl Test {
    fn parse(text: &str) -> Option<Self> {
        let list = |items: &str| items.split('|').map(str::to_owned).collect::<Vec<_>>();
        let range = |item: &str| {
            let (low, high) = item.split_once("..").unwrap_or((item, item));
            Some(low.parse().ok()?..=high.parse().ok()?)
        };
        let name = StrDeserializer::<NameError>::new;
        Some(match *text.split(' ').collect::<Vec<_>>() {
            ["bare"] => Self::Bare,
            ["bambu"] => Self::Bambu,
            ["routine"] => Self::Routine,
            ["with-changes"] => Self::WithChanges,
            ["multi-tool"] => Self::MultiTool,
            ["paused"] => Self::Paused,
            ["name", names] => Self::Name(list(names)),
            ["text", pieces] => Self::Text(list(pieces)),
            ["starts", pieces] => Self::Starts(list(pieces)),
            ["after", names] => Self::After(list(names)),
            ["during", phase] => Self::During(Phase::deserialize(name(phase)).ok()?),
            ["on", firmware] => Self::On(Firmware::deserialize(name(firmware)).ok()?),
            [keys, ..] if keys.contains(char::is_lowercase) => return None,
            [keys] => Self::Has(list(keys)),
            [keys, ">", limit] => {
                Self::AnyIn(list(keys), limit.parse::<f64>().ok()?.next_up()..=f64::INFINITY)
            }
            [keys, "<", limit] => {
                Self::AnyIn(list(keys), f64::NEG_INFINITY..=limit.parse::<f64>().ok()?.next_down())
            }
            [keys, "=", value] => Self::AnyIn(list(keys), range(value)?),
            [keys, "in", ranges] => {
                Self::AllIn(list(keys), ranges.split('|').map(range).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    /// `None` for a test that depends on the line.
    fn of_command(&self, logged: &LoggedCommand, context: &Context) -> Option<bool> {
        let command = logged.parse();
        let values = |keys: &[String]| keys.iter().flat_map(|key| command.numbers(key)).collect::<Vec<_>>();
        let arguments = || String::from_utf8_lossy(command.text()).trim().to_ascii_uppercase();
        Some(match self {
            Self::Has(keys) if command.is_numbered() => {
                keys.iter().any(|key| command.has(key.as_bytes()[0])) || !values(keys).is_empty()
            }
            Self::Has(keys) => keys.iter().any(|key| command.parameter(key).is_some()),
            Self::AnyIn(keys, range) => values(keys).iter().any(|value| range.contains(value)),
            Self::AllIn(keys, ranges) => {
                values(keys).iter().all(|value| ranges.iter().any(|range| range.contains(value)))
            }
            Self::Bare => arguments().is_empty(),
            Self::Name(names) => names.contains(&logged.name),
            Self::Text(pieces) => pieces.iter().any(|piece| arguments().contains(piece)),
            Self::Starts(pieces) => pieces.iter().any(|piece| arguments().starts_with(piece)),
            Self::On(firmware) => context.profile.firmware == Some(*firmware),
            Self::Bambu => context.is_bambu,
            Self::Routine => context.is_routine(logged),
            Self::WithChanges => context.comes_with_changes(&logged.lines),
            Self::MultiTool => context.has_changes(),
            Self::During(_) | Self::After(_) | Self::Paused => return None,
        })
    }

    fn of_line(&self, line: u64, context: &Context) -> Option<bool> {
        Some(match self {
            Self::During(phase) => context.index.phase_at(line) == *phase,
            Self::After(names) => context.before(line).take(3).any(|command| names.contains(&command.name)),
            Self::Paused => context.is_paused_at(line),
            _ => return None,
        })
    }
}

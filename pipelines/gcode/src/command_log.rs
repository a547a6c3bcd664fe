//! Keeps each distinct command, and where it is used, for the policy to judge.

use std::collections::HashMap;
use std::io::Write;

use serde::{Deserialize, Serialize};

use crate::{Code, Command, Doubt};

const MAX_COMMANDS: usize = 250_000;
const MAX_COMMAND_BYTES: usize = 4 << 10;
const MAX_TEXT_BYTES: usize = 16 << 20;
const MAX_LINES: usize = 4_000_000;

/// A command, and all the lines that spell it alike.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoggedCommand {
    /// In upper case: `M104`, `M620.1`, `PRINT_START`, and `T` for every tool.
    pub name: String,
    /// The code and its arguments, with no comment, line number or checksum. It can hold secrets.
    pub text: String,
    pub count: u64,
    /// In order: the first few uses at each height, and the last. Each phase that has a use is among them.
    pub lines: Vec<u64>,
}

impl LoggedCommand {
    pub fn parse(&self) -> Command<'_> {
        Command::parse(self.text.as_bytes())
    }
}

/// A bounded sample of the lines on which something happens.
#[derive(Default)]
pub(crate) struct Sightings {
    pub count: u64,
    pub lines: Vec<u64>,
    height: usize,
    kept_at_height: usize,
}

impl Sightings {
    /// Returns whether the sample grew. When it cannot, `line` replaces the latest.
    pub fn add(&mut self, line: u64, height: usize) -> bool {
        const KEPT_AT_HEIGHT: usize = 4;
        const KEPT: usize = 8_192;
        self.count += 1;
        if height != self.height {
            (self.height, self.kept_at_height) = (height, 0);
        }
        let grows = self.kept_at_height < KEPT_AT_HEIGHT && self.lines.len() < KEPT;
        if grows {
            self.kept_at_height += 1;
        } else {
            self.lines.pop();
        }
        self.lines.push(line);
        grows
    }
}

#[derive(Default)]
pub(crate) struct CommandLog {
    known: HashMap<Box<[u8]>, Sightings>,
    text: Vec<u8>,
    text_bytes: usize,
    lines: usize,
}

impl CommandLog {
    pub fn add(&mut self, line: u64, height: usize, command: &Command) -> Result<(), Doubt> {
        if command.code == Code::Unreadable || is_extruder_reset(command) {
            return Ok(());
        }
        spell(command, &mut self.text);
        if self.lines > MAX_LINES {
            return Err(Doubt::TooManyCommands);
        }
        let sightings = match self.known.get_mut(self.text.as_slice()) {
            Some(sightings) => sightings,
            None => {
                let is_full = self.known.len() == MAX_COMMANDS || self.text_bytes > MAX_TEXT_BYTES;
                if is_full || self.text.len() > MAX_COMMAND_BYTES {
                    return Err(Doubt::TooManyCommands);
                }
                self.text_bytes += self.text.len();
                self.known.entry(self.text.as_slice().into()).or_default()
            }
        };
        self.lines += usize::from(sightings.add(line, height));
        Ok(())
    }

    pub fn finish(self) -> Vec<LoggedCommand> {
        let logged = self.known.into_iter().map(|(text, Sightings { count, lines, .. })| {
            let is_tool = matches!(Command::parse(&text).code, Code::T(_));
            let text = String::from_utf8_lossy(&text).into_owned();
            let name = if is_tool { "T" } else { text.split(' ').next().unwrap_or_default() }.to_owned();
            LoggedCommand { name, text, count, lines }
        });
        let mut commands: Vec<LoggedCommand> = logged.collect();
        commands.sort_by_key(|command| command.lines[0]);
        commands
    }
}

fn is_extruder_reset(command: &Command) -> bool {
    command.code == Code::G(92) && command.has(b'E') && command.words().count() == 1
}

fn spell(command: &Command, text: &mut Vec<u8>) {
    text.clear();
    match command.code {
        Code::G(number) => write!(text, "G{number}"),
        Code::M(number) => write!(text, "M{number}"),
        Code::T(number) => write!(text, "T{number}"),
        Code::Named(name) => text.write_all(name),
        Code::Blank | Code::Unreadable => Ok(()),
    }
    .expect("memory takes every write");
    text.make_ascii_uppercase();

    // Progress and outlines would fill the log, and no rule reads them.
    if !matches!(text.as_slice(), b"M73" | b"M117" | b"EXCLUDE_OBJECT_DEFINE") {
        let arguments = crate::syntax::split_checksum(command.text()).0;
        for word in arguments.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()) {
            text.push(b' ');
            text.extend_from_slice(word);
        }
    }
}

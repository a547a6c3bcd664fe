//! Gathers a file's doubts, and keeps those that could change the part or hide a command.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::command_log::Sightings;
use crate::doubt::Reach;
use crate::{Code, Command, Doubt, Line, LoggedCommand, Machine};

/// The share of moves from which a spelling is the file's own.
const HABIT_SHARE: f64 = 0.9;
const MIN_HABIT_MOVES: u64 = 2;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    #[default]
    Setting,
    Travel,
    Printing,
}

/// What has been seen of a line that bare carriage returns cut into pieces.
#[derive(Clone, Copy, Default)]
struct Pieces {
    has_command: bool,
    has_comment: bool,
}

#[derive(Default)]
pub(crate) struct DoubtLog {
    seen: BTreeMap<(Doubt, Place), Sightings>,
    last_move: (u64, Place),
    printing_lines: u64,
    /// The latest line's doubts. They wait, because that line can turn out to be part of a comment.
    pending: Vec<(u64, usize, Doubt)>,
    pieces: Option<Pieces>,
    pub overlong_arc: Option<u64>,
}

impl DoubtLog {
    #[inline]
    pub fn note_move(&mut self, line: u64, is_printing: bool) {
        if self.last_move != (line, Place::Printing) {
            self.last_move = (line, if is_printing { Place::Printing } else { Place::Travel });
            self.printing_lines += u64::from(is_printing);
        }
    }

    pub fn add(&mut self, line: u64, height: usize, doubt: Doubt) {
        if doubt == Doubt::ArcTooLong {
            self.overlong_arc = Some(line);
        }
        self.pending.push((line, height, doubt));
    }

    /// Call it after each line has run. Returns whether the line is only more of the comment before it.
    #[inline]
    pub fn follow_returns(&mut self, line: &Line, command: &Command, height: usize) -> bool {
        let is_comment =
            (line.ends_in_bare_return || self.pieces.is_some()) && self.add_piece(line, command, height);
        if !self.pending.is_empty() {
            self.settle();
        }
        is_comment
    }

    #[cold]
    fn add_piece(&mut self, line: &Line, command: &Command, height: usize) -> bool {
        let before = self.pieces.unwrap_or_default();
        let is_prose = match command.code {
            Code::Named(_) => !command.is_numbered() && !command.has_command_name(),
            // MKS displays keep their thumbnails behind this code, which does nothing, and end its lines with CR.
            code => matches!(code, Code::Unreadable | Code::M(10086)),
        };
        let is_comment = before.has_comment && is_prose;
        let is_command = command.code != Code::Blank && !is_comment;
        if is_comment {
            self.pending.retain(|&(on_line, ..)| on_line != line.number);
        } else if is_command && (before.has_command || before.has_comment) {
            self.add(line.number - 1, height, Doubt::BareReturn);
        }
        self.pieces = line.ends_in_bare_return.then_some(Pieces {
            has_command: before.has_command || is_command,
            has_comment: before.has_comment || line.text.contains(&b';'),
        });
        is_comment
    }

    fn settle(&mut self) {
        for (line, height, doubt) in self.pending.drain(..) {
            let place = if self.last_move.0 == line { self.last_move.1 } else { Place::Setting };
            self.seen.entry((doubt, place)).or_default().add(line, height);
        }
    }

    /// For a file whose last line, numbered `line`, is never run.
    pub fn lose_last_line(&mut self, line: u64, commands: &[LoggedCommand]) {
        let matters = |command: &LoggedCommand| command.lines.last() == Some(&line) && command.name != "M73";
        if commands.iter().any(matters) {
            self.add(line, usize::MAX, Doubt::NoFinalNewline);
        }
    }

    /// `machine` has run the whole file.
    pub fn finish(
        mut self,
        machine: &Machine,
        printing_lines: &RangeInclusive<u64>,
        commands: &[LoggedCommand],
    ) -> Vec<(u64, Doubt)> {
        self.settle();
        let lines_of = |names: &[&str]| {
            let named = commands.iter().filter(|command| names.contains(&command.name.as_str()));
            let mut lines: Vec<u64> = named.flat_map(|command| command.lines.iter().copied()).collect();
            lines.sort_unstable();
            lines
        };
        let mode_lines = lines_of(&["G90", "G91", "M82", "M83"]);
        let changes_filament =
            lines_of(&["T", "M0", "M25", "M600", "M601"]).iter().any(|line| printing_lines.contains(line));

        let mut doubts = Vec::new();
        for (&(doubt, place), sightings) in &self.seen {
            if machine.dialect.firmware.is_none() && self.is_habit(doubt, machine, changes_filament) {
                continue;
            }
            let needs_part = match doubt.reach() {
                Reach::Anywhere => false,
                Reach::SettingsAndPart => place != Place::Setting,
                Reach::Part => true,
            };
            for &line in sightings.lines.iter().filter(|line| !needs_part || printing_lines.contains(line)) {
                // The change of mode is to blame, not the moves after it.
                let cause = match doubt {
                    Doubt::ExtrusionMode | Doubt::RetractionMode => {
                        mode_lines[..mode_lines.partition_point(|&mode| mode < line)].last()
                    }
                    _ => None,
                };
                doubts.push((*cause.unwrap_or(&line), doubt));
            }
        }
        doubts.sort_unstable();
        doubts.dedup();
        doubts
    }

    fn is_habit(&self, doubt: Doubt, machine: &Machine, changes_filament: bool) -> bool {
        let count = |place| self.seen.get(&(doubt, place)).map_or(0, |sightings| sightings.count);
        let is_most =
            |count: u64, all: u64| count >= MIN_HABIT_MOVES && count as f64 >= HABIT_SHARE * all as f64;
        match doubt {
            Doubt::Hexadecimal => self.is_habit(Doubt::NoSpaceBeforeE, machine, changes_filament),
            Doubt::ArcByRadius => is_most(count(Place::Printing) + count(Place::Travel), machine.arcs),
            // Code for tool changes and pauses is written for the one printer that runs it.
            Doubt::RetractionMode => changes_filament,
            _ => doubt.can_be_habit() && is_most(count(Place::Printing), self.printing_lines),
        }
    }
}

//! Keeps files that could not be read for certain from being called the same.
//!
//! After a doubtful line the printer's state is unknown, so even a change of spelling may change the part.
//! Such files are the same only if their commands are written alike.

use std::collections::{BTreeMap, HashSet};

use layerguard_gcode::{Doubt, Error, Event, Line};
use sha2::{Digest, Sha256};

use crate::change::{Change, Sighting};
use crate::ledger::Ledger;
use crate::{APPROVED, CANDIDATE, Kind, Print, SIDES};

const MAX_DOUBTS_KEPT: usize = 10_000;
const SPELLINGS: [Doubt; 5] =
    [Doubt::LowerCase, Doubt::OddCode, Doubt::NoSpaceBeforeE, Doubt::Hexadecimal, Doubt::Parentheses];

type Fingerprint = [u8; 32];

#[derive(Default)]
pub(crate) struct Doubts {
    lines: Vec<Doubtful>,
    /// The first line of each doubt that a scan excuses when it is the file's habit.
    habits: BTreeMap<Doubt, u64>,
    /// Without any, the whole file is spelt in one way, which a printer takes or visibly refuses.
    has_well_spelt_printing: bool,
    pub runs_comments: bool,
}

struct Doubtful {
    line: u64,
    what: String,
    text: Fingerprint,
}

impl Doubts {
    pub fn add(&mut self, line: &Line, what: impl ToString) {
        if self.lines.len() < MAX_DOUBTS_KEPT {
            let what = what.to_string();
            let text = Sha256::new().chain_update(&what).chain_update(code_of(line, true)).finalize().into();
            self.lines.push(Doubtful { line: line.number, what, text });
        }
    }

    /// `raised` is all that the machine doubted on this line, whether or not the index kept it.
    pub fn note_habits(&mut self, line: u64, raised: &[Doubt], is_printing: bool) {
        for &doubt in raised {
            if SPELLINGS.contains(&doubt) || (doubt == Doubt::ExtrusionMode && is_printing) {
                self.habits.entry(doubt).or_insert(line);
            }
        }
        self.has_well_spelt_printing |= is_printing && !raised.iter().any(|doubt| SPELLINGS.contains(doubt));
    }
}

/// Adds a difference for the doubtful lines that matter, and returns notes on those that do not.
pub(crate) fn judge(
    prints: [&Print; 2],
    doubts: [Doubts; 2],
    ledger: &mut Ledger,
) -> Result<Vec<String>, Error> {
    const NAMES: [&str; 2] = ["the approved file", "the candidate"];
    let [approved, candidate] = &doubts;
    let mut notes = Vec::new();
    let mut object = |side: usize, line, what: &str| {
        ledger.add(sighting(prints, side, line, format!("{} has {what}", NAMES[side])));
    };

    // The approved file's habits are evidently ones that its printer takes.
    let is_known = |doubt: &Doubt| {
        approved.habits.contains_key(doubt)
            || prints[CANDIDATE].index.doubts.iter().any(|(_, kept)| kept == doubt)
    };
    for (doubt, &line) in candidate.habits.iter().filter(|(doubt, _)| !is_known(doubt)) {
        if candidate.has_well_spelt_printing || *doubt == Doubt::ExtrusionMode {
            object(CANDIDATE, line, &doubt.to_string());
        } else {
            notes.push(format!("the whole candidate is written with {doubt}"));
        }
    }
    for side in SIDES {
        let shared: HashSet<Fingerprint> =
            doubts[1 - side].lines.iter().map(|doubtful| doubtful.text).collect();
        for doubtful in doubts[side].lines.iter().filter(|doubtful| !shared.contains(&doubtful.text)) {
            object(side, doubtful.line, &doubtful.what);
        }
    }

    let Some(shared) = candidate.lines.first().filter(|_| ledger.is_empty()) else { return Ok(notes) };
    let verbatim = approved.runs_comments || candidate.runs_comments;
    if writing(prints[APPROVED], verbatim)? == writing(prints[CANDIDATE], verbatim)? {
        notes.push(format!("both files are written alike, and line {} has {}", shared.line, shared.what));
    } else {
        let message = format!("the files are not written alike, and both have {}", shared.what);
        let mut sighting = sighting(prints, CANDIDATE, shared.line, message);
        sighting.lines[APPROVED] = [approved.lines[0].line; 2];
        ledger.add(sighting);
    }
    Ok(notes)
}

/// The other file is placed at the start of its layer of the same number.
fn sighting(prints: [&Print; 2], side: usize, line: u64, message: String) -> Sighting {
    let (own, other) = (&prints[side].index, &prints[1 - side].index);
    let earlier_layers = own.layers.partition_point(|layer| *layer.lines.end() < line);
    let slot = if line < *own.layers[0].lines.start() { 0 } else { earlier_layers + 1 };
    let other_line = match slot.checked_sub(1) {
        Some(layer) => other.layers.get(layer).map_or(other.lines, |layer| *layer.lines.start()),
        None => 1,
    };
    Sighting {
        change: Change::Told { kind: Kind::Uncertain, message },
        side,
        slots: [slot; 2],
        lines: SIDES.map(|each| [if each == side { line } else { other_line }; 2]),
        position: None,
        length_mm: 0.0,
        cause: None,
    }
}

/// The same for two files whose commands are written alike. `verbatim` takes in the comments and line endings too.
fn writing(print: &Print, verbatim: bool) -> Result<Fingerprint, Error> {
    let mut hasher = Sha256::new();
    print.index.replay(&print.snapshot, 1..=print.index.lines, |machine, line| {
        let mut is_doubtful = false;
        machine.run_line(line.text, &mut |event| {
            if let Event::Doubt(doubt) = event {
                is_doubtful = true;
                hasher.update([b';', doubt as u8]);
            }
        });
        if verbatim {
            hasher.update(line.byte.to_le_bytes());
        }
        let code = if verbatim { line.text } else { code_of(&line, is_doubtful) };
        if !code.is_empty() || line.ends_in_bare_return {
            hasher.update(code);
            hasher.update(if line.ends_in_bare_return { b"\r" } else { b"\n" });
        }
    })?;
    Ok(hasher.finalize().into())
}

/// The line without its number and comment, unless firmwares may disagree on where that starts.
fn code_of<'a>(line: &Line<'a>, is_doubtful: bool) -> &'a [u8] {
    let hides_comment = |byte: &u8| b"\\\"".contains(byte) || (byte.is_ascii_control() && *byte != b'\t');
    if is_doubtful && line.text.iter().any(hides_comment) {
        return line.text;
    }
    let code = line.text.split(|&byte| byte == b';').next().unwrap_or_default().trim_ascii_end();
    without_numbering(code).unwrap_or(code)
}

/// The command of `N7 G28*18`. A wrong checksum is a doubt of its own.
fn without_numbering(code: &[u8]) -> Option<&[u8]> {
    let is_digit = |byte: &&u8| byte.is_ascii_digit();
    let code = code.strip_prefix(b"N")?;
    let code = code[code.iter().take_while(is_digit).count()..].strip_prefix(b" ")?;
    code[..code.len() - code.iter().rev().take_while(is_digit).count()].strip_suffix(b"*")
}

//! Looks for commands and archives in the parts of a file that should hold neither.
//!
//! A printer goes by a file's name. Named `.gcode`, a container is run as text, its pictures included, and
//! named `.3mf`, any file is opened as a ZIP archive from its end.

use std::io;

use memchr::memmem;

use crate::{Code, Command, Error, Snapshot};

/// Firmware cuts a command off well before this.
const MAX_COMMAND_BYTES: usize = 256;

/// Watches bytes that arrive in pieces for a line that is a command.
#[derive(Default)]
pub(super) struct CommandWatch {
    line: Vec<u8>,
    has_seen_one: bool,
}

impl CommandWatch {
    pub fn push(&mut self, bytes: &[u8]) {
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', bytes) {
            self.extend_line(&bytes[start..end]);
            self.has_seen_one |= is_command(&self.line);
            self.line.clear();
            start = end + 1;
        }
        self.extend_line(&bytes[start..]);
    }

    fn extend_line(&mut self, more: &[u8]) {
        let more = if self.line.is_empty() { more.trim_ascii_start() } else { more };
        self.line.extend_from_slice(&more[..more.len().min(MAX_COMMAND_BYTES - self.line.len())]);
    }

    /// `place` follows the words "commands in".
    pub fn finish(self, place: &str) -> Result<(), Error> {
        if self.has_seen_one || is_command(&self.line) {
            return Err(Error::Hidden(format!("commands in {place}")));
        }
        Ok(())
    }
}

pub(super) fn refuse_commands(bytes: &[u8], place: &str) -> Result<(), Error> {
    let mut watch = CommandWatch::default();
    watch.push(bytes);
    watch.finish(place)
}

/// Checks a comment that is too long to be shown to the machine. `pieces` start after its semicolon.
///
/// A NUL ends a line on RepRapFirmware, and backspaces can rub the semicolon out.
pub(crate) fn refuse_commands_in_comment(
    pieces: impl Iterator<Item = io::Result<impl AsRef<[u8]>>>,
    line: u64,
) -> Result<(), Error> {
    const BACKSPACE: u8 = 8;
    let (mut watch, mut length) = (CommandWatch { line: vec![b';'], has_seen_one: false }, 1_u64);
    for piece in pieces {
        for &byte in piece?.as_ref() {
            length = if byte == BACKSPACE { length.saturating_sub(1) } else { length + 1 };
            watch.has_seen_one |= length == 0;
            match (byte, watch.line.first()) {
                (0, Some(_)) => watch.push(b"\n"),
                (0, None) | (_, Some(b';')) => {}
                _ => watch.extend_line(&[byte]),
            }
        }
    }
    watch.finish(&format!("the long comment on line {line}"))
}

/// Asks for enough of a command that a compressed picture will not spell one by chance.
fn is_command(line: &[u8]) -> bool {
    let line = line[..memchr::memchr(b';', line).unwrap_or(line.len())].trim_ascii_end();
    let may_start_one = line.first().is_some_and(|byte| byte.is_ascii_alphabetic() || *byte == b'_');
    if !may_start_one || !line.iter().all(|byte| byte.is_ascii_graphic() || b" \t".contains(byte)) {
        return false;
    }
    let command = Command::parse(line);
    match command.code {
        Code::G(_) | Code::M(_) => {
            let digits = line.iter().filter(|byte| byte.is_ascii_digit()).count();
            let is_spelled_as_usual = !line.iter().any(u8::is_ascii_lowercase) || line.contains(&b' ');
            let has_words = command.words().all(|word| word.is_ok());
            is_spelled_as_usual && ((digits >= 3 && has_words) || (digits >= 2 && line.len() >= 12))
        }
        Code::Named(name) => {
            let is_in_macro_name = |byte: &u8| byte.is_ascii_uppercase() || *byte == b'_';
            name.len() >= 10 && name.contains(&b'_') && name.iter().all(is_in_macro_name)
        }
        _ => false,
    }
}

/// Refuses a file that is also a ZIP archive.
pub(super) fn refuse_hidden_zip(file: &Snapshot) -> Result<(), Error> {
    /// Twice as far from the end as the format allows its end record to be.
    const TAIL_BYTES: u64 = 128 << 10;
    const END_RECORD: &[u8] = b"PK\x05\x06";

    if memmem::find(&file.read(file.size().saturating_sub(TAIL_BYTES), TAIL_BYTES)?, END_RECORD).is_none() {
        return Ok(());
    }
    for_each_listed_name(file, |_| Err(Error::Hidden("a ZIP archive behind its G-code".to_owned())))
}

/// Visits the name in everything that looks like a record of a ZIP directory, wherever in the file it lies.
pub(super) fn for_each_listed_name(
    file: &Snapshot,
    mut visit: impl FnMut(&[u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    const STEP_BYTES: usize = 1 << 20;
    const NAME_LENGTH_AT: usize = 28;
    const NAME_AT: usize = 46;
    const MAX_NAME_BYTES: usize = 512;

    for start in (0..file.size()).step_by(STEP_BYTES) {
        let bytes = file.read(start, (STEP_BYTES + NAME_AT + MAX_NAME_BYTES) as u64)?;
        for at in memmem::find_iter(&bytes, b"PK\x01\x02").take_while(|&at| at < STEP_BYTES) {
            let Some((record, name)) = bytes[at..].split_at_checked(NAME_AT) else { break };
            let length = u16::from_le_bytes([record[NAME_LENGTH_AT], record[NAME_LENGTH_AT + 1]]);
            visit(&name[..name.len().min(length.into()).min(MAX_NAME_BYTES)])?;
        }
    }
    Ok(())
}

//! One spelling for each command, so that commands can be compared as text.

use crate::syntax::split_checksum;
use crate::{Code, Command, Word};

/// Codes whose argument is a file name, a message or a password.
const TEXT_CODES: [u32; 16] = [16, 23, 28, 30, 32, 33, 98, 117, 118, 511, 512, 550, 551, 587, 589, 928];
/// Codes whose letters name axes and need no number.
const AXIS_CODES: [Code; 4] = [Code::G(28), Code::M(17), Code::M(18), Code::M(84)];

/// The command on `line` without its line number, checksum or comment, and with its code in upper case.
///
/// Numeric words are sorted and lose their padding. Any other argument keeps its order and its values' case.
pub fn canonical(line: &[u8]) -> String {
    let command = Command::parse(line);
    let code = match command.code {
        Code::Blank => return String::new(),
        Code::Unreadable => return as_text(line.split(|&byte| byte == b';').next().unwrap_or(line)),
        Code::G(number) => format!("G{number}"),
        Code::M(number) => format!("M{number}"),
        Code::T(number) => format!("T{number}"),
        Code::Named(name) => as_text(name).to_ascii_uppercase(),
    };
    let is_numbered = matches!(line.trim_ascii_start(), [b'N' | b'n', b'0'..=b'9', ..]);
    let text = as_text(if is_numbered { split_checksum(command.text()).0 } else { command.text() });
    let arguments: Vec<String> = match numeric_words(&command).filter(|_| !text.contains('*')) {
        Some(words) => words.iter().map(spell).collect(),
        None if text.contains('"') => vec![text],
        None => text.split_ascii_whitespace().map(with_upper_case_key).collect(),
    };
    [code].into_iter().chain(arguments).collect::<Vec<_>>().join(" ")
}

/// The sorted words of a numbered code, if their order and spelling can make no difference.
fn numeric_words(command: &Command) -> Option<Vec<Word>> {
    match command.code {
        Code::M(number) if TEXT_CODES.contains(&number) => return None,
        Code::G(_) | Code::M(_) | Code::T(_) => {}
        _ => return None,
    }
    let mut words: Vec<Word> = command.words().collect::<Result<_, _>>().ok()?;
    words.sort_by_key(|word| word.letter);
    let is_plain = |word: &Word| {
        !b"GM".contains(&word.letter) && (word.value.is_some() || AXIS_CODES.contains(&command.code))
    };
    let repeats = words.array_windows().any(|[word, next]| word.letter == next.letter);
    (!repeats && words.iter().all(is_plain)).then_some(words)
}

fn spell(word: &Word) -> String {
    // Adding zero turns -0 into 0.
    let value = word.value.map(|value| (value + 0.0).to_string());
    format!("{}{}", char::from(word.letter), value.unwrap_or_default())
}

fn with_upper_case_key(argument: &str) -> String {
    match argument.split_once('=') {
        Some((key, value)) => format!("{}={value}", key.to_ascii_uppercase()),
        None => argument.to_owned(),
    }
}

/// Bytes that are not UTF-8 are spelt out, so that different bytes stay different.
fn as_text(bytes: &[u8]) -> String {
    let bytes = bytes.trim_ascii();
    str::from_utf8(bytes).map_or_else(|_| bytes.escape_ascii().to_string(), str::to_owned)
}

//! Text for people. File names and file contents are hostile until they have been through [`escape`].

use std::io::{self, Write};

use anstyle::Style;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

/// Spells out the characters that could move the cursor, forge a line or reorder what is shown.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        let steers_layout = matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || steers_layout {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Writes a message to standard error. If that is closed, there is nobody left to tell.
pub fn note(message: &str) {
    let lines: Vec<_> = message.lines().map(escape).collect();
    let _ = writeln!(io::stderr(), "{}", lines.join("\n  "));
}

/// "1 layer", "2 layers".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "line 4", "lines 4-9".
pub fn span(noun: &str, first: u64, last: u64) -> String {
    if first == last { format!("{noun} {first}") } else { format!("{noun}s {first}-{last}") }
}

/// ` (did you mean "x"?)` for the known name that is most like `given`, or nothing.
pub fn suggestion<'a>(given: &str, known: impl Iterator<Item = &'a str>) -> String {
    let given = given.to_lowercase();
    let likeness =
        |name: &str| strsim::jaro(&given, name) + f64::from(given.len() > 2 && name.contains(&given));
    let closest = known.map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0));
    closest
        .filter(|&(likeness, _)| likeness > 0.8)
        .map(|(_, name)| format!(" (did you mean {name:?}?)"))
        .unwrap_or_default()
}

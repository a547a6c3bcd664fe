//! A line of G-code as a page may show it. Slicers write a print host's address and API key into comments, some
//! commands carry passwords, and a report gets passed around.

use std::sync::LazyLock;

use regex::Regex;

const MAX_BYTES: usize = 240;
const WITHHELD: &str = "[withheld]";

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// A telling word, or an address.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix-u) api[\ _-]?key | _key | key[\ \t]*[=:,] | passw | pwd | token | secret | ssid | psk | auth | bearer
        | host | user | access[\ _-]?code | :// | \.local | \.lan\b | [a-z]@[a-z] | \b(\d{1,3}\.){3}\d{1,3}\b",
    )
});
/// As long as a key.
static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9+/]{24}"));
/// The codes that set a network, a name or a password, wherever they stand in the line.
static NETWORK_CODE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)M[ \t]*0*(51[0-2]|540|55[0-4]|58[6-9])(\.\d+)?(\b|[A-Z])"));
/// `name = value` or `name,value`, as slicers list their settings, or Cura's settings, which run over many lines.
static SETTING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?-u)^(SETTING_\d+|[\w \t\[\]()-]*=|[ \t]*\w+,)"));
static NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?-u)^[ \t]*([Nn]\d+[ \t]*)?([A-Za-z]\d+|[A-Za-z_]+\b)?"));

pub(crate) fn shown(line: &[u8]) -> String {
    // What is cut off can be all that marks the rest as a secret, so the search looks further.
    let text = String::from_utf8_lossy(&line[..line.len().min(16 * MAX_BYTES)]);
    let mut shown = match text.split_once(';') {
        // A password can hold a semicolon.
        Some((command, _)) if let Some(name) = secret_command(command) => format!("{name} {WITHHELD}"),
        Some((command, comment)) => format!("{command};{}", shown_comment(comment)),
        None => secret_command(&text).map_or_else(|| text.to_string(), |name| format!("{name} {WITHHELD}")),
    };
    if shown.len() > MAX_BYTES {
        shown.truncate(shown.floor_char_boundary(MAX_BYTES));
        shown.push('…');
    }
    shown
}

/// The command's name, if its arguments may hold a secret.
fn secret_command(command: &str) -> Option<&str> {
    let is_plain_move = command.bytes().all(|byte| b"GXYZEFIJ0123456789.- ".contains(&byte));
    let is_secret = !is_plain_move && (NETWORK_CODE.is_match(command) || SECRET.is_match(command));
    is_secret.then(|| NAME.find(command).map_or("", |name| name.as_str()))
}

fn shown_comment(comment: &str) -> String {
    let is_secret = [&SECRET, &LONG_WORD, &NETWORK_CODE].iter().any(|pattern| pattern.is_match(comment));
    match SETTING.find(comment).map(|name| comment.split_at(name.end())) {
        Some((name, _)) if LONG_WORD.is_match(name) => format!(" {WITHHELD}"),
        Some((name, value)) if is_secret || !is_numbers(value) => format!("{name} {WITHHELD}"),
        None if is_secret => format!(" {WITHHELD}"),
        _ => comment.to_owned(),
    }
}

fn is_numbers(value: &str) -> bool {
    value
        .split([',', ' ', '%'])
        .all(|word| word.is_empty() || (word.len() < 8 && word.parse::<f32>().is_ok()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_lines_are_shown_as_they_are() {
        for line in [
            "G1 X10.5 Y3 E.04 ; perimeter",
            "G1X110.123Y120.456Z10.2E1234.56789F1800",
            "G1 X1e3 F{travel_speed}",
            ";TYPE:External perimeter",
            "; temperature = 205,210",
            "PRINT_START BED=60 EXTRUDER=200",
            "M117 <b>hello</b> ; 215 °C",
            "M502",
        ] {
            assert_eq!(shown(line.as_bytes()), line);
        }
    }

    #[test]
    fn secrets_are_withheld() {
        for (line, expected) in [
            ("; printhost_apikey = 1234", "; printhost_apikey = [withheld]"),
            ("; print_host = printer7", "; print_host = [withheld]"),
            ("; notes = the word is hunter2", "; notes = [withheld]"),
            (";   octoprintAddress,printer7", ";   octoprintAddress, [withheld]"),
            (";SETTING_3 ter2\\n", ";SETTING_3 [withheld]"),
            ("G28 ; see http://printer7/", "G28 ; [withheld]"),
            ("; sent to 10.0.0.7", "; [withheld]"),
            ("; 0123456789ABCDEF0123456789ABCDEF", "; [withheld]"),
            (";M587 S\"net\" P\"hunter2\"", "; [withheld]"),
            ("M587 S\"net\" P\"hun;ter2\"", "M587 [withheld]"),
            ("n7 m0551Phunter2*33", "n7 m0551 [withheld]"),
            ("G4 P1 M512 S1234", "G4 [withheld]"),
            ("SET_WIFI SSID=net WORD=hunter2", "SET_WIFI [withheld]"),
        ] {
            assert_eq!(shown(line.as_bytes()), expected);
        }
    }

    #[test]
    fn a_long_line_is_cut_between_characters() {
        let cut = shown(format!(";{}", "é ".repeat(5000)).as_bytes());
        assert!(cut.ends_with('…') && cut.len() <= MAX_BYTES + '…'.len_utf8(), "{cut}");
    }
}

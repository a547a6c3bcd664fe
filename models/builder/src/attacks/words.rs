//! Edits one word of a line and leaves the rest as it was spelt.

use std::ops::Range;

/// With up to six decimals, and no trailing zeros.
pub fn number(value: f64) -> String {
    let millionths = (value.abs() * 1e6).round() as u64;
    let sign = if value < 0.0 && millionths > 0 { "-" } else { "" };
    let mut text = format!("{sign}{}.{:06}", millionths / 1_000_000, millionths % 1_000_000);
    text.truncate(text.trim_end_matches('0').trim_end_matches('.').len());
    text
}

/// Replaces the word, or adds it after the others.
pub fn set(line: &[u8], letter: u8, value: f64) -> Vec<u8> {
    let (place, space) = match find(line, letter) {
        Some(place) => (place, ""),
        None => (without_comment(line).len()..without_comment(line).len(), " "),
    };
    [&line[..place.start], space.as_bytes(), &[letter], number(value).as_bytes(), &line[place.end..]].concat()
}

pub fn remove(line: &[u8], letter: u8) -> Vec<u8> {
    match find(line, letter) {
        Some(place) => [line[..place.start].trim_ascii_end(), &line[place.end..]].concat(),
        None => line.to_vec(),
    }
}

pub fn without_comment(line: &[u8]) -> &[u8] {
    line[..line.iter().position(|&byte| byte == b';').unwrap_or(line.len())].trim_ascii_end()
}

fn find(line: &[u8], letter: u8) -> Option<Range<usize>> {
    let code = without_comment(line);
    let start = code.iter().position(|byte| byte.eq_ignore_ascii_case(&letter))?;
    let value = code[start + 1..].trim_ascii_start();
    let digits = value.iter().take_while(|byte| byte.is_ascii_digit() || b"+-.".contains(byte)).count();
    Some(start..code.len() - value.len() + digits)
}

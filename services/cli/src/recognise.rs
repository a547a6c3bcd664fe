//! Tells the print files in a folder from the meshes, pictures and notes beside them.
//!
//! Every doubt goes to the scanner, which gives a verdict or an error: a name can add a file to the
//! scan, and only its whole content can leave it out.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use layerguard_gcode::Container;
use regex::bytes::Regex;

const PRINT_EXTENSIONS: [&str; 13] =
    ["gcode", "gco", "gc", "g", "nc", "ngc", "bgcode", "bgc", "gx", "x3g", "3mf", "ufp", "makerbot"];
const CHUNK_BYTES: u64 = 256 * 1024;
/// Kept from one chunk to the next, so that a command on the boundary is seen whole.
const OVERLAP_BYTES: usize = 1024;

/// A G or M command with a numeric parameter, on a line of plain text.
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?i-u)(\A(\xEF\xBB\xBF)?|[\r\n])[ \t]*(N\d+[ \t]*)?[GM]\d+[ \t]*[A-Z][-+.]*\d[ -~\t]*([;\r\n]|\z)";
    Regex::new(pattern).expect("the pattern is valid")
});

pub fn may_print(path: &Path) -> bool {
    has_extension(path, &PRINT_EXTENSIONS) || File::open(path).and_then(has_print_content).unwrap_or(true)
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    // macOS leaves a "._part.gcode" of metadata beside each file that it copies to a memory card.
    let is_metadata = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"));
    let extension = path.extension().unwrap_or_default();
    !is_metadata && extensions.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

fn has_print_content(mut file: impl Read) -> io::Result<bool> {
    let mut window = Vec::new();
    let mut read_chunk = |window: &mut Vec<u8>| file.by_ref().take(CHUNK_BYTES).read_to_end(window);
    read_chunk(&mut window)?;
    // A container hides its commands from a search.
    if Container::of(&window).is_some() {
        return Ok(true);
    }
    while !COMMAND.is_match(&window) {
        window.drain(..window.len().saturating_sub(OVERLAP_BYTES));
        if read_chunk(&mut window)? == 0 {
            return Ok(false);
        }
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_found_however_they_are_spelled() {
        for text in ["G1 X10 E1", "\u{feff}M104 S200\r\n", "; é\rn7g01x-.5*33\r", "hello\n\tG0 Z5 ; höher\n"]
        {
            assert!(has_print_content(text.as_bytes()).unwrap(), "{text:?}");
        }
        for text in ["", "Use G1 X10 to move.\n", "M3 screws\n", "solid part\nfacet normal 0 0 1\n"] {
            assert!(!has_print_content(text.as_bytes()).unwrap(), "{text:?}");
        }
    }

    #[test]
    fn padding_does_not_hide_a_command() {
        for before_boundary in 0..12 {
            let text = ";".repeat(2 * CHUNK_BYTES as usize - before_boundary) + "\nG1 X10 E1\n";
            assert!(has_print_content(text.as_bytes()).unwrap(), "{before_boundary}");
        }
    }
}

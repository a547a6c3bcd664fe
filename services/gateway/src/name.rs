//! The name under which a file is stored on a host: the only part of its path that a sender chooses.

use std::fmt::{self, Display};

use layerguard_gcode::Container;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Under any other name a host could take the file for something else, such as settings or firmware.
const EXTENSIONS: [(&str, Option<Container>); 10] = [
    ("gcode", None),
    ("gco", None),
    ("gc", None),
    ("g", None),
    ("nc", None),
    ("bgcode", Some(Container::Bgcode)),
    ("bgc", Some(Container::Bgcode)),
    ("ufp", Some(Container::Zip)),
    ("3mf", Some(Container::Zip)),
    ("gx", Some(Container::Gx)),
];
/// Leaves room for a mark within the 255 bytes of most file systems.
const MAX_BYTES: usize = 200;
const MARK_DIGITS: usize = 8;
const RESERVED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'/');

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum NameError {
    #[error("the file's name must end in one of .{}", EXTENSIONS.map(|(known, _)| known).join(" ."))]
    Extension,
    #[error(
        "this {} cannot be sent as .{extension}: the printer would not read it as the scan does",
        content.map_or("plain file".to_owned(), |container| container.to_string())
    )]
    Format { content: Option<Container>, extension: String },
    #[error("the file's name must have at most {MAX_BYTES} bytes")]
    TooLong,
}

/// Has no folder, and nothing that could end a header, a path or the G-code command that Moonraker
/// builds around it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FileName {
    stem: String,
    extension: String,
    /// What a host takes a file of this name for. `None` is plain text.
    format: Option<Container>,
}

impl FileName {
    pub(crate) fn new(given: &str) -> Result<Self, NameError> {
        let name = given.rsplit(['/', '\\']).next().unwrap_or_default().trim();
        let name = name.replace(|character| !is_plain(character), "_");
        let (stem, extension) = name.trim_start_matches(['.', ' ']).rsplit_once('.').unwrap_or_default();
        let known = EXTENSIONS.into_iter().find(|(known, _)| extension.eq_ignore_ascii_case(known));
        let (_, format) = known.ok_or(NameError::Extension)?;
        if name.len() > MAX_BYTES {
            return Err(NameError::TooLong);
        }
        Ok(Self { stem: stem.to_owned(), extension: extension.to_owned(), format })
    }

    /// The scan goes by a file's first bytes and a host by its name. Under the name `.gcode`, a printer would run
    /// whatever an archive's compressed bytes were made to spell.
    pub(crate) fn check_format(&self, head: &[u8]) -> Result<(), NameError> {
        match Container::of(head) {
            content if content == self.format => Ok(()),
            content => Err(NameError::Format { content, extension: self.extension.clone() }),
        }
    }

    /// A name that no other bytes get.
    pub(crate) fn marked(&self, sha256: &str) -> Self {
        Self { stem: format!("{}-{sha256:.MARK_DIGITS$}", self.stem), ..self.clone() }
    }

    /// This name if it `fits`, or else the longest marked start of it that does.
    pub(crate) fn shortened(&self, sha256: &str, fits: impl Fn(&Self) -> bool) -> Option<Self> {
        let starts = self.stem.char_indices().rev().map(|(end, _)| self.stem[..end].to_owned());
        let shorter = starts.map(|stem| Self { stem, ..self.clone() }.marked(sha256));
        std::iter::once(self.clone()).chain(shorter).find(fits)
    }
}

impl Display for FileName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}", self.stem, self.extension)
    }
}

/// Whether `name` can be a folder on every host as it stands.
pub(crate) fn is_folder(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && name.chars().all(is_plain)
}

/// For a URL. Slashes stay.
pub(crate) fn encode_path(path: &str) -> String {
    utf8_percent_encode(path, RESERVED_IN_PATH).to_string()
}

fn is_plain(character: char) -> bool {
    match character {
        '"' | '#' | '*' | '/' | ':' | ';' | '<' | '>' | '?' | '\\' | '|' => false,
        // PrusaLink on a Raspberry Pi refuses these.
        '%' | '°' | '¯' | 'ˇ' => false,
        // These break a line or reorder it.
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => false,
        _ => !character.is_control(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_last_part_is_kept() {
        for (given, kept) in [
            ("Träger 0.2mm_PLA (2).GCODE", "Träger 0.2mm_PLA (2).GCODE"),
            ("../../config/part.gcode", "part.gcode"),
            (r"C:\jobs\part.bgcode", "part.bgcode"),
            (" ..hidden.gcode ", "hidden.gcode"),
            ("a\"\r\nM112 ;#.gcode", "a___M112 __.gcode"),
        ] {
            assert_eq!(FileName::new(given).unwrap().to_string(), kept);
        }
    }

    #[test]
    fn a_shortened_name_keeps_its_extension_and_stays_unique() {
        let short = |given: &str, bytes| {
            let name =
                FileName::new(given).unwrap().shortened("0123456789", |name| name.to_string().len() <= bytes);
            name.map(|name| name.to_string())
        };
        assert_eq!(short("Träger.gcode", 20).unwrap(), "Träger.gcode");
        assert_eq!(short("Träger-of-a-shelf.gcode.3mf", 16).unwrap(), "Tr-01234567.3mf");
        assert_eq!(short("Träger.gcode", 8), None);
    }

    #[test]
    fn a_name_that_is_no_print_file_is_refused() {
        for given in ["", "..", ".gcode", "gcode", "printer.cfg", "part.gcode/", "part.gcode\0.cfg"] {
            assert_eq!(FileName::new(given), Err(NameError::Extension), "{given:?}");
        }
        assert_eq!(FileName::new(&format!("{}.gcode", "é".repeat(100))), Err(NameError::TooLong));
    }
}

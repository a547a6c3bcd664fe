//! Recognises the commands that end a print.

use crate::{Code, Command};

impl Command<'_> {
    /// Whether it turns a heater or the motors off, homes, stops, or is named like an end macro.
    pub fn winds_down(&self) -> bool {
        const ENDINGS: [&str; 8] =
            ["END", "ENDPRINT", "PRINTEND", "FINISH", "FINISHED", "STOP", "DONE", "HEATERS"];
        let names_an_ending = |text: &[u8]| {
            let mut words = text.split(|byte| !byte.is_ascii_alphabetic());
            words.any(|word| ENDINGS.iter().any(|ending| word.eq_ignore_ascii_case(ending.as_bytes())))
        };
        match self.code {
            Code::M(104 | 109 | 140 | 190) => self.value(b'S') == Some(0.0),
            Code::G(28) | Code::M(0 | 2 | 18 | 81 | 84) => true,
            Code::M(98) => names_an_ending(self.text()),
            Code::Named(name) => {
                names_an_ending(name) && !name.to_ascii_uppercase().starts_with(b"EXCLUDE_OBJECT")
            }
            _ => false,
        }
    }
}

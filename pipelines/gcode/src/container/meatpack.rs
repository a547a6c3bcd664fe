//! MeatPack, which fits two of G-code's commonest characters in a byte.
//!
//! The `meatpack` crate reads some streams otherwise than Prusa's decoder does, such as a character that
//! is packed behind a line feed. A gate has to see what the printer will.

const SIGNAL: u8 = 0xFF;
const START_PACKING: u8 = 0xFB;
const STOP_PACKING: u8 = 0xFA;
const RESET: u8 = 0xF9;
const QUERY: u8 = 0xF8;
const START_OMITTING_SPACES: u8 = 0xF7;
const STOP_OMITTING_SPACES: u8 = 0xF6;

const WITH_SPACES: &[u8; 15] = b"0123456789. \nGX";
const WITHOUT_SPACES: &[u8; 15] = b"0123456789.E\nGX";

/// `None` for a stream that decoders disagree about. Each block starts afresh.
pub(super) fn decode(mut packed: &[u8]) -> Option<Vec<u8>> {
    let mut text = Vec::with_capacity(2 * packed.len());
    let (mut is_packing, mut characters) = (false, WITH_SPACES);
    // A reset brings spaces back in firmware, but not in Prusa's library.
    let mut are_spaces_in_doubt = false;
    loop {
        packed = match *packed {
            [] => return Some(text),
            [SIGNAL, SIGNAL, command, ref rest @ ..] => {
                match command {
                    START_PACKING => is_packing = true,
                    STOP_PACKING => is_packing = false,
                    RESET => (is_packing, are_spaces_in_doubt) = (false, characters == WITHOUT_SPACES),
                    START_OMITTING_SPACES => (characters, are_spaces_in_doubt) = (WITHOUT_SPACES, false),
                    STOP_OMITTING_SPACES => (characters, are_spaces_in_doubt) = (WITH_SPACES, false),
                    QUERY => {}
                    _ => return None,
                }
                rest
            }
            [byte, ref rest @ ..] if !is_packing => {
                text.push(byte);
                rest
            }
            _ if are_spaces_in_doubt => return None,
            [pair, ref rest @ ..] => unpack_pair(pair, rest, characters, &mut text)?,
        };
    }
}

/// A half that names no character stands for one of the whole bytes that follow. Returns what is left.
fn unpack_pair<'a>(pair: u8, mut rest: &'a [u8], characters: &[u8], text: &mut Vec<u8>) -> Option<&'a [u8]> {
    for half in [pair & 0xF, pair >> 4] {
        match characters.get(usize::from(half)) {
            // Lines start on whole bytes, so a half that follows a line feed is padding.
            Some(b'\n') => {
                text.push(b'\n');
                break;
            }
            Some(&character) => text.push(character),
            None if rest.starts_with(&[SIGNAL, SIGNAL]) => return None,
            None => text.push(*rest.split_off_first()?),
        }
    }
    Some(rest)
}

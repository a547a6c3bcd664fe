//! The comments with which slicers say what the next moves are. Anyone can forge or strip them.

const MARKERS: [&[u8]; 3] = [b";TYPE:", b"; FEATURE:", b"; feature "];

/// Slic3r has no markers, but can end each move with a remark.
const MOVE_REMARKS: [&[u8]; 2] = [b"; support material", b"; support material interface"];

/// From `line` on, the moves are said to be a support or a raft, or said not to be.
#[derive(Clone, Copy)]
pub(crate) struct Label {
    pub line: u64,
    pub is_support: bool,
}

impl Label {
    /// Hands `add` the labels on a line that has been run.
    #[inline]
    pub fn read(text: &[u8], line: u64, mut add: impl FnMut(Self)) {
        match text {
            [b';', ..] => {
                let Some(name) = MARKERS.iter().find_map(|marker| text.strip_prefix(*marker)) else { return };
                let has =
                    |word: &[u8]| name.windows(word.len()).any(|letters| letters.eq_ignore_ascii_case(word));
                add(Self { line, is_support: has(b"support") || has(b"raft") });
            }
            [.., b'l' | b'e'] if MOVE_REMARKS.iter().any(|remark| text.ends_with(remark)) => {
                add(Self { line, is_support: true });
                add(Self { line: line + 1, is_support: false });
            }
            _ => {}
        }
    }
}

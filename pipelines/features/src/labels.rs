//! The comments with which slicers say what the next moves are. Anyone can forge or strip them.

const MARKERS: [&[u8]; 3] = [b";TYPE:", b"; FEATURE:", b"; feature "];

/// From `line` on, the moves are said to be a support or a raft, or said not to be.
#[derive(Clone, Copy)]
pub(crate) struct Label {
    pub line: u64,
    pub is_support: bool,
}

impl Label {
    #[inline]
    pub fn of(text: &[u8], line: u64) -> Option<Self> {
        if text.first() != Some(&b';') {
            return None;
        }
        let name = MARKERS.iter().find_map(|marker| text.strip_prefix(*marker))?;
        let has = |word: &[u8]| name.windows(word.len()).any(|letters| letters.eq_ignore_ascii_case(word));
        Some(Self { line, is_support: has(b"support") || has(b"raft") })
    }
}

//! Why a file could not be read.

use crate::snapshot::{MAX_FILE_BYTES, MAX_LINE_BYTES};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the file: {0}")]
    Io(#[from] std::io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("the file is {what}, and only plain-text G-code can be scanned; {advice}")]
    NotText { what: &'static str, advice: &'static str },
    #[error("the file holds no G-code moves; if it is a mesh or a project, slice it and scan the result")]
    NoMoves,
    #[error(
        "no move lays filament: this is a milling, laser or maintenance program, and only filament prints can be scanned"
    )]
    NoPrinting,
    #[error("the file is larger than the limit of {} GiB", MAX_FILE_BYTES >> 30)]
    TooLarge,
    #[error("line {0} is longer than the limit of {limit} MiB", limit = MAX_LINE_BYTES >> 20)]
    LineTooLong(u64),
    #[error("by line {line} the file has passed the limit of {limit} {what}")]
    TooMany { what: &'static str, limit: usize, line: u64 },
}

//! Why a file could not be read.

use std::borrow::Cow;

use crate::Container;
use crate::container::{EXPANSION_ALLOWANCE_BYTES, MAX_EXPANSION};
use crate::snapshot::{MAX_COMMAND_BYTES, MAX_FILE_BYTES};
use crate::workload::{FREE_MOVES, FREE_PRINTED_KM, PRINTED_MM_PER_BYTE};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the file: {0}")]
    Io(#[from] std::io::Error),
    #[error("the file is empty; export or copy it again")]
    Empty,
    #[error("the file is {what}, not G-code that can be scanned; {advice}")]
    NotGcode { what: Cow<'static, str>, advice: &'static str },
    #[error("the file holds no G-code moves; if it is a mesh or a project, slice it and scan the result")]
    NoMoves,
    #[error(
        "no move lays filament, so this is a CNC milling, laser or maintenance program, or a print cut off before its \
         first layer; only filament prints can be scanned, so check it another way"
    )]
    NoPrinting,
    #[error("the {container} is damaged: {fault}; export or copy it again")]
    Damaged { container: Container, fault: String },
    /// Another reader could find commands in the file that we would not.
    #[error("the file holds {0}, which a printer might run unscanned; export it again from the slicer")]
    Hidden(String),
    #[error("the file holds a nested {0} in place of G-code text; unpack it and scan what is inside")]
    Nested(Container),
    #[error("the file has {}; name one of them", plates(.0))]
    WhichPlate(Vec<u32>),
    #[error("the file has no plate {0}")]
    NoSuchPlate(u32),
    #[error("the G-code is larger than the limit of {} GiB; split the print", MAX_FILE_BYTES >> 30)]
    TooLarge,
    #[error(
        "the file expands past the limit of {MAX_EXPANSION} times its size plus {} MiB, as a decompression bomb \
         does; if it is a real print, scan it unpacked",
        EXPANSION_ALLOWANCE_BYTES >> 20
    )]
    ExpandsTooMuch,
    #[error("the {container} is past the limit of {limit} {what}; export it again from the slicer")]
    ContainerLimit { container: Container, what: &'static str, limit: u64 },
    #[error(
        "line {0} is longer than the limit of {limit} MiB for a command, so the file is damaged or is not G-code; \
         export it again from the slicer",
        limit = MAX_COMMAND_BYTES >> 20
    )]
    LineTooLong(u64),
    #[error(
        "the arc on line {0} is longer than the limit of {limit} m, so the file is damaged; export it again from the slicer",
        limit = crate::arc::MAX_ARC_MM / 1000.0
    )]
    ArcTooLong(u64),
    #[error(
        "the file's arcs come to more straight moves than the limit of {FREE_MOVES} plus one for each byte; \
         slice it again without arcs"
    )]
    TooManyChords,
    #[error(
        "the file prints a longer path than the limit of {FREE_PRINTED_KM} km plus {PRINTED_MM_PER_BYTE} mm for each \
         byte, which no real print does; check the units and the scale"
    )]
    TooMuchPath,
    #[error("by line {line} the file has passed the limit of {limit} {what}; split the print")]
    TooMany { what: &'static str, limit: usize, line: u64 },
}

fn plates(numbers: &[u32]) -> String {
    format!("plates {}", numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(", "))
}

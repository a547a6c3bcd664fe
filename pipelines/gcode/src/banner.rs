//! What the first bytes of a file say about it.

use crate::{Container, Error, foreign};

pub(crate) const HEAD_BYTES: u64 = 4096;

/// Forks come before the slicers that they mention.
const SLICERS: [&str; 20] = [
    "BambuStudio",
    "Creality_Print",
    "Creality Print",
    "Flash Studio",
    "Orca-Flashforge",
    "Snapmaker Orca",
    "OrcaSlicer",
    "SuperSlicer",
    "PrusaSlicer",
    "Slic3r",
    "Cura",
    "Simplify3D",
    "ideaMaker",
    "KISSlicer",
    "MatterSlice",
    "Kiri:Moto",
    "IceSL",
    "ffslicer",
    "Skeinforge",
    "FullControl",
];

/// Only a known name is returned, because comments can hold secrets.
pub(crate) fn slicer(head: &[u8]) -> Option<&'static str> {
    SLICERS.into_iter().find(|name| memchr::memmem::find(head, name.as_bytes()).is_some())
}

/// Refuses what would be misread as text.
pub(crate) fn require_text(head: &[u8]) -> Result<(), Error> {
    match Container::of(head) {
        Some(container) => Err(Error::Nested(container)),
        None if head.is_empty() => Err(Error::Empty),
        None => foreign::refuse(head),
    }
}

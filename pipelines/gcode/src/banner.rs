//! What the first bytes of a file say about it.

use crate::Error;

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

/// Refuses containers, parts of which would otherwise read as text.
pub(crate) fn require_text(head: &[u8]) -> Result<(), Error> {
    const EXPORT: &str = "export plain G-code from the slicer";
    let (what, advice) = match head {
        [] => return Err(Error::Empty),
        [0x1F, 0x8B, ..] => ("gzip data", "unpack it first"),
        [b'P', b'K', 3 | 5, 4 | 6, ..] => ("a ZIP archive, such as a 3MF or UFP", EXPORT),
        [b'G', b'C', b'D', b'E', ..] => ("Prusa binary G-code", EXPORT),
        [b'x', b'g', b'c', b'o', b'd', b'e', ..] => ("a FlashForge .gx file", EXPORT),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
            ("UTF-16 text, which printers do not read", "save it as UTF-8")
        }
        _ => return Ok(()),
    };
    Err(Error::NotText { what, advice })
}

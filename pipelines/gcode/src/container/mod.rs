//! Finds the G-code in a print file, whatever its format. The bytes decide, never the name.
//!
//! A container is accepted only if all of it is accounted for. If another reader could find commands in it
//! that we did not read, the whole file is refused.

mod bgcode;
mod gx;
mod gzip;
mod meatpack;
mod package;
mod preheat;
pub(crate) mod stowaway;
mod zip;

use std::fmt::{self, Display};
use std::io::{self, Read};

use crate::snapshot::MAX_FILE_BYTES;
use crate::{Error, Snapshot, banner, foreign};

/// Slicers' G-code shrinks 3 to 12 times, and a bomb a thousand.
pub(crate) const MAX_EXPANSION: u64 = 100;
pub(crate) const EXPANSION_ALLOWANCE_BYTES: u64 = 256 << 20;
/// Of gzip members and binary G-code blocks. The largest file fits in blocks of the usual 64 KiB.
const MAX_PARTS: u64 = 1_000_000;
const CHUNK_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Gzip,
    Bgcode,
    /// A sliced 3MF or a UFP.
    Zip,
    Gx,
}

impl Container {
    const SIGNATURE_BYTES: usize = 6;

    /// The container that starts with these bytes.
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1F, 0x8B, ..] => Some(Self::Gzip),
            [b'G', b'C', b'D', b'E', ..] => Some(Self::Bgcode),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Self::Zip),
            _ => head.starts_with(b"xgcode").then_some(Self::Gx),
        }
    }

    fn damaged(self, fault: impl Display) -> Error {
        Error::Damaged { container: self, fault: fault.to_string() }
    }

    fn past_limit(self, limit: u64, what: &'static str) -> Error {
        Error::ContainerLimit { container: self, what, limit }
    }

    /// Decoders report bad data as I/O errors, but only the system's errors are failures of ours.
    fn read_error(self, cause: io::Error) -> Error {
        match cause.kind() {
            _ if cause.raw_os_error().is_some() => cause.into(),
            io::ErrorKind::UnexpectedEof => self.cut_off(),
            _ => self.damaged(cause),
        }
    }

    fn cut_off(self) -> Error {
        self.damaged("it is truncated, as an interrupted copy would be")
    }

    /// Hands `take` all that `decoder` gives, a chunk at a time, with the decoder as it then stands.
    fn drain<Decoder: Read>(
        self,
        decoder: &mut Decoder,
        chunk: &mut [u8],
        mut take: impl FnMut(&Decoder, &[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        while let length @ 1.. = decoder.read(chunk).map_err(|cause| self.read_error(cause))? {
            take(decoder, &chunk[..length])?;
        }
        Ok(())
    }
}

impl Display for Container {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Gzip => "gzip archive",
            Self::Bgcode => "binary G-code file",
            Self::Zip => "ZIP archive (3MF or UFP)",
            Self::Gx => "FlashForge .gx file",
        })
    }
}

/// One toolpath of a file.
pub struct Plate {
    /// Only a 3MF numbers its plates.
    pub number: Option<u32>,
    pub gcode: Snapshot,
    /// Whether the G-code no longer has the MD5 that the slicer stored beside it.
    pub is_edited: bool,
}

impl From<Snapshot> for Plate {
    fn from(gcode: Snapshot) -> Self {
        Self { number: None, gcode, is_edited: false }
    }
}

/// The plates of a file in any format, in order. There is at least one.
pub fn unpack(file: impl Read) -> Result<Vec<Plate>, Error> {
    Snapshot::take(file)?.plates()
}

/// The G-code of one plate, which needs no number if the file has no other.
pub fn unpack_one(file: impl Read, number: Option<u32>) -> Result<Snapshot, Error> {
    let mut plates = unpack(file)?;
    let place = match number {
        Some(number) => {
            let place = plates.iter().position(|plate| plate.number.unwrap_or(1) == number);
            place.ok_or(Error::NoSuchPlate(number))?
        }
        None if plates.len() == 1 => 0,
        None => return Err(Error::WhichPlate(plates.iter().filter_map(|plate| plate.number).collect())),
    };
    Ok(plates.swap_remove(place).gcode)
}

impl Snapshot {
    /// `None` for plain text, and for what is not a print at all.
    pub fn container(&self) -> Result<Option<Container>, Error> {
        Ok(Container::of(&self.read(0, Container::SIGNATURE_BYTES as u64)?))
    }

    /// The plates of the file that this is a copy of, in order. There is at least one.
    pub fn plates(&self) -> Result<Vec<Plate>, Error> {
        let container = self.container()?;
        let plates = match container {
            None => vec![self.clone().into()],
            Some(Container::Gzip) => vec![gzip::unpack(self)?.into()],
            Some(Container::Bgcode) => vec![bgcode::unpack(self)?.into()],
            Some(Container::Gx) => vec![gx::unpack(self)?.into()],
            Some(Container::Zip) => package::unpack(self)?,
        };
        for Plate { gcode, .. } in &plates {
            let head = gcode.read(0, banner::HEAD_BYTES)?;
            foreign::refuse_binary_stl(&head, gcode.size())?;
            // An empty plate gets an error of its own, beside the verdicts on the others.
            if plates.len() == 1 || !head.is_empty() {
                banner::require_text(&head)?;
            }
            stowaway::refuse_hidden_zip(gcode)?;
            preheat::check_griffin_header(gcode)?;
        }
        if container.is_some_and(|container| container != Container::Zip) {
            stowaway::refuse_hidden_zip(self)?;
        }
        Ok(plates)
    }
}

/// Fails once `packed_bytes` of a file have given more than they should, so a bomb is refused near its start.
fn check_expansion(packed_bytes: u64, unpacked_bytes: u64) -> Result<(), Error> {
    if unpacked_bytes > packed_bytes.saturating_mul(MAX_EXPANSION).saturating_add(EXPANSION_ALLOWANCE_BYTES) {
        Err(Error::ExpandsTooMuch)
    } else if unpacked_bytes > MAX_FILE_BYTES {
        Err(Error::TooLarge)
    } else {
        Ok(())
    }
}

/// Zeros are let through, because tapes and serial transfers pad a file to a whole block.
fn refuse_trailing_data(file: &Snapshot, end: u64, container: Container) -> Result<(), Error> {
    if file.position(end, |bytes| bytes.iter().position(|&byte| byte != 0))? < file.size() {
        return Err(Error::Hidden(format!("trailing data after the end of its {container}")));
    }
    Ok(())
}

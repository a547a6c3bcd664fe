//! FlashForge's `.gx`: a header, a bitmap, in later versions a PNG, and then G-code text.

use super::Container::Gx;
use super::preheat::{BED, Heater, NOZZLE};
use super::stowaway;
use crate::{Error, Snapshot};

const HEADER_BYTES: usize = 58;
/// Where the header holds the offsets of the bitmap, of what follows it, and of the G-code.
const OFFSETS_AT: [usize; 3] = [16, 20, 24];
const MAX_PICTURE_BYTES: u64 = 16 << 20;
/// Where it holds each heater's temperature.
const PREHEATS_AT: [(usize, Heater); 3] = [(50, BED), (52, NOZZLE), (54, NOZZLE)];

pub(super) fn unpack(file: &Snapshot) -> Result<Snapshot, Error> {
    let head = file.read(0, HEADER_BYTES as u64)?;
    let header: &[u8; HEADER_BYTES] = head.first_chunk().ok_or_else(|| Gx.cut_off())?;
    let [bitmap_at, png_at, gcode_at] =
        OFFSETS_AT.map(|at| u32::from_le_bytes(std::array::from_fn(|byte| header[at + byte])) as usize);
    if ![HEADER_BYTES, bitmap_at, png_at, gcode_at].is_sorted() {
        return Err(Gx.damaged("the offsets in its header are out of order"));
    }
    if gcode_at as u64 > file.size() {
        return Err(Gx.cut_off());
    }
    if gcode_at as u64 > MAX_PICTURE_BYTES {
        return Err(Gx.past_limit(MAX_PICTURE_BYTES >> 20, "MiB of pictures"));
    }

    let skipped = file.read(0, gcode_at as u64)?;
    stowaway::refuse_commands(&skipped, "its header or its pictures")?;
    let (bitmap, png) = (&skipped[bitmap_at..png_at], &skipped[png_at..]);
    let leftovers = [&skipped[HEADER_BYTES..bitmap_at], after_bitmap(bitmap), after_png(png)];
    if leftovers.into_iter().flatten().any(|&byte| byte != 0) {
        return Err(Error::Hidden("bytes that the offsets in its header skip".to_owned()));
    }

    let gcode = file.slice(gcode_at as u64..file.size());
    for (at, heater) in PREHEATS_AT {
        heater.check(u16::from_le_bytes([header[at], header[at + 1]]).into(), &gcode)?;
    }
    Ok(gcode)
}

fn after_bitmap(bytes: &[u8]) -> &[u8] {
    match *bytes {
        [b'B', b'M', a, b, c, d, ..] => {
            bytes.get(u32::from_le_bytes([a, b, c, d]) as usize..).unwrap_or(bytes)
        }
        _ => bytes,
    }
}

fn after_png(bytes: &[u8]) -> &[u8] {
    const LAST_CHUNK: &[u8] = b"IEND\xAE\x42\x60\x82";
    match memchr::memmem::find(bytes, LAST_CHUNK) {
        Some(at) if bytes.starts_with(b"\x89PNG") => &bytes[at + LAST_CHUNK.len()..],
        _ => bytes,
    }
}

//! FlashForge's `.gx`: a header, a bitmap, in later versions a PNG, and then G-code text.

use std::ops::ControlFlow;

use super::Container::Gx;
use super::stowaway;
use crate::{Code, Command, Error, Snapshot};

const HEADER_BYTES: usize = 58;
/// Where the header holds the offsets of the bitmap, of what follows it, and of the G-code.
const OFFSETS_AT: [usize; 3] = [16, 20, 24];
const MAX_PICTURE_BYTES: u64 = 16 << 20;

/// A temperature in the header, which a printer may heat to before it reads any G-code.
struct Preheat {
    heater: &'static str,
    at: usize,
    codes: [u32; 2],
    /// Unused heaters keep the slicer's defaults, so a value up to this needs no match in the G-code.
    ordinary_c: u16,
}

const PREHEATS: [Preheat; 3] = [
    Preheat { heater: "bed", at: 50, codes: [140, 190], ordinary_c: 115 },
    Preheat { heater: "nozzle", at: 52, codes: [104, 109], ordinary_c: 265 },
    Preheat { heater: "second nozzle", at: 54, codes: [104, 109], ordinary_c: 265 },
];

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
    PREHEATS.iter().try_for_each(|preheat| preheat.check(header, &gcode))?;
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

impl Preheat {
    /// A high temperature is let through only if the G-code asks for it too, where the scan will judge it.
    fn check(&self, header: &[u8; HEADER_BYTES], gcode: &Snapshot) -> Result<(), Error> {
        let celsius = u16::from_le_bytes([header[self.at], header[self.at + 1]]);
        let mut is_accounted_for = celsius <= self.ordinary_c;
        gcode.lines_from(0, 1, |line| {
            let command = Command::parse(line.text);
            is_accounted_for |= matches!(command.code, Code::M(code) if self.codes.contains(&code))
                && command.value(b'S').is_some_and(|set| set >= f64::from(celsius));
            if is_accounted_for { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        if is_accounted_for {
            return Ok(());
        }
        Err(Error::Hidden(format!("a {} temperature of {celsius} °C in its header alone", self.heater)))
    }
}

//! Prusa's binary G-code: a header, and then blocks of metadata, thumbnails and G-code.
//!
//! The text is laid out line for line as Prusa's converter does it, so a finding's lines are those that
//! PrusaSlicer's viewer shows.

use std::borrow::Cow;
use std::io::Read;

use flate2::Crc;
use flate2::bufread::ZlibDecoder;

use super::Container::Bgcode;
use super::{MAX_PARTS, check_expansion, meatpack, stowaway};
use crate::snapshot::{MAX_BYTES_IN_MEMORY, Spool};
use crate::{Code, Command, Error, Snapshot};

const VERSION: u32 = 1;
/// PrusaSlicer writes 64 KiB of G-code to a block.
const MAX_BLOCK_BYTES: u64 = 32 << 20;
const BASE64_LINE_BYTES: usize = 78;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    FileMetadata,
    Gcode,
    SlicerMetadata,
    PrinterMetadata,
    PrintMetadata,
    Thumbnail,
}

/// In the order of their numbers.
const KINDS: [Kind; 6] = [
    Kind::FileMetadata,
    Kind::Gcode,
    Kind::SlicerMetadata,
    Kind::PrinterMetadata,
    Kind::PrintMetadata,
    Kind::Thumbnail,
];

struct Block<'a> {
    kind: Kind,
    /// For a thumbnail, its format.
    encoding: u16,
    data: Cow<'a, [u8]>,
}

pub(super) fn unpack(file: &Snapshot) -> Result<Snapshot, Error> {
    let mut blocks = Blocks::open(file)?;
    let mut text = Text::new();
    let (mut has_gcode, mut has_gcode_ended) = (false, false);
    while let Some(Block { kind, encoding, data }) = blocks.next()? {
        if kind != Kind::Gcode {
            stowaway::refuse_commands(&data, "its metadata or thumbnails")?;
            has_gcode_ended = has_gcode;
            text.add_notes(kind, &data)?;
            continue;
        }
        // Some readers stop at the first block that is not G-code, and some skip it.
        if has_gcode_ended {
            return Err(blocks.fault("is G-code after the G-code has ended"));
        }
        if !std::mem::replace(&mut has_gcode, true) {
            text.body.push(b"\n")?;
        }
        match encoding {
            0 => text.add_gcode(&data, false)?,
            1 | 2 => {
                let gcode = meatpack::decode(&data).ok_or_else(|| blocks.fault("is not valid MeatPack"))?;
                blocks.count_unpacked(gcode.len().saturating_sub(data.len()) as u64)?;
                text.add_gcode(&gcode, true)?;
            }
            _ => return Err(blocks.fault("has an unknown encoding")),
        }
    }
    if !has_gcode {
        return Err(Bgcode.damaged("it is truncated before its first block of G-code"));
    }
    text.finish()
}

struct Blocks<'a> {
    file: &'a Snapshot,
    has_checksums: bool,
    position: u64,
    /// Of the block being read, from 1.
    number: u64,
    unpacked_bytes: u64,
}

impl<'a> Blocks<'a> {
    fn open(file: &'a Snapshot) -> Result<Self, Error> {
        let mut blocks = Self { file, has_checksums: false, position: 4, number: 0, unpacked_bytes: 0 };
        let version = blocks.long()?;
        if version != VERSION {
            return Err(Bgcode.damaged(format!("it claims version {version}, and only {VERSION} is known")));
        }
        blocks.has_checksums = match blocks.short()? {
            0 => false,
            1 => true,
            _ => return Err(Bgcode.damaged("it names an unknown kind of checksum")),
        };
        Ok(blocks)
    }

    fn next(&mut self) -> Result<Option<Block<'a>>, Error> {
        let start = self.position;
        if start == self.file.size() {
            return Ok(None);
        }
        self.number += 1;
        if self.number > MAX_PARTS {
            return Err(Bgcode.past_limit(MAX_PARTS, "blocks"));
        }
        let kind =
            *KINDS.get(usize::from(self.short()?)).ok_or_else(|| self.fault("is of an unknown type"))?;
        let (compression, size) = (self.short()?, u64::from(self.long()?));
        let stored_size = if compression == 0 { size } else { self.long()?.into() };
        if size.max(stored_size) > MAX_BLOCK_BYTES {
            return Err(Bgcode.past_limit(MAX_BLOCK_BYTES >> 20, "MiB in a block"));
        }
        let encoding = self.short()?;
        if kind == Kind::Thumbnail {
            let _width_and_height = self.long()?;
        }
        let stored = self.bytes(stored_size)?;
        if self.has_checksums {
            let mut crc = Crc::new();
            crc.update(&self.file.read(start, self.position - start)?);
            if self.long()? != crc.sum() {
                return Err(self.fault("does not match its checksum"));
            }
        }
        self.count_unpacked(size)?;
        let data = match compression {
            0 => Some(stored),
            1 => inflate(&stored, size).map(Cow::Owned),
            2 => unshrink(&stored, size, 11).map(Cow::Owned),
            3 => unshrink(&stored, size, 12).map(Cow::Owned),
            _ => return Err(self.fault("has an unknown compression")),
        };
        let data = data.filter(|data| data.len() as u64 == size);
        let data = data.ok_or_else(|| self.fault("does not decompress to its stated size"))?;
        Ok(Some(Block { kind, encoding, data }))
    }

    fn count_unpacked(&mut self, bytes: u64) -> Result<(), Error> {
        self.unpacked_bytes += bytes;
        check_expansion(self.position, self.unpacked_bytes)
    }

    fn fault(&self, fault: &str) -> Error {
        Bgcode.damaged(format!("block {} {fault}", self.number))
    }

    fn bytes(&mut self, length: u64) -> Result<Cow<'a, [u8]>, Error> {
        let bytes = self.file.read(self.position, length)?;
        self.position += length;
        if bytes.len() as u64 == length { Ok(bytes) } else { Err(Bgcode.cut_off()) }
    }

    fn short(&mut self) -> Result<u16, Error> {
        self.bytes(2).map(|bytes| u16::from_le_bytes([bytes[0], bytes[1]]))
    }

    fn long(&mut self) -> Result<u32, Error> {
        self.bytes(4).map(|bytes| u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]))
    }
}

/// Each decoder gets room for a byte more than `size`, so that a block that holds more shows it.
fn inflate(stored: &[u8], size: u64) -> Option<Vec<u8>> {
    let (mut decoder, mut data) = (ZlibDecoder::new(stored), Vec::new());
    decoder.by_ref().take(size + 1).read_to_end(&mut data).ok()?;
    decoder.into_inner().is_empty().then_some(data)
}

fn unshrink(stored: &[u8], size: u64, window_bits: u8) -> Option<Vec<u8>> {
    const LOOKAHEAD_BITS: u8 = 4;
    let config = heatshrink::Config::new(window_bits, LOOKAHEAD_BITS).ok()?;
    let mut data = vec![0; size as usize + 1];
    let length = heatshrink::decode(stored, &mut data, &config).ok()?.len();
    data.truncate(length);
    Some(data)
}

/// The file as text. Metadata becomes comments, some of which follow the G-code.
struct Text {
    body: Spool,
    footer: Vec<u8>,
    /// Whether the last block of G-code ended in the middle of a line.
    is_line_open: bool,
}

impl Text {
    fn new() -> Self {
        Self { body: Spool::new(MAX_BYTES_IN_MEMORY), footer: Vec::new(), is_line_open: false }
    }

    fn add_notes(&mut self, kind: Kind, data: &[u8]) -> Result<(), Error> {
        let mut entries = data.split(|byte| b"\r\n".contains(byte)).filter(|entry| !entry.is_empty());
        let notes = match kind {
            Kind::FileMetadata => {
                let producer = entries.find_map(|entry| entry.strip_prefix(b"Producer="));
                [b"; generated by ", producer.unwrap_or(b"Unknown"), b"\n\n\n"].concat()
            }
            // Only the number of its lines matters.
            Kind::Thumbnail => {
                let lines = (4 * data.len().div_ceil(3)).div_ceil(BASE64_LINE_BYTES);
                format!("\n;\n; thumbnail\n{};\n;\n", ";\n".repeat(lines)).into()
            }
            Kind::PrintMetadata => [b"\n".as_slice(), &comments(entries)].concat(),
            Kind::SlicerMetadata => {
                let (begin, end) = (b"\n; prusaslicer_config = begin\n", b"; prusaslicer_config = end\n\n");
                [begin.as_slice(), &comments(entries), end].concat()
            }
            Kind::PrinterMetadata | Kind::Gcode => comments(entries),
        };
        if !matches!(kind, Kind::PrintMetadata | Kind::SlicerMetadata) {
            self.end_line()?;
            return Ok(self.body.push(&notes)?);
        }
        self.footer.extend(notes);
        if self.footer.len() as u64 > MAX_BLOCK_BYTES {
            return Err(Bgcode.past_limit(MAX_BLOCK_BYTES >> 20, "MiB of metadata"));
        }
        Ok(())
    }

    fn add_gcode(&mut self, gcode: &[u8], lacks_spaces: bool) -> Result<(), Error> {
        let mut text = Vec::with_capacity(gcode.len() * 5 / 4);
        for line in gcode.split_inclusive(|&byte| byte == b'\n') {
            let is_continuation = std::mem::replace(&mut self.is_line_open, !line.ends_with(b"\n"));
            match line {
                // Prusa's converter starts a line with each block, and a printer reads straight on.
                _ if is_continuation && matches!(Command::parse(line).code, Code::G(_) | Code::M(_)) => {
                    return Err(Error::Hidden("a command that starts a block in mid-line".to_owned()));
                }
                _ if is_continuation => text.extend_from_slice(line),
                [b'G', b'0'..=b'9', ..] if lacks_spaces => restore_spaces(line, &mut text),
                [.., b'\n'] if matches!(line.trim_ascii(), b"" | b";") => {}
                _ => text.extend_from_slice(line),
            }
        }
        Ok(self.body.push(&text)?)
    }

    fn end_line(&mut self) -> Result<(), Error> {
        Ok(self.body.push(if std::mem::take(&mut self.is_line_open) { b"\n" } else { b"" })?)
    }

    fn finish(mut self) -> Result<Snapshot, Error> {
        self.end_line()?;
        self.body.push(&self.footer)?;
        Ok(self.body.finish())
    }
}

fn comments<'a>(entries: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut text = Vec::new();
    for entry in entries {
        let (key, value) = entry.split_at(memchr::memchr(b'=', entry).unwrap_or(entry.len()));
        let parts: [&[u8]; 5] = [b"; ", key, b" = ", value.get(1..).unwrap_or_default(), b"\n"];
        text.extend(parts.into_iter().flatten());
    }
    text
}

/// MeatPack drops the spaces between a G code's words.
fn restore_spaces(line: &[u8], text: &mut Vec<u8>) {
    let (words, rest) = line.split_at(memchr::memchr2(b';', b'"', line).unwrap_or(line.len()));
    let mut previous = b' ';
    for &byte in words {
        if byte.is_ascii_uppercase() && previous != b' ' {
            text.push(b' ');
        }
        text.push(byte);
        previous = byte;
    }
    text.extend_from_slice(rest);
}

//! Writes each container, well or badly, for the tests of several crates and for the fuzz targets.
#![allow(dead_code)]

use std::io::Write;

use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};
use flate2::{Compression, Crc};

pub const PNG: &[u8] = b"\x89PNG\r\n\x1A\n\0\0\0\0IEND\xAE\x42\x60\x82";

/// `text` in every format that holds one plate, with a name for each.
pub fn in_every_format(text: &[u8]) -> [(&'static str, Vec<u8>); 5] {
    [
        ("gz", gzip(text)),
        ("bgcode", bgcode(&[Block::gcode(text, 1, 2)])),
        ("3mf", three_mf(&[(1, text)])),
        ("ufp", zip(&[Entry::new("/3D/model.gcode", text), Entry::new("/Metadata/thumbnail.png", PNG)])),
        ("gx", gx(text)),
    ]
}

fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = Crc::new();
    crc.update(bytes);
    crc.sum()
}

fn written<Encoder: Write>(mut encoder: Encoder, bytes: &[u8]) -> Encoder {
    encoder.write_all(bytes).unwrap();
    encoder
}

fn shorts(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn longs(values: &[usize]) -> Vec<u8> {
    values.iter().flat_map(|&value| (value as u32).to_le_bytes()).collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    written(GzEncoder::new(Vec::new(), Compression::default()), bytes).finish().unwrap()
}

#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub method: u16,
    pub stored: Vec<u8>,
    pub size: usize,
    pub crc: u32,
    pub extra: Vec<u8>,
    /// Whether the directory lists it.
    pub is_listed: bool,
}

impl Entry {
    pub fn new(name: &str, content: impl AsRef<[u8]>) -> Self {
        let encoder = DeflateEncoder::new(Vec::new(), Compression::default());
        let stored = written(encoder, content.as_ref()).finish().unwrap();
        Self { method: 8, stored, ..Self::uncompressed(name, content) }
    }

    pub fn uncompressed(name: &str, content: impl AsRef<[u8]>) -> Self {
        let (name, stored) = (name.to_owned(), content.as_ref().to_vec());
        let (size, crc) = (stored.len(), crc32(&stored));
        Self { name, method: 0, stored, size, crc, extra: Vec::new(), is_listed: true }
    }
}

pub fn zip(entries: &[Entry]) -> Vec<u8> {
    let (mut body, mut directory, mut count) = (Vec::new(), Vec::new(), 0);
    for Entry { name, method, stored, size, crc, extra, is_listed } in entries {
        let fields = [
            shorts(&[20, 0, *method, 0, 33]),
            longs(&[*crc as usize, stored.len(), *size]),
            shorts(&[name.len() as u16, extra.len() as u16]),
        ]
        .concat();
        let name = name.as_bytes();
        if *is_listed {
            directory.extend(
                [b"PK\x01\x02\x14\0", &fields[..], &[0; 10], &longs(&[body.len()]), name, extra].concat(),
            );
            count += 1;
        }
        body.extend([b"PK\x03\x04", &fields[..], name, extra, stored].concat());
    }
    let end =
        [&b"PK\x05\x06"[..], &shorts(&[0, 0, count, count]), &longs(&[directory.len(), body.len()]), &[0; 2]];
    [body, directory, end.concat()].concat()
}

pub fn plate(number: u32, text: impl AsRef<[u8]>) -> Entry {
    Entry::new(&format!("Metadata/plate_{number}.gcode"), text)
}

pub fn three_mf(plates: &[(u32, &[u8])]) -> Vec<u8> {
    let mut entries = vec![Entry::new("3D/3dmodel.model", "<model/>")];
    entries.extend(plates.iter().map(|(number, text)| plate(*number, text)));
    zip(&entries)
}

/// Its header asks for a bed at 60 °C and nozzles at 210 °C.
pub fn gx(text: &[u8]) -> Vec<u8> {
    let bitmap = [b"BM", &longs(&[54])[..], &[7; 48]].concat();
    let offsets = longs(&[58, 58 + bitmap.len(), 58 + bitmap.len() + PNG.len(), 600, 800, 0]);
    let settings = shorts(&[5, 200, 0, 2, 50, 60, 210, 210, 1]);
    [b"xgcode 1.0\n\0\0\0\0\0", &offsets[..], &settings, &bitmap, PNG, text].concat()
}

pub struct Block {
    pub kind: u16,
    pub compression: u16,
    pub parameters: Vec<u16>,
    pub data: Vec<u8>,
}

impl Block {
    pub fn gcode(text: &[u8], compression: u16, encoding: u16) -> Self {
        let data = if encoding == 0 { text.to_vec() } else { meatpack(text, encoding == 2) };
        Self { kind: 1, compression, parameters: vec![encoding], data }
    }

    pub fn metadata(kind: u16, entries: &str) -> Self {
        Self { kind, compression: 1, parameters: vec![0], data: entries.into() }
    }

    pub fn thumbnail(picture: &[u8]) -> Self {
        Self { kind: 5, compression: 0, parameters: vec![0, 16, 16], data: picture.to_vec() }
    }

    /// With no checksum.
    pub fn bytes(&self) -> Vec<u8> {
        let stored = match self.compression {
            1 => written(ZlibEncoder::new(Vec::new(), Compression::default()), &self.data).finish().unwrap(),
            2 | 3 => {
                let config = heatshrink::Config::new(9 + self.compression as u8, 4).unwrap();
                heatshrink::encode(&self.data, &mut vec![0; 2 * self.data.len() + 8], &config)
                    .unwrap()
                    .to_vec()
            }
            _ => self.data.clone(),
        };
        let sizes = longs(&[self.data.len(), stored.len()][..if self.compression == 0 { 1 } else { 2 }]);
        [shorts(&[self.kind, self.compression]), sizes, shorts(&self.parameters), stored].concat()
    }
}

pub const BGCODE_WITHOUT_CHECKSUMS: &[u8] = b"GCDE\x01\0\0\0\0\0";

pub fn bgcode(blocks: &[Block]) -> Vec<u8> {
    let mut file = b"GCDE\x01\0\0\0\x01\0".to_vec();
    for block in blocks.iter().map(Block::bytes) {
        file.extend([&block[..], &crc32(&block).to_le_bytes()].concat());
    }
    file
}

fn meatpack(text: &[u8], keeps_comments: bool) -> Vec<u8> {
    let half = |byte: u8| b"0123456789.E\nGX".iter().position(|&known| known == byte).unwrap_or(15) as u8;
    let mut packed = b"\xFF\xFF\xFB\xFF\xFF\xF7".to_vec();
    for line in text.split(|&byte| byte == b'\n') {
        if line.starts_with(b";") && keeps_comments {
            packed.extend([b"\xFF\xFF\xFA", line, b"\n\xFF\xFF\xFB"].concat());
            continue;
        }
        let mut command = line.split(|&byte| byte == b';').next().unwrap().trim_ascii().to_vec();
        command.retain(|&byte| byte != b' ' || !line.starts_with(b"G"));
        command.resize((command.len() + 1).next_multiple_of(2), b'\n');
        for pair in command.chunks(2) {
            packed.push(half(pair[0]) | half(pair[1]) << 4);
            packed.extend(pair.iter().filter(|&&byte| half(byte) == 15));
        }
    }
    packed
}

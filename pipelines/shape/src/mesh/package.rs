//! The entries of a 3MF's ZIP archive.

use std::collections::HashMap;
use std::io::Read;

use flate2::bufread::DeflateDecoder;
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveEntryWayfinder, ZipSliceArchive};

use super::MAX_MESH_BYTES;
use super::MeshFormat::ThreeMf;
use crate::Error;

pub(super) struct Package<'a> {
    archive: ZipSliceArchive<&'a [u8]>,
    entries: HashMap<String, (ZipArchiveEntryWayfinder, CompressionMethod)>,
    /// How many more bytes may be unpacked.
    allowance: u64,
}

/// The same for all spellings of one path.
pub(super) fn entry_name(path: &str) -> String {
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    path.replace('\\', "/").trim_start_matches('/').to_lowercase()
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, Error> {
        let corrupt = |_| ThreeMf.damaged("its ZIP directory is cut off or corrupt");
        let archive = ZipArchive::from_slice(bytes).map_err(corrupt)?;
        let (mut records, mut entries) = (archive.entries(), HashMap::new());
        while let Some(record) = records.next_entry().map_err(corrupt)? {
            let name = entry_name(&String::from_utf8_lossy(record.file_path().as_ref()));
            entries.insert(name, (record.wayfinder(), record.compression_method()));
        }
        Ok(Self { archive, entries, allowance: MAX_MESH_BYTES })
    }

    pub fn has(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    pub fn text(&mut self, name: &str) -> Result<String, Error> {
        let fault = |what: &str| ThreeMf.damaged(format!("entry \"{}\" is {what}", name.escape_default()));
        let &(wayfinder, method) = self.entries.get(name).ok_or_else(|| fault("missing"))?;
        let size = wayfinder.uncompressed_size_hint();
        self.allowance = self.allowance.checked_sub(size).ok_or(Error::MeshTooLarge)?;
        let entry = self.archive.get_entry(wayfinder).map_err(|_| fault("corrupt"))?;
        let content: Box<dyn Read> = match method {
            CompressionMethod::STORE => Box::new(entry.data()),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(entry.data())),
            _ => return Err(ThreeMf.unsupported(format!("uses the compression {method}"))),
        };
        let mut bytes = Vec::new();
        entry
            .verifying_reader(content.take(size + 1))
            .read_to_end(&mut bytes)
            .map_err(|_| fault("corrupt"))?;
        Ok(String::from_utf8_lossy_owned(bytes))
    }
}

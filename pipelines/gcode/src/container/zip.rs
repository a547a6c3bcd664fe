//! A ZIP archive that every reader would read alike.
//!
//! Some readers go by the directory at the end, and some by the header before each entry. They agree only if
//! both say the same and the entries lie end to end.

use std::io::{self, BufReader, Read};
use std::ops::Range;

use flate2::Crc;
use flate2::bufread::DeflateDecoder;
use rawzip::extra_fields::ExtraFieldId;
use rawzip::{CompressionMethod, ErrorKind, ReaderAt, ZipArchive, ZipFileHeaderRecord, ZipLocator};

use super::Container::Zip;
use super::stowaway::CommandWatch;
use super::{CHUNK_BYTES, check_expansion, refuse_trailing_data};
use crate::{Error, Snapshot};

pub(super) const MAX_ENTRIES: u64 = 10_000;
/// Holds a name, extra fields and a comment of the greatest length.
const HEADER_BUFFER_BYTES: usize = 256 << 10;
/// The sizes and checksum that can follow an entry's data, in their longest form.
const MAX_DESCRIPTOR_BYTES: u64 = 24;
const NAME_BYTES_SHOWN: usize = 80;

pub(super) struct Entry {
    /// As written, for messages.
    pub label: String,
    /// The same for all spellings that some reader takes for one name.
    pub name: String,
    /// What an extra field says the name is instead. Some readers believe it.
    pub alias: Option<String>,
    header_at: u64,
    data: Range<u64>,
    has_descriptor: bool,
    pub is_deflated: bool,
    pub size: u64,
    crc: u32,
}

struct Bytes<'a>(&'a Snapshot);

impl ReaderAt for Bytes<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        (&*self.0.read(offset, buffer.len() as u64)?).read(buffer)
    }
}

/// In the order in which they are stored.
pub(super) fn entries(file: &Snapshot) -> Result<Vec<Entry>, Error> {
    let (mut buffer, mut local_buffer) = (vec![0; HEADER_BUFFER_BYTES], vec![0; HEADER_BUFFER_BYTES]);
    let archive = ZipLocator::new().locate_in_reader(Bytes(file), &mut buffer, file.size());
    let archive = archive.map_err(|(_, cause)| fault(cause))?;

    let (mut records, mut entries) = (archive.entries(&mut buffer), Vec::new());
    while let Some(record) = records.next_entry().map_err(fault)? {
        if archive.entries_hint().max(entries.len() as u64 + 1) > MAX_ENTRIES {
            return Err(Zip.past_limit(MAX_ENTRIES, "entries"));
        }
        entries.push(Entry::of(&archive, &record, &mut local_buffer)?);
    }
    if entries.len() as u64 != archive.entries_hint() {
        return Err(Zip.damaged("its directory does not hold the stated number of entries"));
    }
    if archive.end_offset() > file.size() {
        return Err(Zip.cut_off());
    }
    entries.sort_by_key(|entry| entry.header_at);
    check_layout(&entries, archive.directory_offset().min(file.size()))?;
    refuse_trailing_data(file, archive.end_offset(), Zip)?;
    refuse_commands_between(file, &entries)?;

    // The sizes are only claims, but no entry is read past its own.
    entries.iter().try_fold(0_u64, |unpacked_bytes, entry| {
        let unpacked_bytes = unpacked_bytes.saturating_add(entry.size);
        check_expansion(entry.data.end, unpacked_bytes).map(|()| unpacked_bytes)
    })?;
    Ok(entries)
}

pub(super) fn canonical_name(name: &[u8]) -> String {
    let name = String::from_utf8_lossy(name).to_lowercase();
    let parts = name.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    parts.collect::<Vec<_>>().join("/")
}

fn fault(cause: rawzip::Error) -> Error {
    match cause.into_kind() {
        ErrorKind::IO(cause) => Zip.read_error(cause),
        ErrorKind::MissingEndOfCentralDirectory | ErrorKind::Eof => Zip.cut_off(),
        _ => Zip.damaged("its directory of entries is corrupt"),
    }
}

fn check_layout(entries: &[Entry], directory_at: u64) -> Result<(), Error> {
    let ends = entries.iter().map(|entry| (entry.data.end, entry.has_descriptor));
    let starts = entries.iter().map(|entry| entry.header_at).chain([directory_at]);
    for ((end, has_descriptor), next_start) in [(0, false)].into_iter().chain(ends).zip(starts) {
        let gap = next_start.checked_sub(end).ok_or_else(|| Zip.damaged("its entries overlap"))?;
        if gap > if has_descriptor { MAX_DESCRIPTOR_BYTES } else { 0 } {
            return Err(Error::Hidden("data that its ZIP directory does not list".to_owned()));
        }
    }
    Ok(())
}

fn refuse_commands_between(file: &Snapshot, entries: &[Entry]) -> Result<(), Error> {
    let ends = entries.iter().map(|entry| entry.data.end);
    let starts = entries.iter().map(|entry| entry.data.start).chain([file.size()]);
    let (mut watch, mut chunk) = (CommandWatch::default(), vec![0; CHUNK_BYTES]);
    for (end, next_start) in [0].into_iter().chain(ends).zip(starts) {
        Zip.drain(&mut file.slice(end..next_start).reader(), &mut chunk, |_, bytes| {
            watch.push(bytes);
            Ok(())
        })?;
    }
    watch.finish("its ZIP headers or comments")
}

impl Entry {
    fn of(
        archive: &ZipArchive<Bytes>,
        record: &ZipFileHeaderRecord,
        buffer: &mut [u8],
    ) -> Result<Self, Error> {
        let stored = archive.get_entry(record.wayfinder()).map_err(fault)?;
        let local = stored.local_header(buffer).map_err(fault)?;
        let name = record.file_path();
        let name: &[u8] = name.as_ref();
        let label = format!("entry \"{}\"", name[..name.len().min(NAME_BYTES_SHOWN)].escape_ascii());

        let method = record.compression_method();
        if record.flags().is_encrypted() || local.flags().is_encrypted() {
            return Err(Zip.damaged(format!("{label} is encrypted, which no printer reads")));
        }
        if ![CompressionMethod::STORE, CompressionMethod::DEFLATE].contains(&method) {
            return Err(Zip.damaged(format!("{label} uses the compression {method}, which no printer reads")));
        }
        let has_descriptor = local.flags().has_data_descriptor();
        let (size, crc) = (record.uncompressed_size_hint(), record.crc32());
        let local_claims = (local.compressed_size_hint(), local.uncompressed_size_hint(), local.crc32());
        if local.file_path().as_ref() != name
            || local.compression_method() != method
            || !(has_descriptor || local_claims == (record.compressed_size_hint(), size, crc))
        {
            return Err(Zip.damaged(format!("the directory and the header of {label} disagree")));
        }

        // The field starts with a version and a checksum.
        let aliases = record.extra_fields().chain(local.extra_fields()).filter_map(|(id, field)| {
            field.get(5..).filter(|_| id == ExtraFieldId::INFO_ZIP_UNICODE_PATH).map(canonical_name)
        });
        let name = canonical_name(name);
        let (start, end) = stored.compressed_data_range();
        Ok(Self {
            alias: { aliases }.find(|alias| *alias != name),
            label,
            name,
            header_at: record.local_header_offset(),
            data: start..end,
            has_descriptor,
            is_deflated: method == CompressionMethod::DEFLATE,
            size,
            crc,
        })
    }

    /// Hands `take` the content a chunk at a time. It is known to be intact only once this has returned.
    pub fn read(
        &self,
        file: &Snapshot,
        mut take: impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mismatch = |what| Zip.damaged(format!("{} does not match its {what}", self.label));
        let (mut crc, mut size) = (Crc::new(), 0);
        let mut check_and_take = |bytes: &[u8]| {
            size += bytes.len() as u64;
            crc.update(bytes);
            if size > self.size { Err(mismatch("stated size")) } else { take(bytes) }
        };
        let stored = file.slice(self.data.clone());
        let mut chunk = vec![0; (self.size as usize).clamp(1, CHUNK_BYTES)];
        let is_all_used = if self.is_deflated {
            let mut decoder = DeflateDecoder::new(BufReader::new(stored.reader()));
            Zip.drain(&mut decoder, &mut chunk, |_, bytes| check_and_take(bytes))?;
            decoder.total_in() == stored.size()
        } else {
            Zip.drain(&mut stored.reader(), &mut chunk, |_, bytes| check_and_take(bytes))?;
            true
        };
        if size != self.size || !is_all_used {
            return Err(mismatch("stated size"));
        }
        if crc.sum() == self.crc { Ok(()) } else { Err(mismatch("checksum")) }
    }
}

//! The stored form. Every later release must read what this writes, so change it only by adding a version.
//!
//! `LGWATCH\n`, the version as a little-endian `u16`, the entries by name in postcard's encoding, and the SHA-256
//! of all that. Later versions keep the same opening and ending.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Descriptor, Entry, Error};

const MAGIC: &[u8] = b"LGWATCH\n";
const VERSION: u16 = 1;

#[derive(Serialize, Deserialize)]
struct Record<'a> {
    name: &'a str,
    note: &'a str,
    added_unix_s: i64,
    any_size: bool,
    descriptor_version: u16,
    /// The parts' descriptors, one after another.
    descriptors: &'a [u8],
}

/// The bytes, and the digest that ends them.
pub fn encode(entries: &[Entry]) -> (Vec<u8>, [u8; 32]) {
    let descriptors: Vec<Vec<u8>> =
        entries.iter().map(|entry| entry.parts.iter().flat_map(Descriptor::to_bytes).collect()).collect();
    let records: Vec<Record> = (entries.iter().zip(&descriptors))
        .map(|(entry, descriptors)| Record {
            name: &entry.name,
            note: &entry.note,
            added_unix_s: entry.added_unix_s,
            any_size: entry.any_size,
            descriptor_version: Descriptor::VERSION,
            descriptors,
        })
        .collect();
    let body = postcard::to_vec(&records).expect("records are plain data");
    let mut bytes = [MAGIC, &VERSION.to_le_bytes(), &body].concat();
    let digest: [u8; 32] = Sha256::digest(&bytes).into();
    bytes.extend(digest);
    (bytes, digest)
}

pub fn decode(bytes: &[u8]) -> Result<(Vec<Entry>, [u8; 32]), Error> {
    if !bytes.starts_with(MAGIC) {
        return Err(if MAGIC.starts_with(bytes) { Error::Damaged } else { Error::NotAWatchlist });
    }
    let (content, digest) = bytes.split_last_chunk::<32>().ok_or(Error::Damaged)?;
    if Sha256::digest(content)[..] != digest[..] {
        return Err(Error::Damaged);
    }
    let (version, body) =
        content.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk).ok_or(Error::Damaged)?;
    let version = u16::from_le_bytes(*version);
    if version != VERSION {
        return Err(Error::UnknownFormat(version));
    }
    let records: Vec<Record> = postcard::from_bytes_exact(body).map_err(|_| Error::Damaged)?;
    if !records.is_sorted_by(|earlier, later| earlier.name < later.name) {
        return Err(Error::Damaged);
    }
    Ok((records.iter().map(entry).collect::<Result<_, _>>()?, *digest))
}

fn entry(record: &Record) -> Result<Entry, Error> {
    if record.descriptor_version != Descriptor::VERSION {
        return Err(Error::UnknownDescriptor(record.descriptor_version));
    }
    let (descriptors, []) = record.descriptors.as_chunks() else { return Err(Error::Damaged) };
    let parts =
        descriptors.iter().map(Descriptor::from_bytes).collect::<Option<_>>().ok_or(Error::Damaged)?;
    let entry = Entry::from_descriptors(record.name, record.note, record.added_unix_s, parts)?;
    Ok(Entry { any_size: record.any_size, ..entry })
}

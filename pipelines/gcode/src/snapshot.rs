//! A private copy of a file's bytes, read back as lines.
//!
//! The scan reads a file more than once. Reading a copy means that the hash and the verdict are
//! about the same bytes, even if the original changes meanwhile or is a pipe.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::{ControlFlow, Range};
use std::os::unix::fs::FileExt;

use sha2::{Digest, Sha256};

use crate::Error;

pub(crate) const MAX_FILE_BYTES: u64 = 16 << 30;
pub(crate) const MAX_LINE_BYTES: u64 = 16 << 20;
const MAX_BYTES_IN_MEMORY: u64 = 64 << 20;
const BLOCK_BYTES: u64 = 1 << 20;
const UTF8_BOM: &[u8] = b"\xEF\xBB\xBF";

pub struct Snapshot {
    store: Store,
    /// Where the stored bytes lie in the file.
    bytes: Range<u64>,
}

enum Store {
    Memory(Vec<u8>),
    Unlinked(File),
}

/// One line, without its ending.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    pub text: &'a [u8],
    /// Counted from 1.
    pub number: u64,
    /// Where the line starts in the file.
    pub byte: u64,
    pub ends_in_bare_return: bool,
}

impl Snapshot {
    pub fn take(mut source: impl Read) -> Result<Self, Error> {
        let mut head = Vec::new();
        let head_size = source.by_ref().take(MAX_BYTES_IN_MEMORY).read_to_end(&mut head)? as u64;
        if head_size < MAX_BYTES_IN_MEMORY {
            return Ok(Self { store: Store::Memory(head), bytes: 0..head_size });
        }
        let mut file = tempfile::tempfile()?;
        file.write_all(&head)?;
        drop(head);
        let size = head_size + io::copy(&mut source.take(MAX_FILE_BYTES - head_size + 1), &mut file)?;
        if size > MAX_FILE_BYTES {
            return Err(Error::TooLarge);
        }
        Ok(Self { store: Store::Unlinked(file), bytes: 0..size })
    }

    /// A copy of only `bytes` of a file, which is enough to replay the lines that they hold.
    pub fn take_part(source: impl Read, bytes: Range<u64>) -> Result<Self, Error> {
        let part = Self::take(source)?;
        if part.size() != bytes.end - bytes.start {
            return Err(
                io::Error::new(io::ErrorKind::UnexpectedEof, "a shard's bytes are not all there").into()
            );
        }
        Ok(Self { bytes, ..part })
    }

    pub fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    /// The SHA-256 of the bytes, in lower-case hex.
    pub fn sha256(&self) -> Result<String, Error> {
        let mut hasher = Sha256::new();
        for start in self.bytes.clone().step_by(BLOCK_BYTES as usize) {
            hasher.update(self.read(start, BLOCK_BYTES)?);
        }
        Ok(hex::encode(hasher.finalize()))
    }

    /// Up to `length` bytes from `start`.
    pub(crate) fn read(&self, start: u64, length: u64) -> io::Result<Cow<'_, [u8]>> {
        let start = start - self.bytes.start;
        let end = self.size().min(start + length);
        match &self.store {
            Store::Memory(bytes) => Ok(Cow::Borrowed(&bytes[start as usize..end as usize])),
            Store::Unlinked(file) => {
                let mut block = vec![0; (end - start) as usize];
                file.read_exact_at(&mut block, start)?;
                Ok(Cow::Owned(block))
            }
        }
    }

    /// Visits the lines from the one numbered `number`, which starts at `byte`, until `visit` breaks.
    pub(crate) fn lines_from(
        &self,
        mut byte: u64,
        mut number: u64,
        mut visit: impl FnMut(Line) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        if byte == 0 && *self.read(0, 3)? == *UTF8_BOM {
            byte = 3;
        }
        let mut block_bytes = BLOCK_BYTES;
        while byte < self.bytes.end {
            let block = self.read(byte, block_bytes)?;
            let is_last_block = byte + block.len() as u64 == self.bytes.end;
            let mut start = 0;
            while let Some(found) = split_line(&block[start..], is_last_block) {
                let text = &block[start..start + found.text_length];
                let ends_in_bare_return = found.ends_in_bare_return;
                if visit(Line { text, number, byte: byte + start as u64, ends_in_bare_return }).is_break() {
                    return Ok(());
                }
                start += found.length;
                number += 1;
            }
            byte += start as u64;
            block_bytes = match (start, block_bytes) {
                (0, MAX_LINE_BYTES) => return Err(Error::LineTooLong(number)),
                (0, _) => MAX_LINE_BYTES,
                _ => BLOCK_BYTES,
            };
        }
        Ok(())
    }
}

struct FoundLine {
    text_length: usize,
    length: usize,
    ends_in_bare_return: bool,
}

/// The first line of `bytes`, or `None` if its ending may lie beyond them.
#[inline]
fn split_line(bytes: &[u8], is_end_of_file: bool) -> Option<FoundLine> {
    let text_length = memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len());
    let after_returns = text_length + bytes[text_length..].iter().take_while(|&&byte| byte == b'\r').count();
    let (length, ends_in_bare_return) = match bytes.get(after_returns) {
        Some(b'\n') => (after_returns + 1, false),
        Some(_) => (after_returns, true),
        None if is_end_of_file && !bytes.is_empty() => (after_returns, false),
        None => return None,
    };
    Some(FoundLine { text_length, length, ends_in_bare_return })
}

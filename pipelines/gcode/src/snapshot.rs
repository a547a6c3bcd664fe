//! A private copy of a file's bytes, read back as lines.
//!
//! The scan reads a file more than once. Reading a copy means that the hash and the verdict are
//! about the same bytes, even if the original changes meanwhile or is a pipe.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::{ControlFlow, Range};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::Error;
use crate::container::stowaway;

/// The limit on a file, and on all the G-code in a container.
pub const MAX_FILE_BYTES: u64 = 16 << 30;
/// A longer line is read only this far, and the rest of it must be a comment.
pub(crate) const MAX_COMMAND_BYTES: u64 = BLOCK_BYTES;
pub(crate) const MAX_BYTES_IN_MEMORY: u64 = 64 << 20;
const BLOCK_BYTES: u64 = 1 << 20;
pub(crate) const UTF8_BOM: &[u8] = b"\xEF\xBB\xBF";

/// Clones share the bytes.
#[derive(Clone)]
pub struct Snapshot {
    store: Arc<Store>,
    /// Where the bytes start in the store.
    stored_at: u64,
    /// Where they lie in the file.
    bytes: Range<u64>,
}

enum Store {
    Memory(Vec<u8>),
    Unlinked(File),
}

/// A snapshot in the making, which moves to a temporary file once it outgrows its share of memory.
pub(crate) struct Spool {
    store: Store,
    size: u64,
    max_bytes_in_memory: u64,
}

impl Spool {
    pub fn new(max_bytes_in_memory: u64) -> Self {
        Self { store: Store::Memory(Vec::new()), size: 0, max_bytes_in_memory }
    }

    pub fn push(&mut self, more: &[u8]) -> io::Result<()> {
        self.size += more.len() as u64;
        match &mut self.store {
            Store::Memory(bytes) if self.size <= self.max_bytes_in_memory => bytes.extend_from_slice(more),
            Store::Memory(bytes) => {
                let mut file = tempfile::tempfile()?;
                file.write_all(bytes)?;
                file.write_all(more)?;
                self.store = Store::Unlinked(file);
            }
            Store::Unlinked(file) => file.write_all(more)?,
        }
        Ok(())
    }

    pub fn finish(self) -> Snapshot {
        Snapshot::whole(self.store, self.size)
    }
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
            return Ok(Self::whole(Store::Memory(head), head_size));
        }
        let mut file = tempfile::tempfile()?;
        file.write_all(&head)?;
        drop(head);
        let size = head_size + io::copy(&mut source.take(MAX_FILE_BYTES - head_size + 1), &mut file)?;
        if size > MAX_FILE_BYTES {
            return Err(Error::TooLarge);
        }
        Ok(Self::whole(Store::Unlinked(file), size))
    }

    fn whole(store: Store, size: u64) -> Self {
        Self { store: Arc::new(store), stored_at: 0, bytes: 0..size }
    }

    /// `bytes` of a whole file, as a file of their own.
    pub(crate) fn slice(&self, bytes: Range<u64>) -> Self {
        assert!(bytes.start <= bytes.end && bytes.end <= self.size());
        let store = Arc::clone(&self.store);
        Self { store, stored_at: self.stored_at + bytes.start, bytes: 0..bytes.end - bytes.start }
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
        self.hash::<Sha256>()
    }

    pub(crate) fn hash<Hasher: Digest>(&self) -> Result<String, Error> {
        let mut hasher = Hasher::new();
        for start in self.bytes.clone().step_by(BLOCK_BYTES as usize) {
            hasher.update(self.read(start, BLOCK_BYTES)?);
        }
        Ok(hex::encode(hasher.finalize()))
    }

    /// The bytes from their start, unbuffered.
    pub fn reader(&self) -> impl Read + Seek + use<> {
        Reader { snapshot: self.clone(), position: 0 }
    }

    /// Up to `length` bytes from `start`.
    pub(crate) fn read(&self, start: u64, length: u64) -> io::Result<Cow<'_, [u8]>> {
        let start = self.size().min(start - self.bytes.start);
        let (start, length) = (self.stored_at + start, length.min(self.size() - start) as usize);
        match &*self.store {
            Store::Memory(bytes) => Ok(Cow::Borrowed(&bytes[start as usize..][..length])),
            Store::Unlinked(file) => {
                let mut block = vec![0; length];
                file.read_exact_at(&mut block, start)?;
                Ok(Cow::Owned(block))
            }
        }
    }

    /// The first byte from `start` on that `find` picks, or the end.
    pub(crate) fn position(&self, mut start: u64, find: impl Fn(&[u8]) -> Option<usize>) -> io::Result<u64> {
        while start < self.bytes.end {
            let block = self.read(start, BLOCK_BYTES)?;
            match find(&block) {
                Some(found) => return Ok(start + found as u64),
                None => start += block.len() as u64,
            }
        }
        Ok(self.bytes.end)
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
        while byte < self.bytes.end {
            let block = self.read(byte, BLOCK_BYTES)?;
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
            if start == 0 {
                let (line, next_byte) = self.long_line(&block, byte, number)?;
                if visit(line).is_break() {
                    return Ok(());
                }
                (byte, number) = (next_byte, number + 1);
            }
            byte += start as u64;
        }
        Ok(())
    }

    /// The line that fills `block`, cut to it, and where the next line starts.
    #[cold]
    fn long_line<'a>(&self, block: &'a [u8], byte: u64, number: u64) -> Result<(Line<'a>, u64), Error> {
        let text_end = self.position(byte, |bytes| memchr::memchr2(b'\n', b'\r', bytes))?;
        let text = &block[..block.len().min((text_end - byte) as usize)];
        if text.len() == block.len() {
            let semicolon = memchr::memchr(b';', text).ok_or(Error::LineTooLong(number))?;
            let starts = (byte + semicolon as u64 + 1..text_end).step_by(BLOCK_BYTES as usize);
            let comment = starts.map(|start| self.read(start, BLOCK_BYTES.min(text_end - start)));
            stowaway::refuse_commands_in_comment(comment, number)?;
        }
        let after_returns = self.position(text_end, |bytes| bytes.iter().position(|&byte| byte != b'\r'))?;
        let (next_byte, ends_in_bare_return) = match *self.read(after_returns, 1)? {
            [b'\n'] => (after_returns + 1, false),
            [] => (after_returns, false),
            _ => (after_returns, true),
        };
        Ok((Line { text, number, byte, ends_in_bare_return }, next_byte))
    }
}

struct Reader {
    snapshot: Snapshot,
    position: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = self.snapshot.bytes.start.saturating_add(self.position);
        let bytes = self.snapshot.read(start, buffer.len() as u64)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.snapshot.size().checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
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

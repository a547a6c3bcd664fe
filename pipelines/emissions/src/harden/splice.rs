//! Copies a file byte for byte, but for the lines that are changed or added, and keeps line numbers in step.

use std::io::{self, BufReader, BufWriter, Read, Write};

use layerguard_gcode::{Code, Command, Line, Snapshot};

/// A line taken apart: `N12 G1 X5*93 ; comment`.
#[derive(Clone, Default)]
pub struct Parts<Bytes> {
    /// Without its number, checksum or comment.
    pub code: Bytes,
    number: Option<i64>,
    checksum_digits: Option<usize>,
    /// Where the line starts in the file, and its length up to any comment.
    start: u64,
    length: u64,
}

impl<'a> Parts<&'a [u8]> {
    pub fn of(line: Line<'a>) -> Self {
        let whole = line.text.split(|&byte| byte == b';').next().unwrap_or_default().trim_ascii_end();
        let mut parts = Self { code: whole, start: line.byte, length: whole.len() as u64, ..Self::default() };
        let digits = whole.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        if let (1.., [code @ .., b'*']) = (digits, &whole[..whole.len() - digits]) {
            (parts.code, parts.checksum_digits) = (code.trim_ascii_end(), Some(digits));
        }
        if let [b'N' | b'n', rest @ ..] = parts.code.trim_ascii_start() {
            let length = rest.iter().take_while(|&&byte| byte.is_ascii_digit() || byte == b'-').count();
            if let Ok(number) = String::from_utf8_lossy(&rest[..length]).parse::<i32>() {
                (parts.code, parts.number) = (rest[length..].trim_ascii_start(), Some(number.into()));
            }
        }
        parts
    }

    /// The same line, with other code.
    pub fn with_code<Bytes>(&self, code: Bytes) -> Parts<Bytes> {
        let Self { number, checksum_digits, start, length, .. } = *self;
        Parts { code, number, checksum_digits, start, length }
    }
}

pub struct Splicer<Output: Write> {
    source: BufReader<Box<dyn Read>>,
    /// How much of the source has been copied or dropped.
    position: u64,
    output: BufWriter<Output>,
    newline: &'static [u8],
    /// The numbered lines added since the count was last reset.
    added: i64,
}

impl<Output: Write> Splicer<Output> {
    pub fn new(source: &Snapshot, newline: &'static [u8], output: Output) -> Self {
        const BUFFER_BYTES: usize = 1 << 17;
        let source = BufReader::with_capacity(BUFFER_BYTES, Box::new(source.reader()) as Box<dyn Read>);
        Self {
            source,
            position: 0,
            output: BufWriter::with_capacity(BUFFER_BYTES, output),
            newline,
            added: 0,
        }
    }

    /// Adds a line before `next`, numbered and summed if that is.
    pub fn insert(&mut self, code: &[u8], next: &Parts<impl Sized>) -> io::Result<()> {
        self.copy_to(next.start)?;
        self.write(code, next)?;
        self.added += i64::from(next.number.is_some());
        self.output.write_all(self.newline)
    }

    pub fn replace(&mut self, line: &Parts<impl Sized>, code: &[u8]) -> io::Result<()> {
        self.copy_to(line.start)?;
        self.source.read_exact(&mut vec![0; line.length as usize])?;
        self.position += line.length;
        self.write(code, line)
    }

    /// Leaves a line as it is, but for its number.
    pub fn keep(&mut self, line: &Parts<impl AsRef<[u8]>>) -> io::Result<()> {
        let code = line.code.as_ref();
        if self.added > 0 && Command::parse(code).code == Code::M(110) {
            self.added = 0;
        }
        if self.added > 0 && line.number.is_some() { self.replace(line, code) } else { Ok(()) }
    }

    pub fn finish(mut self) -> io::Result<()> {
        io::copy(&mut self.source, &mut self.output)?;
        self.output.flush()
    }

    fn copy_to(&mut self, end: u64) -> io::Result<()> {
        self.position += io::copy(&mut self.source.by_ref().take(end - self.position), &mut self.output)?;
        Ok(())
    }

    fn write(&mut self, code: &[u8], like: &Parts<impl Sized>) -> io::Result<()> {
        let number = like.number.map(|number| format!("N{} ", number + self.added)).unwrap_or_default();
        let text = [number.as_bytes(), code].concat();
        self.output.write_all(&text)?;
        match like.checksum_digits {
            Some(5) => write!(self.output, "*{:05}", crc16(&text)),
            Some(_) => write!(self.output, "*{}", text.iter().fold(0, |sum, byte| sum ^ byte)),
            None => Ok(()),
        }
    }
}

/// RepRapFirmware's form of checksum.
fn crc16(text: &[u8]) -> u16 {
    let shift = |sum: u16, _| (sum << 1) ^ if sum >> 15 == 1 { 0x1021 } else { 0 };
    text.iter().fold(0, |sum, &byte| (0..8).fold(sum ^ (u16::from(byte) << 8), shift))
}

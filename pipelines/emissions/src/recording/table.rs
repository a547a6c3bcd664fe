//! A CSV file of numbers, with whatever separator, decimal mark and encoding it was saved in.

use std::io::{self, Cursor, Read};
use std::path::Path;

use csv::{ByteRecord, ReaderBuilder};
use encoding_rs_io::DecodeReaderBytes;

use super::columns::{Column, Header};
use super::{Fault, open_with_head};

const MOST_BYTES: u64 = 4 << 30;
/// The header must be within this many bytes of the start.
const PREAMBLE_BYTES: u64 = 1 << 16;

pub struct Table {
    pub header: Header,
    pub time: Column,
    separator: u8,
    header_line: u64,
    has_crlf: bool,
    rest: Box<dyn Read>,
}

impl Table {
    pub fn open(path: &Path) -> Result<Self, Fault> {
        let (file, head) = open_with_head(path)?;
        match infer::get(&head) {
            // A byte order mark looks like the start of an MP3 frame.
            Some(kind) if !head.starts_with(&[0xff, 0xfe]) => return Err(Fault::NotTable(kind.extension())),
            _ if matches!(head.as_slice(), [b'{' | b'[', ..]) => return Err(Fault::NotTable("JSON")),
            _ if file.metadata()?.len() > MOST_BYTES => return Err(Fault::TooLong("4 GiB of CSV")),
            _ => {}
        }
        let mut text = DecodeReaderBytes::new(file);
        let mut start = Vec::new();
        text.by_ref().take(PREAMBLE_BYTES).read_to_end(&mut start)?;

        let mut offset = 0;
        for line in start.split_inclusive(|byte| b"\r\n".contains(byte)) {
            offset += line.len();
            if let Some((separator, header, time)) = read_header(&String::from_utf8_lossy(line)) {
                let has_crlf = start[offset - 1..].starts_with(b"\r\n");
                offset += usize::from(has_crlf);
                let header_line = start[..offset].iter().filter(|&&byte| byte == b'\n').count() as u64;
                let rest = Box::new(Cursor::new(start.split_off(offset)).chain(text));
                return Ok(Self { header, time, separator, header_line, has_crlf, rest });
            }
        }
        Err(Fault::NoColumns("a time and the sensor's x, y and z"))
    }

    /// Gives `visit` each row's line number and its values in `columns`. A row that lacks one is left out: it is
    /// blank, cut off, or another sensor's.
    pub fn rows(
        self,
        columns: &[Column],
        mut visit: impl FnMut(u64, &[f64]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut reader = dialect(self.separator).from_reader(self.rest);
        let (mut cells, mut values) = (ByteRecord::new(), Vec::new());
        let mut unreadable = None;
        while reader.read_byte_record(&mut cells).map_err(io::Error::from)? {
            if let Some(fault) = unreadable.take() {
                return Err(fault);
            }
            // The reader has passed the line's LF by now, unless a CR came before it.
            let line = self.header_line + reader.position().line() - u64::from(!self.has_crlf);
            if cells.iter().skip(self.header.len()).any(|cell| !cell.trim_ascii().is_empty()) {
                return Err(Fault::ExtraCells { line });
            }
            values.clear();
            for column in columns {
                let cell = String::from_utf8_lossy(cells.get(column.index).unwrap_or_default());
                match cell.trim().replace(',', ".").replace('−', "-").parse::<f64>() {
                    Ok(value) if value.is_finite() => values.push(value),
                    // This is reported at the next row, as the last may have been cut off within a number.
                    Err(_) if !cell.trim().is_empty() => {
                        let (column, value) = (column.name.clone(), cell.chars().take(40).collect());
                        unreadable.get_or_insert(Fault::NotNumber { line, column, value });
                    }
                    _ => {}
                }
            }
            if values.len() == columns.len() {
                visit(line, &values)?;
            }
        }
        Ok(())
    }
}

/// Reads `line` as a header, if some separator splits it into a time and more.
fn read_header(line: &str) -> Option<(u8, Header, Column)> {
    let split = |separator: u8| {
        let cells = dialect(separator).from_reader(line.as_bytes()).into_records().next()?.ok()?;
        let header = Header::new(cells.iter());
        let time = header.time()?;
        (header.len() > 2).then_some((separator, header, time))
    };
    b",;\t|".iter().copied().filter_map(split).max_by_key(|(_, header, _)| header.len())
}

fn dialect(separator: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).comment(Some(b'#'));
    builder
}

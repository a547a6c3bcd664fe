//! gzip, of one member or several.

use std::io::{BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;

use super::Container::Gzip;
use super::{CHUNK_BYTES, Container, MAX_PARTS, check_expansion, refuse_trailing_data, stowaway};
use crate::snapshot::{MAX_BYTES_IN_MEMORY, Spool};
use crate::{Error, Snapshot};

pub(super) fn unpack(file: &Snapshot) -> Result<Snapshot, Error> {
    let mut packed = BufReader::with_capacity(CHUNK_BYTES, file.reader()).take(file.size());
    let (mut gcode, mut unpacked_bytes) = (Spool::new(MAX_BYTES_IN_MEMORY), 0);
    let mut chunk = vec![0; CHUNK_BYTES];
    for _ in 0..MAX_PARTS {
        let mut member = GzDecoder::new(&mut packed);
        refuse_commands_in_header(&member)?;
        Gzip.drain(&mut member, &mut chunk, |member, text| {
            unpacked_bytes += text.len() as u64;
            check_expansion(file.size() - member.get_ref().limit(), unpacked_bytes)?;
            Ok(gcode.push(text)?)
        })?;
        let end = file.size() - packed.limit();
        if Container::of(&file.read(end, 2)?) != Some(Gzip) {
            refuse_trailing_data(file, end, Gzip)?;
            return Ok(gcode.finish());
        }
    }
    Err(Gzip.past_limit(MAX_PARTS, "members"))
}

fn refuse_commands_in_header(member: &GzDecoder<impl BufRead>) -> Result<(), Error> {
    // With no header, the first read gives the decoder's error.
    let Some(header) = member.header() else { return Ok(()) };
    // A name such as "M104" is a command only on a line of its own.
    let name = header.filename().filter(|name| name.contains(&b'\n') || name.contains(&b'\r'));
    let mut fields = [name, header.comment(), header.extra()].into_iter().flatten();
    fields.try_for_each(|field| stowaway::refuse_commands(field, "its gzip header"))
}

//! Files in, and their G-code or the reason for a refusal out.

mod bgcode;
#[path = "../../../../tests/samples/containers.rs"]
mod containers;
mod foreign;
mod gx;
mod gzip;
mod packages;
mod properties;

use std::io::Read;

use layerguard_gcode::{Error, Index, Snapshot, unpack, unpack_one};

const PRINT: &[u8] =
    b"M104 S210\nM83\n;LAYER:0\nG1 Z0.2\nG1 X10.5 Y-3 E0.5\nG1 Z0.4\nG1 X0 E0.5\nM117 Done G\nM104 S0\n";
const PAYLOAD: &[u8] = b"M104 S300\n";

fn text_of(gcode: &Snapshot) -> Vec<u8> {
    let mut text = Vec::new();
    gcode.reader().read_to_end(&mut text).unwrap();
    text
}

#[track_caller]
fn unpacked(file: &[u8]) -> Vec<u8> {
    text_of(&unpack_one(file, None).unwrap())
}

/// The file itself is at fault, and the message holds `cause`.
#[track_caller]
fn assert_refused(file: impl AsRef<[u8]>, cause: &str) {
    let indexed = unpack(file.as_ref()).and_then(|plates| Index::build(&plates[0].gcode));
    let error = indexed.map(drop).expect_err(cause);
    assert!(!matches!(error, Error::Io(_)) && error.to_string().contains(cause), "{cause}: {error}");
}

use crate::containers::gx;
use crate::{PAYLOAD, PRINT, assert_refused, unpacked};

const GCODE_OFFSET_AT: usize = 24;
const NOZZLE_AT: usize = 52;

fn patched(mut file: Vec<u8>, at: usize, bytes: &[u8]) -> Vec<u8> {
    file[at..at + bytes.len()].copy_from_slice(bytes);
    file
}

#[test]
fn the_gcode_follows_the_pictures() {
    assert_eq!(unpacked(&gx(PRINT)), PRINT);
}

#[test]
fn an_older_file_has_no_png() {
    let mut file = patched(gx(b""), GCODE_OFFSET_AT, &[112]);
    file.truncate(112);
    assert_eq!(unpacked(&[&file, PRINT].concat()), PRINT);
}

#[test]
fn offsets_cannot_skip_anything() {
    let gcode_at = gx(b"").len() as u8;
    assert_refused(patched(gx(&[b"M18\n", PRINT].concat()), GCODE_OFFSET_AT, &[gcode_at + 4]), "skip");
    assert_refused(
        patched(gx(PRINT), 70, &[b"\n", PAYLOAD].concat()),
        "commands in its header or its pictures",
    );
    assert_refused(patched(gx(PRINT), GCODE_OFFSET_AT, &[20]), "out of order");
    assert_refused(patched(gx(PRINT), GCODE_OFFSET_AT, &[0xFF; 4]), "truncated");
}

#[test]
fn the_header_cannot_heat_more_than_the_gcode_shows() {
    let hot = |at, text| patched(gx(text), at, &300_u16.to_le_bytes());
    assert_refused(hot(NOZZLE_AT, PRINT), "a nozzle temperature of 300 °C");
    assert_refused(hot(NOZZLE_AT + 2, PRINT), "a nozzle temperature of 300 °C");
    let text = [PAYLOAD, PRINT].concat();
    assert_eq!(unpacked(&hot(NOZZLE_AT, &text)), text);
    assert_refused(hot(NOZZLE_AT - 2, &text), "a bed temperature of 300 °C");
}

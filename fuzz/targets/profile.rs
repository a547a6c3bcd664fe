//! Printer profiles, and the reading of text under whatever profile is accepted.
#![no_main]

use layerguard_detect::Profile;
use layerguard_fuzz::{PRINT, accepted, check_index};
use layerguard_gcode::{Index, Snapshot};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (toml, text) = input.split_at(input.iter().position(|&byte| byte == 0).unwrap_or(input.len()));
    let Some(profile) = str::from_utf8(toml).ok().and_then(|toml| Profile::parse(toml).ok()) else { return };
    profile.digest();
    let gcode = Snapshot::take([PRINT, text, b"\n", PRINT].concat().as_slice()).unwrap();
    if let Some(index) = accepted(Index::build_for(&gcode, profile.dialect())) {
        check_index(&gcode, &index);
    }
});

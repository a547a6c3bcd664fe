//! The choice of entries in a 3MF or a UFP. An accepted archive has given up every entry that holds a print.
#![no_main]

use layerguard_fuzz::containers::{Entry, zip};
use layerguard_fuzz::{PRINT, open};

const NAMES: [&str; 8] = [
    "",
    "/3D/model.gcode",
    "Metadata/plate_1.gcode",
    "Metadata/plate_2.gcode",
    "Metadata/plate_1.gcode.md5",
    "Metadata/model_settings.config",
    "Metadata/plate_",
    "_rels/.rels",
];

libfuzzer_sys::fuzz_target!(|recipes: Vec<(u8, &str, Option<&[u8]>, bool)>| {
    let entry = |&(name, suffix, content, is_listed): &(u8, &str, Option<&[u8]>, bool)| {
        let name = NAMES[usize::from(name) % NAMES.len()].to_owned() + suffix;
        Entry { is_listed, ..Entry::uncompressed(&name, content.unwrap_or(PRINT)) }
    };
    let plates = open(&zip(&Vec::from_iter(recipes.iter().map(entry))));
    let prints = recipes.iter().filter(|(_, _, content, _)| content.is_none()).count();
    assert!(plates.is_empty() || plates.len() >= prints);
});

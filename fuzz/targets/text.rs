//! Lines, commands, the machine and the index. Bytes that start a container go to its parser.
#![no_main]

use layerguard_fuzz::{PRINT, open};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    open(text);
    // Inside a print, even a short input reaches the layers.
    open(&[PRINT, text, b"\n", PRINT].concat());
});

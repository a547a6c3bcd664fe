//! A sound gzip, binary G-code, 3MF, UFP or .gx file with bytes changed, cut off and added.
#![no_main]

use std::sync::LazyLock;

use layerguard_fuzz::containers::in_every_format;
use layerguard_fuzz::{PRINT, open};

static FILES: LazyLock<[(&str, Vec<u8>); 5]> = LazyLock::new(|| in_every_format(PRINT));

libfuzzer_sys::fuzz_target!(|input: (u8, u8, Vec<(u16, u8)>, &[u8])| {
    let (format, cut, patches, tail) = input;
    let mut file = FILES[usize::from(format) % FILES.len()].1.clone();
    for (at, byte) in patches {
        let at = usize::from(at) % file.len();
        file[at] = byte;
    }
    file.truncate(file.len().saturating_sub(cut.into()));
    open(&[&file, tail].concat());
});

//! Blocks, their compressions and MeatPack. The file has no checksums, which would stop nearly every input.
#![no_main]

use layerguard_fuzz::containers::{BGCODE_WITHOUT_CHECKSUMS, Block};
use layerguard_fuzz::open;

libfuzzer_sys::fuzz_target!(|input: (Vec<(u8, u8, u8, Vec<u8>)>, &[u8])| {
    let (blocks, raw) = input;
    let mut file = BGCODE_WITHOUT_CHECKSUMS.to_vec();
    for (kind, compression, encoding, data) in blocks {
        let [kind, compression, encoding] = [kind % 6, compression % 4, encoding % 3].map(u16::from);
        let parameters = vec![encoding; if kind == 5 { 3 } else { 1 }];
        file.extend(Block { kind, compression, parameters, data }.bytes());
    }
    open(&file);
    open(&[&file, raw].concat());
});

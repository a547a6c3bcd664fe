//! The outer form of view data: frames, each a little-endian `u32` length and a zlib stream.
//!
//! The first is the manifest, which names the others by their place. Each layer has a frame of its own, so the first
//! picture takes as long in a large file as in a small one.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde::Serialize;

#[derive(Default)]
pub(crate) struct Frames {
    bytes: Vec<u8>,
    count: u32,
}

impl Frames {
    /// Returns the frame's place.
    pub fn push(&mut self, content: &[u8]) -> u32 {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
        let packed =
            encoder.write_all(content).and_then(|()| encoder.finish()).expect("memory takes any write");
        self.bytes.extend((packed.len() as u32).to_le_bytes());
        self.bytes.extend(packed);
        self.count += 1;
        self.count
    }

    pub fn push_json(&mut self, content: &impl Serialize) -> u32 {
        self.push(&serde_json::to_vec(content).expect("view data is plain data"))
    }

    pub fn finish(self, manifest: &impl Serialize) -> Vec<u8> {
        let mut first = Self::default();
        first.push_json(manifest);
        [first.bytes, self.bytes].concat()
    }
}

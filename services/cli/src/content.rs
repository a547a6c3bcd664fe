//! A file's size and hash, and its bytes as often as they are wanted.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use futures::{Stream, stream};
use layerguard_protocol::CHUNK_BYTES;
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;

use crate::input;

pub struct Content {
    file: Arc<File>,
    pub size: u64,
    /// Lower-case hex.
    pub sha256: String,
}

impl Content {
    /// Reads the whole file. A pipe can be read only once, so it is copied to a temporary file.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = input::open(path)?;
        if input::is_dash(path) || !file.metadata()?.is_file() {
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut file, &mut copy)?;
            file = copy;
        }
        let (mut hasher, mut size, mut buffer) = (Sha256::new(), 0, vec![0; CHUNK_BYTES]);
        while let length @ 1.. = file.read_at(&mut buffer, size)? {
            hasher.update(&buffer[..length]);
            size += length as u64;
        }
        Ok(Self { file: Arc::new(file), size, sha256: hex::encode(hasher.finalize()) })
    }

    /// Ends early if the file cannot be read again, which the coordinator notices by the size.
    pub fn chunks(&self) -> impl Stream<Item = Bytes> + Send + use<> {
        let (file, size) = (self.file.clone(), self.size);
        stream::unfold(0, move |start| {
            let file = file.clone();
            let read = move || {
                let mut chunk = vec![0; (size - start).min(CHUNK_BYTES as u64) as usize];
                file.read_exact_at(&mut chunk, start).ok()?;
                let end = start + chunk.len() as u64;
                (end > start).then(|| (chunk.into(), end))
            };
            async { spawn_blocking(read).await.ok()? }
        })
    }
}

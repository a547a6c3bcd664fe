//! A file on its way through. It has no name on disk, so nothing else can open it and a crash leaves nothing.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::task::spawn_blocking;

/// Small enough that a printer on Wi-Fi takes one in a few seconds.
const CHUNK_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub(crate) struct Spool {
    file: Arc<File>,
    pub size: u64,
    /// Of the bytes as they came in.
    pub sha256: String,
}

pub(crate) struct SpoolWriter {
    file: BufWriter<tokio::fs::File>,
    hasher: Sha256,
    size: u64,
}

impl SpoolWriter {
    pub(crate) fn new(folder: &Path) -> io::Result<Self> {
        let file = BufWriter::with_capacity(CHUNK_BYTES, tempfile::tempfile_in(folder)?.into());
        Ok(Self { file, hasher: Sha256::new(), size: 0 })
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    pub(crate) async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.hasher.update(bytes);
        self.size += bytes.len() as u64;
        self.file.write_all(bytes).await
    }

    pub(crate) async fn finish(mut self) -> io::Result<Spool> {
        self.file.flush().await?;
        let file = Arc::new(self.file.into_inner().into_std().await);
        Ok(Spool { file, size: self.size, sha256: hex::encode(self.hasher.finalize()) })
    }
}

impl Spool {
    /// The first chunk.
    pub(crate) async fn head(&self) -> io::Result<Bytes> {
        pin!(self.chunks()).next().await.unwrap_or(Ok(Bytes::new()))
    }

    pub(crate) fn chunks(&self) -> impl Stream<Item = io::Result<Bytes>> + Send + use<> {
        let Self { file, size, .. } = self.clone();
        stream::iter((0..size).step_by(CHUNK_BYTES)).then(move |start| {
            let (file, length) = (file.clone(), (size - start).min(CHUNK_BYTES as u64));
            let read = spawn_blocking(move || {
                let mut chunk = vec![0; length as usize];
                file.read_exact_at(&mut chunk, start).map(|()| chunk.into())
            });
            async { read.await? }
        })
    }
}

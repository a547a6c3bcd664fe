//! Downloads a task's inputs.

use std::io::{self, Read};

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use layerguard_protocol::v1::{Input, ReadInputRequest};
use tokio_util::io::{StreamReader, SyncIoBridge};
use tonic::Status;

use crate::lease::Lease;

/// More than a shard of the default size, so that only the index of a huge file waits for the network.
const PREFETCH_BYTES: usize = 64 << 20;

impl Lease {
    /// All of an input. `shard` says which shard's result.
    pub async fn read(&self, input: Input, shard: u32) -> Result<Vec<u8>, Status> {
        let mut chunks = self.open(input, shard).await?;
        let mut bytes = Vec::new();
        while let Some(chunk) = chunks.try_next().await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    /// The task's part of the upload, for a scanning thread. Its start is already here; the rest arrives as it is read.
    pub async fn upload(&self) -> Result<impl Read + Send + use<>, Status> {
        let mut chunks = self.open(Input::Upload, 0).await?.fuse();
        let (mut prefetched, mut prefetched_bytes) = (Vec::new(), 0);
        while prefetched_bytes < PREFETCH_BYTES
            && let Some(chunk) = chunks.try_next().await?
        {
            prefetched_bytes += chunk.len();
            prefetched.push(Ok(chunk));
        }
        let ended = self.ended.clone();
        let chunks = stream::iter(prefetched).chain(chunks).map(move |chunk| match ended.is_cancelled() {
            true => Err(io::Error::other("the task was given up")),
            false => chunk.map_err(io::Error::other),
        });
        Ok(SyncIoBridge::new(StreamReader::new(chunks)))
    }

    async fn open(
        &self,
        input: Input,
        shard: u32,
    ) -> Result<impl Stream<Item = Result<Bytes, Status>> + Send + Unpin + use<>, Status> {
        let request = ReadInputRequest { lease_id: self.task.lease_id.clone(), input: input.into(), shard };
        Ok(self.client().read_input(request).await?.into_inner().map_ok(|message| message.chunk))
    }
}

//! Streams a task's inputs to the holder of its lease, who can name nothing else.

use std::ops::Range;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use layerguard_protocol::v1::{Input, ReadInputRequest, ReadInputResponse, TaskKind};
use layerguard_protocol::{CHUNK_BYTES, Cause};
use tonic::Status;

use super::Api;
use crate::error::{Error, Result};

type Chunks<T = Bytes> = BoxStream<'static, Result<T, Status>>;

impl Api {
    pub(super) async fn open_input(&self, request: &ReadInputRequest) -> Result<Chunks<ReadInputResponse>> {
        Ok(self.input_chunks(request).await?.map_ok(|chunk| ReadInputResponse { chunk }).boxed())
    }

    async fn input_chunks(&self, request: &ReadInputRequest) -> Result<Chunks> {
        let mut reader = self.ledger.read().await?;
        let task = reader.leased_task(&request.lease_id).await?;
        let (key, range) = match (request.input(), task.kind) {
            (Input::Pack, _) => return Ok(in_chunks(reader.pack_of_scan(&task.scan_id).await?.into())),
            (Input::Watchlist, _) => {
                return Ok(in_chunks(reader.watchlist_of_scan(&task.scan_id).await?.to_bytes().into()));
            }
            (Input::Upload, TaskKind::Whole | TaskKind::Index | TaskKind::Shard) => {
                (reader.upload_key(&task.sha256).await?, Some(task.range))
            }
            (Input::Index, TaskKind::Shard | TaskKind::Reduce) => {
                (reader.output_key(&task.scan_id, TaskKind::Index, 0).await?, None)
            }
            (Input::ShardResult, TaskKind::Reduce) => {
                (reader.output_key(&task.scan_id, TaskKind::Shard, request.shard).await?, None)
            }
            _ => return Err(Error::invalid("this kind of task has no such input")),
        };
        drop(reader);
        let key = key.ok_or_else(|| Error::refused(Cause::DataLost, "the ledger names no such input"))?;
        self.read_in_chunks(&key, range).await
    }

    pub(super) async fn read_in_chunks(&self, key: &str, range: Option<Range<u64>>) -> Result<Chunks> {
        let bytes = self.store.read(key, range).await?;
        Ok(bytes.map_ok(in_chunks).map_err(|error| Status::from(Error::from(error))).try_flatten().boxed())
    }
}

fn in_chunks(mut bytes: Bytes) -> Chunks {
    let next = move || (!bytes.is_empty()).then(|| bytes.split_to(bytes.len().min(CHUNK_BYTES)));
    stream::iter(std::iter::from_fn(next)).map(Ok).boxed()
}

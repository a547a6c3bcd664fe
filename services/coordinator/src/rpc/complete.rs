//! Takes a task's outputs: checks them, stores them under keys of their own, and then lets one transaction
//! decide whether they count.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;
use layerguard_detect::Reports;
use layerguard_lake::{EncodedFile, Table};
use layerguard_protocol::v1::complete_task_request::Part;
use layerguard_protocol::v1::{CompleteTaskHeader, CompleteTaskRequest, Output, TaskKind};
use layerguard_protocol::{Cause, from_timestamp};
use parquet::file::metadata::ParquetMetaDataReader;
use tonic::Streaming;
use tracing::Instrument;

use super::{Api, validate};
use crate::clock::{self, Micros, micros};
use crate::error::{Error, Result};
use crate::ledger::{Outcome, Task, new_id};

pub(crate) const STAGING_PREFIX: &str = "staging/";
const MAX_OUTPUT_BYTES: u64 = 1 << 30;
/// Rows with an older or a later time could land in a closed day, so they are written again.
const CLOCK_TOLERANCE: Duration = Duration::from_mins(10);

type Outputs = BTreeMap<Output, Vec<u8>>;

enum Delivery {
    Index(Bytes, Vec<Range<u64>>),
    ShardResult(Bytes),
    Verdict(Verdict),
}

struct Verdict {
    outcome: Outcome,
    tables: Vec<EncodedFile>,
    finished_at: Micros,
    device: String,
}

impl Api {
    pub(super) async fn complete(&self, mut messages: Streaming<CompleteTaskRequest>) -> Result<()> {
        let Some(Part::Header(header)) = next_part(&mut messages).await? else {
            return Err(Error::invalid("the first message must be the header"));
        };
        let lease_id = header.lease_id.clone();
        let task = self.ledger.read().await?.leased_task(&lease_id).await?;
        let span = tracing::info_span!("complete", job_id = task.job_id, kind = ?task.kind, task.shard, task.attempts);
        let completing = async {
            let outputs = gather(&header, messages).await?;
            match tokio::task::spawn_blocking(move || Delivery::checked(&task, header, outputs)).await? {
                Ok(Delivery::Index(index, shards)) => {
                    self.complete_step(&lease_id, index, Some(shards)).await?
                }
                Ok(Delivery::ShardResult(result)) => self.complete_step(&lease_id, result, None).await?,
                Ok(Delivery::Verdict(verdict)) => self.complete_scan(&lease_id, verdict).await?,
                Err(error) => {
                    self.end_try(&lease_id, &error.to_string(), false).await?;
                    return Err(error);
                }
            }
            self.metrics.tasks_completed.inc();
            Ok(())
        };
        self.noting_outage(&lease_id, completing.instrument(span).await).await
    }

    async fn complete_step(
        &self,
        lease_id: &str,
        output: Bytes,
        shards: Option<Vec<Range<u64>>>,
    ) -> Result<()> {
        let (key, began_at) = (format!("{STAGING_PREFIX}{}", new_id()), clock::now());
        self.store.put(&key, output).await?;
        let recording = async {
            let mut txn = self.ledger.write().await?;
            txn.check_not_swept(began_at)?;
            let task = txn.leased_task(lease_id).await?;
            match shards {
                Some(shards) => txn.complete_index(&task, &key, &shards).await?,
                None => txn.complete_shard(&task, &key).await?,
            }
            txn.commit().await
        };
        self.deleting_if_refused(std::slice::from_ref(&key), recording.await).await
    }

    async fn complete_scan(&self, lease_id: &str, delivered: Verdict) -> Result<()> {
        let Verdict { outcome, tables, finished_at, device } = delivered;
        let (verdict, began_at) = (outcome.verdict, clock::now());
        let is_timely = (finished_at - began_at).abs() <= micros(CLOCK_TOLERANCE);
        let files = if is_timely { self.stage_tables(tables, finished_at).await? } else { Vec::new() };
        let recording = async {
            let mut txn = self.ledger.write().await?;
            txn.check_not_swept(began_at)?;
            let task = txn.leased_task(lease_id).await?;
            txn.finish_scan(&task.scan_id, outcome, &device).await?;
            let job = txn.job(&task.job_id, None).await?;
            let published = is_timely && txn.publish(&job.id, finished_at, &files).await?;
            txn.commit().await.map(|()| published.then_some(job))
        };
        let keys: Vec<_> = files.iter().map(|file| file.key.clone()).collect();
        if let Some(job) = self.deleting_if_refused(&keys, recording.await).await? {
            self.note_finished(&job, verdict);
        }
        self.scan_ended.notify_one();
        Ok(())
    }
}

async fn next_part(messages: &mut Streaming<CompleteTaskRequest>) -> Result<Option<Part>> {
    Ok(messages.message().await.map_err(Error::Stream)?.and_then(|message| message.part))
}

async fn gather(
    header: &CompleteTaskHeader,
    mut messages: Streaming<CompleteTaskRequest>,
) -> Result<Outputs> {
    if header.output_bytes > MAX_OUTPUT_BYTES {
        return Err(Error::refused(
            Cause::UploadTooLarge,
            format!("outputs may have {MAX_OUTPUT_BYTES} bytes"),
        ));
    }
    let (mut outputs, mut received) = (Outputs::new(), 0);
    while received <= header.output_bytes
        && let Some(Part::Chunk(chunk)) = next_part(&mut messages).await?
    {
        received += chunk.data.len() as u64;
        outputs.entry(chunk.output()).or_default().extend_from_slice(&chunk.data);
    }
    if received != header.output_bytes {
        return Err(Error::refused(Cause::SizeMismatch, "the outputs do not have the declared size"));
    }
    Ok(outputs)
}

impl Delivery {
    fn checked(task: &Task, header: CompleteTaskHeader, mut outputs: Outputs) -> Result<Self> {
        if task.kind == TaskKind::Shard {
            return Ok(Self::ShardResult(outputs.remove(&Output::ShardResult).unwrap_or_default().into()));
        }
        let Some(index) = outputs.remove(&Output::Index).filter(|_| task.kind == TaskKind::Index) else {
            return Verdict::checked(task, header, outputs).map(Self::Verdict);
        };
        let shards: Vec<Range<u64>> = header.shard_ranges.into_iter().map(Into::into).collect();
        if shards.iter().any(|shard| shard.start > shard.end || shard.end > task.file_bytes) {
            return Err(Error::invalid("the worker named a shard outside the upload"));
        }
        Ok(Self::Index(index.into(), shards))
    }
}

impl Verdict {
    fn checked(task: &Task, header: CompleteTaskHeader, mut outputs: Outputs) -> Result<Self> {
        let mut take = |output| outputs.remove(&output).unwrap_or_default();
        let encoded = take(Output::Report);
        // The parser's message could quote the report, and so the upload.
        let reports =
            Reports::decode(&encoded).map_err(|_| Error::invalid("the worker sent no readable report"))?;
        if reports.iter().any(|report| report.sha256.as_ref() != Some(&task.sha256)) {
            return Err(Error::invalid("the worker's report is about other bytes"));
        }
        validate::text("device", &header.device, validate::NAME_BYTES)?;
        let finished_at =
            from_timestamp(header.finished_at).ok_or_else(|| Error::invalid("finished_at is missing"))?;
        let tables = vec![
            table(Table::Jobs, take(Output::JobsTable), 1)?,
            table(Table::Layers, take(Output::LayersTable), reports.layer_count())?,
            table(Table::Findings, take(Output::FindingsTable), reports.finding_count())?,
        ];
        let outcome = Outcome::new(&reports, encoded);
        Ok(Self { outcome, tables, finished_at: finished_at.timestamp_micros(), device: header.device })
    }
}

/// One unreadable file in the lake would fail every query of its day.
fn table(table: Table, bytes: Vec<u8>, rows: usize) -> Result<EncodedFile> {
    let file = EncodedFile { table, rows: rows as u64, bytes: bytes.into() };
    let footer = ParquetMetaDataReader::new().parse_and_finish(&file.bytes);
    if rows > 0 && !footer.is_ok_and(|footer| footer.file_metadata().num_rows() == rows as i64) {
        return Err(Error::invalid(format!(
            "the worker's table of {} does not match its report",
            table.name()
        )));
    }
    Ok(file)
}

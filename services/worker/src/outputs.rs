//! What a task produces, and its delivery.

use bytes::Bytes;
use futures::stream;
use layerguard_detect::{Indexed, Reports};
use layerguard_inference::Device;
use layerguard_protocol::v1::complete_task_request::Part;
use layerguard_protocol::v1::{CompleteTaskHeader, CompleteTaskRequest, Job, Output, OutputChunk};
use layerguard_protocol::{CHUNK_BYTES, join_devices, to_timestamp};

use crate::error::TaskError;
use crate::lease::Lease;

pub struct Outputs {
    header: CompleteTaskHeader,
    files: Vec<(Output, Bytes)>,
}

impl Outputs {
    pub fn index(job: &Job, indexed: &Indexed) -> Result<Self, TaskError> {
        check_upload(job, Some(indexed.sha256()))?;
        let shard_ranges = indexed.shard_ranges().into_iter().map(Into::into).collect();
        let header = CompleteTaskHeader { shard_ranges, ..Default::default() };
        Ok(Self { header, files: vec![(Output::Index, indexed.encode().into())] })
    }

    pub fn shard_result(result: Vec<u8>) -> Self {
        Self { header: CompleteTaskHeader::default(), files: vec![(Output::ShardResult, result.into())] }
    }

    /// The reports, and the job's rows in Parquet.
    pub fn verdict(job: Job, reports: Reports, device: Device) -> Result<Self, TaskError> {
        check_upload(&job, reports.worst().sha256.as_deref())?;
        let report = reports.encode().into();
        let rows = Job { device: join_devices(&job.device, device.as_str()), ..job }.into_rows(reports);
        let finished_at = Some(to_timestamp(rows.finished_at));
        let header = CompleteTaskHeader { finished_at, device: rows.device.clone(), ..Default::default() };
        let [jobs, layers, findings] = layerguard_lake::encode(&[rows])?;
        let files = vec![
            (Output::Report, report),
            (Output::JobsTable, jobs.bytes),
            (Output::LayersTable, layers.bytes),
            (Output::FindingsTable, findings.bytes),
        ];
        Ok(Self { header, files })
    }

    pub async fn deliver(&self, lease: &Lease) -> Result<(), TaskError> {
        let mut parts = vec![Part::Header(CompleteTaskHeader {
            lease_id: lease.task.lease_id.clone(),
            output_bytes: self.files.iter().map(|(_, bytes)| bytes.len() as u64).sum(),
            ..self.header.clone()
        })];
        for (output, bytes) in &self.files {
            let chunk =
                |data| Part::Chunk(OutputChunk { output: (*output).into(), data: bytes.slice_ref(data) });
            parts.extend(bytes.chunks(CHUNK_BYTES).map(chunk));
        }
        let messages: Vec<_> =
            parts.into_iter().map(|part| CompleteTaskRequest { part: Some(part) }).collect();
        lease.client().complete_task(stream::iter(messages)).await?;
        Ok(())
    }
}

/// A verdict on other bytes than those submitted must never be published.
fn check_upload(job: &Job, scanned_sha256: Option<&str>) -> Result<(), TaskError> {
    if scanned_sha256 == Some(&job.sha256) { Ok(()) } else { Err(TaskError::Hash("the stored upload")) }
}

//! The process that turns an upload into view data. It reads an [`Order`] and then the upload from standard input.

use std::io::{self, Read, Write};

use layerguard_detect::{Profile, ProfileError, Report};
use layerguard_gcode::Snapshot;
use layerguard_protocol::v1::GetReportResponse;
use prost::Message;
use rlimit::Resource;

/// The argument with which the console runs its program.
pub const VIEW_SUBCOMMAND: &str = "draw-view";
const MEMORY_BYTES: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub enum DrawError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Order(#[from] prost::DecodeError),
    #[error(transparent)]
    Report(#[from] serde_json::Error),
    #[error(transparent)]
    Profile(#[from] ProfileError),
    #[error(transparent)]
    Upload(#[from] layerguard_gcode::Error),
    #[error("the stored upload is not the file that was scanned")]
    OtherBytes,
    #[error(transparent)]
    View(#[from] layerguard_view::Error),
}

/// The findings are the job's own. A new scan could differ, since the model pack may have changed.
#[derive(Message)]
pub(super) struct Order {
    #[prost(string, tag = "1")]
    pub sha256: String,
    #[prost(message, required, tag = "2")]
    pub report: GetReportResponse,
}

impl Order {
    pub(super) fn frame(&self) -> Vec<u8> {
        [&self.encoded_len().to_le_bytes()[..], &self.encode_to_vec()].concat()
    }

    fn read(input: &mut impl Read) -> Result<Self, DrawError> {
        let mut length = [0; _];
        input.read_exact(&mut length)?;
        let mut bytes = vec![0; usize::from_le_bytes(length)];
        input.read_exact(&mut bytes)?;
        Ok(Self::decode(&bytes[..])?)
    }
}

/// Limits this process's memory, so call it only in a process of its own.
pub fn draw_view() -> Result<(), DrawError> {
    // A core dump would leave the G-code on disk.
    Resource::CORE.set(0, 0)?;
    let memory = Resource::DATA.get_soft()?.min(MEMORY_BYTES);
    Resource::DATA.set(memory, memory)?;

    let mut input = io::stdin().lock();
    let order = Order::read(&mut input)?;
    let upload = Snapshot::take(input)?;
    if upload.sha256()? != order.sha256 {
        return Err(DrawError::OtherBytes);
    }
    let reports: Vec<Report> = serde_json::from_slice(&order.report.reports_json)?;
    let view = layerguard_view::view_data(&upload, &reports, &Profile::parse(&order.report.profile_toml)?)?;
    let mut output = io::stdout().lock();
    output.write_all(&view)?;
    Ok(output.flush()?)
}

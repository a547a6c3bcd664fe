//! Prints the service's jobs as `scan` prints its own.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use layerguard_detect::{Finding, Report, Verdict};
use layerguard_protocol::if_given;
use layerguard_protocol::v1;
use serde_json::json;

use crate::terminal::escape;
use crate::verdicts::output::Format;
use crate::verdicts::result::FileResult;
use crate::verdicts::tally::Tally;

/// A result for each plate of a job that has ended.
pub fn verdicts(format: Format, path: &Path, job: &v1::Job, tally: &mut Tally) -> Result<()> {
    let cause = if job.state() == v1::JobState::Cancelled { "the job was cancelled" } else { &job.error };
    let no_plate =
        [v1::Plate { verdict: v1::Verdict::Error.into(), error: cause.to_owned(), ..Default::default() }];
    for plate in if job.plates.is_empty() { &no_plate[..] } else { &job.plates } {
        let findings: Vec<_> =
            plate.findings.iter().cloned().map(Finding::try_from).collect::<Result<_, _>>()?;
        format.print(&FileResult {
            path: path.to_string_lossy(),
            plate: plate.number,
            sha256: Some(&job.sha256),
            verdict: plate.verdict().try_into()?,
            error: if_given(plate.error.as_str()),
            layers: plate.layers as usize,
            filament_mm: plate.filament_mm,
            findings: &findings,
            size_bytes: Some(job.size_bytes),
            slicer: if_given(plate.slicer.as_str()),
            model_version: Some(&job.model_version),
            config_digest: Some(&job.config_digest),
            job_id: Some(&job.id),
        })?;
    }
    tally.add(job.verdict().try_into().unwrap_or(Verdict::Error));
    Ok(())
}

/// The result for a file that did not become a job.
pub fn failure(format: Format, path: &Path, cause: &str, tally: &mut Tally) -> Result<()> {
    tally.add(Verdict::Error);
    Ok(format.print(&FileResult::of_report(path, &Report::failed(cause)))?)
}

/// Says that the upload is stored, and nothing about its verdict.
pub fn receipt(format: Format, path: &Path, job: &v1::Job) -> Result<()> {
    let path = path.to_string_lossy();
    let line = match format {
        Format::Text => escape(&format!("STORED {path}: job {}", job.id)),
        Format::Jsonl => json!({"path": path, "sha256": job.sha256, "job_id": job.id}).to_string(),
    };
    Ok(writeln!(io::stdout(), "{line}")?)
}

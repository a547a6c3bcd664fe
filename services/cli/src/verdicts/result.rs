//! What `scan` and `submit` print about one file.

use std::borrow::Cow;
use std::path::Path;

use layerguard_detect::{Finding, Report, Verdict};
use layerguard_lake::Job;
use serde::Serialize;

/// This is also the JSON Lines form. Programs depend on its names: add fields, never rename or remove one.
#[derive(Serialize)]
pub struct FileResult<'a> {
    pub path: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plate: Option<u32>,
    pub sha256: Option<&'a str>,
    pub verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<&'a str>,
    pub layers: usize,
    pub filament_mm: f64,
    pub findings: &'a [Finding],
    pub size_bytes: Option<u64>,
    pub slicer: Option<&'a str>,
    /// `None` for a file that never reached the server.
    pub model_version: Option<&'a str>,
    pub config_digest: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_id: Option<&'a str>,
}

impl<'a> FileResult<'a> {
    pub fn of_report(path: &'a Path, report: &'a Report) -> Self {
        Self {
            path: path.to_string_lossy(),
            plate: report.plate,
            sha256: report.sha256.as_deref(),
            verdict: report.verdict,
            error: report.error.as_deref(),
            layers: report.layers.len(),
            filament_mm: report.filament_mm,
            findings: &report.findings,
            size_bytes: report.size_bytes,
            slicer: report.slicer.as_deref(),
            model_version: None,
            config_digest: None,
            job_id: None,
        }
    }

    /// One for each plate. The job's id is given only if the job is `recorded` in a lake, so that plain scans
    /// repeat exactly.
    pub fn of_job(job: &'a Job, recorded: bool) -> impl Iterator<Item = Self> {
        job.reports.iter().map(move |report| Self {
            model_version: Some(&job.model_version),
            config_digest: Some(&job.config_digest),
            job_id: recorded.then_some(&job.id),
            ..Self::of_report(&job.path, report)
        })
    }
}

//! The JSON Lines form of a result. Programs depend on these names: add fields, never rename or remove one.

use std::borrow::Cow;

use layerguard_detect::{Finding, Verdict};
use layerguard_lake::Job;
use serde::Serialize;

#[derive(Serialize)]
struct Line<'a> {
    path: Cow<'a, str>,
    sha256: Option<&'a str>,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    layers: usize,
    filament_mm: f64,
    findings: &'a [Finding],
    size_bytes: Option<u64>,
    slicer: Option<&'a str>,
    model_version: &'a str,
    config_digest: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    job_id: Option<&'a str>,
}

/// The job's id is given only if the job is `recorded` in a lake, so that plain scans repeat exactly.
pub fn line(job: &Job, recorded: bool) -> serde_json::Result<String> {
    let report = &job.report;
    serde_json::to_string(&Line {
        path: job.path.to_string_lossy(),
        sha256: report.sha256.as_deref(),
        verdict: report.verdict,
        error: report.error.as_deref(),
        layers: report.layers.len(),
        filament_mm: report.filament_mm,
        findings: &report.findings,
        size_bytes: report.size_bytes,
        slicer: report.slicer.as_deref(),
        model_version: &job.model_version,
        config_digest: &job.config_digest,
        job_id: recorded.then_some(&job.id),
    })
}

//! Tells a slicer why its file is not printing, in the form that slicers show.
//!
//! PrusaSlicer and OrcaSlicer show the body of any error. Cura shows its first 100 characters, and only if the
//! type is exactly `text/plain` and the status is none of 401, 403 and 409. So the reason comes first.

use std::fmt::Display;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use layerguard_protocol::Cause;
use layerguard_protocol::v1::{CheckClearanceResponse, ClearanceReason, Finding, Job, Verdict};
use tonic::{Code, Status};

const FINDINGS_SHOWN: usize = 5;

#[derive(Debug)]
pub(crate) struct Refusal {
    status: StatusCode,
    lines: Vec<String>,
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, reason: impl Display) -> Self {
        Self { status, lines: Vec::new() }.and(format_args!("Layerguard: {reason}"))
    }

    /// Adds a line. Text from a file, a reviewer or a host cannot make it two.
    pub(crate) fn and(mut self, line: impl Display) -> Self {
        self.lines.push(line.to_string().replace(char::is_control, " "));
        self
    }

    pub(crate) fn naming(self, job: &Job) -> Self {
        self.and(format_args!("Job {}", job.id))
    }

    /// For a job that has its verdict and is not cleared.
    pub(crate) fn held(job: &Job, clearance: &CheckClearanceResponse) -> Self {
        let held = |reason| Self::new(StatusCode::UNPROCESSABLE_ENTITY, reason);
        if clearance.reason() == ClearanceReason::Rejected {
            let decision = clearance.decision.clone().unwrap_or_default();
            return held(format!("rejected by {}: {}", decision.reviewer, decision.reason))
                .and("Nothing was sent to the printer.");
        }
        let mut findings: Vec<_> = job.plates.iter().flat_map(|plate| &plate.findings).collect();
        findings.sort_by(|a, b| b.severity.cmp(&a.severity).then(b.score.total_cmp(&a.score)));
        let Some((worst, others)) = findings.split_first() else {
            let reason = "the printer's profile or the model changed during the scan. Send the file again.";
            return Self::new(StatusCode::SERVICE_UNAVAILABLE, reason);
        };
        let verdict = if job.verdict() == Verdict::Block { "block" } else { "review" };
        let mut refusal = held(format!("held ({verdict}): {}", describe(worst)));
        for finding in others.iter().take(FINDINGS_SHOWN - 1) {
            refusal = refusal.and(describe(finding));
        }
        if let Some(more @ 1..) = findings.len().checked_sub(FINDINGS_SHOWN) {
            refusal = refusal.and(format_args!("and {more} more"));
        }
        refusal.and("Nothing was sent to the printer. If a reviewer releases the file, it will be delivered but not started.")
    }
}

fn describe(finding: &Finding) -> String {
    let layer = finding.layer.map(|layer| format!(" in layer {layer}")).unwrap_or_default();
    let Finding { class, first_line, found, expected, .. } = finding;
    format!("{class}{layer}, line {first_line}: {found} (expected {expected})")
}

impl From<Status> for Refusal {
    fn from(status: Status) -> Self {
        let code = match (Cause::of(&status), status.code()) {
            (Some(Cause::UploadTooLarge), _) => StatusCode::PAYLOAD_TOO_LARGE,
            (Some(Cause::InvalidRequest), _) => StatusCode::BAD_REQUEST,
            // OctoPrint answers 403 to a wrong key too.
            (_, Code::Unauthenticated | Code::PermissionDenied) => StatusCode::FORBIDDEN,
            (_, Code::NotFound) => StatusCode::NOT_FOUND,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(code, status.message())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let headers = [(header::CONTENT_TYPE, "text/plain"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
        (self.status, headers, self.lines.join("\n") + "\n").into_response()
    }
}

//! Tells a slicer why its file is not printing, in the form that slicers show.
//!
//! PrusaSlicer and OrcaSlicer show the body of any error. Cura shows its first 100 characters, and only if the
//! type is exactly `text/plain` and the status is none of 401, 403 and 409. So the reason comes first.

use std::collections::HashSet;
use std::fmt::Display;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use layerguard_protocol::Cause;
use layerguard_protocol::v1::{CheckClearanceResponse, ClearanceReason, Finding, Job, Verdict};
use tonic::{Code, Status};

use crate::name::NameError;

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
        let mut findings: Vec<_> = (job.plates.iter())
            .flat_map(|plate| plate.findings.iter().map(|finding| (plate.number, finding)))
            .collect();
        findings.sort_by(|(_, a), (_, b)| b.severity.cmp(&a.severity).then(b.score.total_cmp(&a.score)));
        // One fault can fill many layers, and must not crowd out another.
        let mut kinds = HashSet::new();
        let mut reasons = (findings.iter())
            .filter(|(plate, finding)| kinds.insert((plate, &finding.class)))
            .take(FINDINGS_SHOWN)
            .map(|&(plate, finding)| describe(plate, finding));
        let Some(worst) = reasons.next() else {
            let reason = "the printer's profile, the watchlist or the model changed during the scan. Send the file again.";
            return Self::new(StatusCode::SERVICE_UNAVAILABLE, reason);
        };
        let verdict = if job.verdict() == Verdict::Block { "block" } else { "review" };
        let mut refusal = reasons.fold(held(format!("held ({verdict}): {worst}")), Self::and);
        if let more @ 1.. = findings.len() - refusal.lines.len() {
            refusal = refusal.and(format_args!("and {more} more"));
        }
        refusal.and("Nothing was sent to the printer. If a reviewer releases the file, it will be delivered but not started.")
    }
}

fn describe(plate: Option<u32>, finding: &Finding) -> String {
    let plate = plate.map(|plate| format!(" on plate {plate}")).unwrap_or_default();
    let layer = finding.layer.map(|layer| format!(" in layer {layer}")).unwrap_or_default();
    let Finding { class, first_line, found, expected, .. } = finding;
    format!("{class}{plate}{layer}, line {first_line}: {found} (expected {expected})")
}

impl From<NameError> for Refusal {
    fn from(problem: NameError) -> Self {
        Self::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, problem)
    }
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

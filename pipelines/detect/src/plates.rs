//! What a scan says about a whole file: a report for each of its plates.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::Report;

/// In the order of the plates, and never empty. A file that could not be opened has one report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Report>")]
pub struct Reports(Vec<Report>);

#[derive(Debug, thiserror::Error)]
#[error("a file has at least one report")]
pub struct NoReports;

impl Reports {
    /// The first of the plates with the worst verdict, which is the file's.
    pub fn worst(&self) -> &Report {
        self.0.iter().rev().max_by_key(|report| report.verdict).expect("never empty")
    }

    pub fn layer_count(&self) -> usize {
        self.0.iter().map(|report| report.layers.len()).sum()
    }

    pub fn finding_count(&self) -> usize {
        self.0.iter().map(|report| report.findings.len()).sum()
    }

    /// JSON, because a coordinator keeps reports from one release to the next.
    pub fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a report is plain data")
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, serde_json::Error> {
        serde_json::from_slice(bytes)
    }
}

impl From<Report> for Reports {
    fn from(report: Report) -> Self {
        Self(vec![report])
    }
}

impl TryFrom<Vec<Report>> for Reports {
    type Error = NoReports;

    fn try_from(reports: Vec<Report>) -> Result<Self, NoReports> {
        if reports.is_empty() { Err(NoReports) } else { Ok(Self(reports)) }
    }
}

impl Deref for Reports {
    type Target = [Report];

    fn deref(&self) -> &[Report] {
        &self.0
    }
}

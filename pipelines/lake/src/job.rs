use std::collections::BTreeMap;
use std::path::PathBuf;

use chrono::{DateTime, NaiveDate, Utc};
use layerguard_detect::Reports;

/// One finished scan: a report for each plate, and what is known about the file from outside it.
#[derive(Clone, Debug)]
pub struct Job {
    /// Unique in the lake. It joins the three tables.
    pub id: String,
    pub submitted_at: DateTime<Utc>,
    pub started_at: DateTime<Utc>,
    pub finished_at: DateTime<Utc>,
    /// As the caller gave it.
    pub path: PathBuf,
    pub printer: Option<String>,
    pub order_id: Option<String>,
    pub labels: BTreeMap<String, String>,
    /// The name of the token that brought the file to a service.
    pub submitter: Option<String>,
    pub config_digest: String,
    pub model_version: String,
    /// Where the models ran, such as `cpu`.
    pub device: String,
    pub reports: Reports,
}

impl Job {
    /// A fresh id. Ids sort by the time at which they were made.
    pub fn new_id() -> String {
        uuid::Uuid::now_v7().to_string()
    }

    /// The partition that holds the job's rows.
    pub fn day(&self) -> NaiveDate {
        self.finished_at.date_naive()
    }
}

//! What happens to a file after its scan. Only a service has these rows.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

/// One row of `decisions` or `deliveries`. Serialisable, so that a ledger can hold it until it is published.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Decision(Decision),
    Delivery(Delivery),
}

/// A release, rejection, revocation or lapse.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    pub id: String,
    /// Rises with each decision, also when clocks do not.
    pub number: u64,
    pub job_id: String,
    pub decided_at: DateTime<Utc>,
    pub kind: String,
    pub reviewer: Option<String>,
    pub reason: String,
    pub true_alarm: Option<bool>,
    pub ended_decision_id: Option<String>,
    /// Empty for the default profile.
    pub printer: String,
    pub file_name: String,
    pub sha256: String,
    pub verdict: String,
    pub submitter: String,
}

/// One attempt to hand a file to a print host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivery {
    pub id: String,
    pub job_id: String,
    pub delivered_at: DateTime<Utc>,
    pub printer: String,
    /// The kind of host, never its address.
    pub host: String,
    pub file_name: String,
    pub sha256: String,
    pub size_bytes: u64,
    pub submitter: String,
    pub cleared_by: String,
    pub decision_id: Option<String>,
    pub outcome: String,
    /// `None` when the host was asked to print and did not answer.
    pub started: Option<bool>,
    pub detail: Option<String>,
}

impl Record {
    /// The partition that holds the row.
    pub fn day(&self) -> NaiveDate {
        match self {
            Self::Decision(decision) => decision.decided_at.date_naive(),
            Self::Delivery(delivery) => delivery.delivered_at.date_naive(),
        }
    }
}

//! Checks on what callers send.

use std::collections::BTreeMap;

use layerguard_protocol::v1::{JobFilter, JobState, ReviewState, Verdict};

use crate::error::{Error, Result};

pub(super) const NAME_BYTES: usize = 256;
const LABEL_VALUE_BYTES: usize = 1024;
const LABELS: usize = 64;

pub(super) fn text(field: &str, text: &str, max_bytes: usize) -> Result<()> {
    if text.len() > max_bytes || text.contains('\0') {
        return Err(Error::invalid(format!("{field} must have at most {max_bytes} bytes, and no NUL")));
    }
    Ok(())
}

/// The name of a token, printer, worker or label.
pub(super) fn name(field: &str, name: &str) -> Result<()> {
    if name.is_empty() || name.contains(char::is_control) {
        return Err(Error::invalid(format!("{field} must not be empty or hold control characters")));
    }
    text(field, name, NAME_BYTES)
}

/// Returns it in lower case.
pub(super) fn sha256(hex: &str) -> Result<String> {
    if hex.len() != 64 || !hex.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(Error::invalid("sha256 must be 64 hex digits"));
    }
    Ok(hex.to_ascii_lowercase())
}

pub(super) fn labels(labels: &BTreeMap<String, String>) -> Result<()> {
    if labels.len() > LABELS {
        return Err(Error::invalid(format!("there may be at most {LABELS} labels")));
    }
    labels.iter().try_for_each(|(key, value)| {
        name("a label's name", key)?;
        text("a label's value", value, LABEL_VALUE_BYTES)
    })
}

pub(super) fn filter(filter: Option<JobFilter>) -> Result<JobFilter> {
    let filter = filter.unwrap_or_default();
    if JobState::try_from(filter.state).is_err()
        || Verdict::try_from(filter.verdict).is_err()
        || ReviewState::try_from(filter.review).is_err()
    {
        return Err(Error::invalid("the filter names an unknown state or verdict"));
    }
    text("printer", &filter.printer, NAME_BYTES)?;
    labels(&filter.labels).map(|()| filter)
}

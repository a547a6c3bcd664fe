//! The ledger's times, which are microseconds since 1970.

use std::time::Duration;

use chrono::{DateTime, Utc};
use layerguard_protocol::to_timestamp;
use prost_types::Timestamp;

pub(crate) type Micros = i64;

pub(crate) fn now() -> Micros {
    Utc::now().timestamp_micros()
}

pub(crate) fn micros(duration: Duration) -> Micros {
    duration.as_micros().try_into().unwrap_or(Micros::MAX)
}

pub(crate) fn datetime(time: Micros) -> DateTime<Utc> {
    DateTime::from_timestamp_micros(time).unwrap_or_default()
}

pub(crate) fn timestamp(time: Micros) -> Timestamp {
    to_timestamp(datetime(time))
}

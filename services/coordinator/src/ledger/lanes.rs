//! Which waiting task goes next.
//!
//! Each lane is first in, first out. Priorities are strict. Within one, the lanes of small, large and huge
//! files take turns, so a small job never waits for a huge one's shards, and never starves it either.

use std::collections::HashMap;

use layerguard_protocol::v1::{Priority, TaskKind};

use crate::clock::Micros;

/// Tasks that may be what kills their workers. Each runs alone.
pub(super) const SUSPECT: &str = "suspect";
/// Tasks that have had their turn once, and so go first.
pub(super) const RETRY: &str = "retry";
const BY_PRIORITY: [[&str; 3]; 3] = [
    ["urgent_small", "urgent_large", "urgent_huge"],
    ["normal_small", "normal_large", "normal_huge"],
    ["low_small", "low_large", "low_huge"],
];
const HUGE_SHARDS: u64 = 8;

pub(super) fn all() -> impl Iterator<Item = &'static str> {
    [SUSPECT, RETRY].into_iter().chain(BY_PRIORITY.into_iter().flatten())
}

/// Sorts lanes into the order in which they are served, given when each last was.
pub(super) fn sort(lanes: &mut [String], served_at: &HashMap<String, Micros>) {
    lanes.sort_by_key(|lane| {
        let priority = BY_PRIORITY.iter().position(|sizes| sizes.contains(&lane.as_str()));
        (lane != SUSPECT, priority, served_at.get(lane).copied(), all().position(|known| known == lane))
    });
}

pub(super) fn of_new_task(kind: TaskKind, priority: i32, file_bytes: u64, shard_bytes: u64) -> &'static str {
    let [small, large, huge] = match priority.try_into() {
        Ok(Priority::Urgent) => BY_PRIORITY[0],
        Ok(Priority::Low) => BY_PRIORITY[2],
        _ => BY_PRIORITY[1],
    };
    match kind {
        // A job that lacks only its last step should not wait for the next one's shards.
        TaskKind::Whole | TaskKind::Reduce => small,
        _ if file_bytes.div_ceil(shard_bytes) <= HUGE_SHARDS => large,
        _ => huge,
    }
}

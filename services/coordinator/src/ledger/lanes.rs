//! Which waiting task goes next.
//!
//! Each lane is first in, first out. Priorities are strict. Within one, the lanes of small, large and huge
//! files take turns, so a small job never waits for a huge one's shards, and never starves it either.

use layerguard_protocol::v1::{Priority, TaskKind};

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
    in_turn(0).chain([SUSPECT])
}

/// The order in which delivery number `turn` tries the lanes, leaving out [`SUSPECT`].
pub(super) fn in_turn(turn: usize) -> impl Iterator<Item = &'static str> {
    let rotated = BY_PRIORITY.map(|mut sizes| {
        sizes.rotate_left(turn % 3);
        sizes
    });
    [RETRY].into_iter().chain(rotated.into_iter().flatten())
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

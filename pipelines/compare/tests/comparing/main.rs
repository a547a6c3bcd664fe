//! Compares a small print of our own with respelt and altered copies of it.

mod certainty;
mod changes;
mod spelling;
mod tower;

use layerguard_compare::{Comparison, Difference, Kind, Print, compare};
use layerguard_gcode::{Dialect, Snapshot};

fn comparison(approved: &str, candidate: &str) -> Comparison {
    let print =
        |text: &str| Print::read(Snapshot::take(text.as_bytes()).unwrap(), Dialect::default()).unwrap();
    compare(&print(approved), &print(candidate)).unwrap()
}

#[track_caller]
fn assert_same(approved: &str, candidate: &str) {
    assert_ne!(approved, candidate, "the respelling changed nothing");
    assert_eq!(comparison(approved, candidate).differences, []);
    assert_eq!(comparison(candidate, approved).differences, []);
}

/// The kind and the candidate's layer of each difference.
fn outline(approved: &str, candidate: &str) -> Vec<(Kind, Option<u32>)> {
    comparison(approved, candidate).differences.iter().map(|each| (each.kind, each.layer)).collect()
}

#[track_caller]
fn only_difference(approved: &str, candidate: &str) -> Difference {
    let [difference] = comparison(approved, candidate).differences.try_into().unwrap();
    difference
}

/// The number of the first line that starts with `start`.
#[track_caller]
fn line_of(text: &str, start: &str) -> u64 {
    text.lines().position(|line| line.starts_with(start)).unwrap() as u64 + 1
}

//! Meshes and toolpaths to parts.

#[path = "../../../../tests/samples/containers.rs"]
mod containers;
mod limits;
mod meshes;
mod plate;
mod solids;
mod toolpaths;

use layerguard_shape::{Part, Parts, Solid, read_parts};
use proptest::test_runner::{Config, RngSeed};

fn parts_of(file: impl AsRef<[u8]>) -> Parts {
    read_parts(file.as_ref()).unwrap().remove(0).parts
}

fn only_part(file: impl AsRef<[u8]>) -> Part {
    let Parts { mut parts, unread } = parts_of(file);
    assert_eq!((parts.len(), unread), (1, 0), "{parts:?}");
    parts.remove(0)
}

fn has_volume(solid: &Solid, mm3: f32) -> bool {
    (solid.volume_mm3() / mm3 - 1.0).abs() < 0.04
}

#[track_caller]
fn assert_volume(solid: &Solid, mm3: f32) {
    assert!(has_volume(solid, mm3), "{} is not {mm3}", solid.volume_mm3());
}

fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

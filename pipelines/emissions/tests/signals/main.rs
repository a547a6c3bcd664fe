//! Recordings, their features, and hardening.

mod features;
mod fields;
mod hardening;
mod prints;
mod sounds;

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

/// A file that lasts as long as the folder that is returned with it.
fn saved(name: &str, bytes: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::write(&path, bytes).unwrap();
    (folder, path)
}

/// Holds each of a table's columns to the values that `reference.py` computed.
#[track_caller]
fn assert_matches_reference(table: &str, names: &[&str], rows: &[impl AsRef<[f32]>]) {
    let reference: serde_json::Value = serde_json::from_str(include_str!("reference.json")).unwrap();
    assert_eq!(reference[table].as_object().unwrap().len(), names.len());
    for (place, name) in names.iter().enumerate() {
        let column: Vec<f32> = serde_json::from_value(reference[table][name].clone()).unwrap();
        assert_eq!(column.len(), rows.len());
        for (row, expected) in rows.iter().zip(column) {
            let found = row.as_ref()[place];
            assert!(
                (found - expected).abs() <= 2e-4 * (1.0 + expected.abs()),
                "{name}: {found}, not {expected}"
            );
        }
    }
}

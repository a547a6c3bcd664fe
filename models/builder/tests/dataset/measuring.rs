//! `evaluate` and `case-study`, run as a person would, and their intervals.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use layerguard_models::measure::Counts;
use layerguard_models::measure::interval::{bootstrap, wilson};

use crate::fixtures::{self, Dialect};

/// Standard output, or else standard error.
pub fn run(folder: &Path, arguments: &str) -> Result<String, String> {
    let mut command = Command::new(env::var_os("CARGO_BIN_EXE_layerguard-models").unwrap());
    let output = command.args(arguments.split(' ')).current_dir(folder).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if output.status.success() { Ok(stdout) } else { Err(stderr) }
}

/// The cells of the first row that starts with `start`.
pub fn row<'a>(markdown: &'a str, start: &str) -> Vec<&'a str> {
    let line = markdown
        .lines()
        .find(|line| line.starts_with(start))
        .unwrap_or_else(|| panic!("no {start} in {markdown}"));
    line.trim_matches('|').split('|').map(str::trim).collect()
}

#[test]
fn the_sealed_fold_is_shown_only_with_the_test_split() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let print = fixtures::print(Dialect::Absolute);
    fs::create_dir_all(folder.join("real/cura")).unwrap();
    fs::write(folder.join("real/cura/prusa3d__box.gcode"), &print).unwrap();
    fs::write(folder.join("real/cura/octoprint__cut.gcode"), print.split("G1 Z20").next().unwrap()).unwrap();
    run(folder, "collect data --gcode real --slices 0").unwrap();
    run(folder, "plant data --variants 1").unwrap();

    let development = run(folder, "evaluate data --mistakes").unwrap();
    assert!(!development.contains("octoprint") && !development.contains("sealed"), "{development}");
    assert_eq!(row(&development, "| Real files, folds 1 to 3 | everyday and dubious")[2], "1");

    let report = run(folder, "evaluate data --split test --curves curves.svg").unwrap();
    assert_eq!(row(&report, "| Real files, all folds | everyday and dubious")[2], "2");
    assert_eq!(row(&report, "| Real files, sealed fold | everyday and dubious")[5], "100.0% (20.7–100.0)");
    let [alone, without] =
        ["| Real | Forest alone", "| Real | Without the forest"].map(|start| row(&report, start));
    assert_eq!(alone[2..5], ["0.000"; 3], "the forest names no filament class");
    assert_eq!(without[2..5], row(&report, "| Real | Everything")[2..5]);
    assert_eq!(fs::read_to_string(folder.join("curves.svg")).unwrap().matches("<polyline").count(), 7);

    let missing = run(folder, "evaluate data --folds packs").unwrap_err();
    assert!(missing.contains("packs/1"), "{missing}");
    assert!(run(folder, "evaluate data --only sliced").unwrap_err().contains("no file of data matches"));
}

#[test]
fn the_case_study_attacks_the_layers_and_joints_that_the_paper_does() {
    let scratch = tempfile::tempdir().unwrap();
    let clean = fixtures::print(Dialect::Absolute);
    fs::write(scratch.path().join("part.gcode"), &clean).unwrap();
    let table = run(scratch.path(), "case-study part.gcode --joint 40 25 --keep kept").unwrap();
    // Of 14 layers: the paper's share of 141 in 215, all but two at each end, and all but the first.
    let layers = ["`cavity`", "`filament_speed`", "`filament_state`"]
        .map(|class| row(&table, &format!("| {class}"))[2]);
    assert_eq!(layers, ["9", "10", "13"]);
    assert_eq!(row(&table, "| Mean")[8], "0.856");
    let muted = fs::read_to_string(scratch.path().join("kept/filament_state.gcode")).unwrap();
    assert_eq!(muted.matches("G1 X40.000 Y40.000\n").count(), 13, "the wall through the joint lays nothing");
}

#[test]
fn wilson_matches_published_values() {
    let rounded = |part, whole| wilson(part, whole).map(|end| (end * 1e3).round() / 1e3);
    assert_eq!(rounded(81, 263), [0.255, 0.366]);
    assert_eq!(rounded(0, 20), [0.0, 0.161]);
}

#[test]
fn misses_in_one_cluster_widen_the_bootstrap() {
    let counts = |found, missed| Counts { found, missed, false_alarms: 0 };
    let lumped = [vec![counts(0, 10)], vec![counts(10, 0); 9]].concat();
    assert_eq!(bootstrap(&[counts(9, 1); 10], Counts::recall), [0.9, 0.9]);
    assert_eq!(bootstrap(&lumped, Counts::recall), [0.7, 1.0]);
}

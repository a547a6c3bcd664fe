//! Scans with a toy pack of the paper's method, which knows only the example bracket.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use layerguard_detect::{Class, Finding, Indexing, Profile, Report, ScanError, Scanner, Verdict};
use layerguard_features::PaperCommand;
use layerguard_gcode::{Index, Snapshot};
use layerguard_inference::{Device, Pack, PaperModels};

use crate::BRACKET;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/samples/paper-packs/bi-lstm-forest")
}

/// The toy pack, in which every class has this threshold.
fn pack(threshold: f32, feature_version: u32) -> Pack {
    let copy = tempfile::tempdir().unwrap();
    for graph in ["layers.onnx", "commands.onnx"] {
        fs::copy(folder().join(graph), copy.path().join(graph)).unwrap();
    }
    let mut manifest: serde_json::Value =
        serde_json::from_slice(&fs::read(folder().join("pack.json")).unwrap()).unwrap();
    manifest["feature_version"] = feature_version.into();
    for class in Class::SABOTAGE {
        manifest["thresholds"][class.as_str()] =
            serde_json::json!({ "report": threshold, "review": threshold, "block": threshold });
    }
    fs::write(copy.path().join("pack.json"), manifest.to_string()).unwrap();
    Pack::open(copy.path()).unwrap()
}

/// The bracket with less fan in layers 20 to 24, and `padding` at their end; and the lines of those layers.
fn with_less_fan(padding: &str) -> (String, RangeInclusive<u64>) {
    const LAYER: &str = ";LAYER_CHANGE\n";
    let parts: Vec<&str> = BRACKET.split_inclusive(LAYER).collect();
    let before = parts[..21].concat();
    let through = format!("{before}M106 S100\n{}{padding}M106 S255\n", parts[21..26].concat());
    let [first, last] = [&before, &through].map(|text| text.lines().count() as u64);
    (through + &parts[26..].concat(), first..=last)
}

fn fan_findings(report: &Report) -> Vec<&Finding> {
    report.findings.iter().filter(|finding| finding.class == Class::FanSpeed).collect()
}

#[test]
fn the_forest_blames_the_layers_and_lines_that_print_with_less_fan() {
    let (file, lines) = with_less_fan("");
    let report = Scanner::new(pack(0.4, PaperCommand::VERSION)).unwrap().scan(file.as_bytes());
    assert_eq!(report.verdict, Verdict::Block);
    let fan = fan_findings(&report);
    assert_eq!(fan.iter().filter_map(|finding| finding.layer).collect::<Vec<_>>(), [20, 21, 22, 23, 24]);
    for finding in fan {
        assert!(finding.found.ends_with("that it calls fan_speed"), "{}", finding.found);
        assert!(finding.lines.iter().all(|line| lines.contains(line)), "{finding:?}");
    }
}

#[test]
fn a_layer_gets_the_networks_likeliest_filament_class_and_no_other() {
    let pack = pack(0.0001, PaperCommand::VERSION);
    let report = Scanner::new(pack.clone()).unwrap().scan(BRACKET.as_bytes());
    let models = PaperModels::new(Arc::new(pack), Device::Cpu);
    let snapshot = Snapshot::take(BRACKET.as_bytes()).unwrap();
    let index = Index::build(&snapshot).unwrap();

    let mut expected = Vec::new();
    for section in &index.sections {
        let commands = PaperCommand::all_in(&snapshot, &index, section).unwrap();
        let values: Vec<f32> = commands.iter().flat_map(|command| command.features).collect();
        let classes = models.score_layer(&values).unwrap().classes;
        let best = classes.into_iter().fold(0.0, f32::max);
        if let Some(output) = classes[1..4].iter().position(|&probability| probability == best) {
            assert_eq!(report.layers[section.layer].scores[output], best);
            let lines = [commands[0].line, commands[commands.len() - 1].line];
            expected.push((Class::FILAMENT[output], Some(section.layer as u32), lines));
        }
    }
    let found = report.findings.iter().filter(|finding| Class::FILAMENT.contains(&finding.class));
    assert!(!expected.is_empty());
    assert_eq!(
        found.map(|finding| (finding.class, finding.layer, finding.lines)).collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn a_very_long_layer_is_read_whole_and_never_sharded() {
    let (file, lines) = with_less_fan(&"G1 X100 Y100 E0\nG1 X101 Y100 E0.03\nG92 E0\n".repeat(8000));
    let scanner = Scanner::new(pack(0.0001, PaperCommand::VERSION)).unwrap();
    let Indexing::Finished(reports) = scanner.index(file.as_bytes(), &Profile::default(), 0).unwrap() else {
        panic!("the baseline has no shards");
    };
    let fan = fan_findings(reports.worst());
    let [first, last] = fan.iter().find(|finding| finding.layer == Some(24)).unwrap().lines;
    assert!(last - first > 24_000 && last + 3 >= *lines.end(), "{first} to {last}");
}

#[test]
fn a_pack_for_other_commands_is_refused() {
    assert!(matches!(Scanner::new(pack(0.5, PaperCommand::VERSION + 1)), Err(ScanError::PaperFeatures)));
}

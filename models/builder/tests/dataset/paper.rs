//! The tables for the paper's baseline, and `evaluate` with a pack of its method.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int8Type};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use tempfile::TempDir;

use crate::measuring::{row, run};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The example bracket in each split, where its bed is at 60, 61 and 62 °C, and a copy that is cut short.
fn dataset() -> TempDir {
    let scratch = tempfile::tempdir().unwrap();
    let bracket = fs::read_to_string(Path::new(ROOT).join("examples/bracket.gcode")).unwrap();
    fs::create_dir_all(scratch.path().join("real/prusa")).unwrap();
    for (source, bed) in [("part", "M190 S60"), ("twin", "M190 S61"), ("three", "M190 S62")] {
        let path = scratch.path().join(format!("real/prusa/{source}__bracket.gcode"));
        fs::write(path, bracket.replace("M190 S60", bed)).unwrap();
    }
    let cut = &bracket[..bracket.rfind(";LAYER_CHANGE").unwrap()];
    fs::write(scratch.path().join("real/prusa/part__cut.gcode"), cut).unwrap();
    run(scratch.path(), "collect data --gcode real --slices 0").unwrap();
    run(scratch.path(), "plant data --variants 1").unwrap();
    scratch
}

#[test]
fn each_table_holds_only_its_split_and_labels_what_was_changed() {
    let scratch = dataset();
    run(scratch.path(), "paper-tables data --out tables").unwrap();
    for (split, usual_c) in [("train", 60), ("validation", 61)] {
        let file = File::open(scratch.path().join(format!("tables/{split}.parquet"))).unwrap();
        let table = ParquetRecordBatchReader::try_new(file, usize::MAX).unwrap().next().unwrap().unwrap();
        let bed_c = table["bed_temp_c"].as_primitive::<Float32Type>();
        let labels = table["label_bed_temp"].as_primitive::<Int8Type>();
        let is_set = |name: &str, row: usize| table[name].as_boolean().value(row);
        let temperatures = |label: i8| -> BTreeSet<i32> {
            let rows = (0..table.num_rows()).filter(|&row| is_set("is_g_code", row));
            let rows =
                rows.filter(|&row| labels.value(row) == label && (label == 0 || is_set("is_attacked", row)));
            rows.map(|row| bed_c.value(row) as i32).collect()
        };
        assert!(temperatures(0).contains(&usual_c) && !temperatures(0).contains(&62), "{split}");
        assert!(temperatures(1).iter().any(|bed_c| (bed_c - usual_c).abs() >= 10), "{split}");
    }
}

#[test]
fn the_ablation_tells_the_papers_models_from_our_rules() {
    let scratch = dataset();
    let pack = Path::new(ROOT).join("tests/samples/paper-packs/bi-lstm-forest");
    std::os::unix::fs::symlink(pack, scratch.path().join("pack")).unwrap();
    let report = run(scratch.path(), "evaluate data --model pack").unwrap();
    let [models, network, forest, rules] =
        ["Without the rules", "Bi-LSTM alone", "Forest alone", "Rules alone"]
            .map(|parts| row(&report, &format!("| Real | {parts}")));
    assert_eq!(models[2..9], [&network[2..5], &forest[5..9]].concat());
    assert_ne!(forest[5..9], ["0.000"; 4], "{report}");
    // The toy network flags every file, and only the cut one breaks a rule.
    assert_eq!([models[10], rules[10]], ["3 of 3", "1 of 3"]);
}

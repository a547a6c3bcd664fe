use std::fs::{self, File};
use std::os::unix::fs::symlink;

use layerguard_features::Table;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::support::{CLEAN, Outcome, Sandbox};

#[test]
fn each_table_is_written_with_its_schema_and_commands_is_the_default() {
    let sandbox = Sandbox::new();
    for (option, table) in [
        (&[][..], Table::Commands),
        (&["--table", "runs"], Table::Runs),
        (&["--table", "states"], Table::States),
    ] {
        sandbox.run(&[&["features", CLEAN, "-o", "out.parquet"], option].concat()).exits(0);
        let file = File::open(sandbox.path("out.parquet")).unwrap();
        let reader = ParquetRecordBatchReaderBuilder::try_new(file).unwrap();
        assert_eq!(reader.schema().fields(), table.schema().fields());
        assert!(reader.build().unwrap().map(|batch| batch.unwrap().num_rows()).sum::<usize>() > 0);
    }
}

#[test]
fn standard_input_gives_the_same_table() {
    let sandbox = Sandbox::new();
    sandbox.run(&["features", CLEAN, "-o", "file.parquet"]).exits(0);
    let mut command = sandbox.command(&["features", "-", "-o", "piped.parquet"]);
    Outcome::of(command.stdin(File::open(sandbox.path(CLEAN)).unwrap())).exits(0);
    assert!(sandbox.read("file.parquet") == sandbox.read("piped.parquet"));
}

#[test]
fn a_refused_call_changes_no_file() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.gcode", "");
    sandbox.write("out.parquet", "earlier");
    symlink(CLEAN, sandbox.path("link")).unwrap();
    fs::create_dir(sandbox.path("folder")).unwrap();
    let (names, gcode) = (sandbox.list("."), sandbox.read(CLEAN));

    for (file, output, cause) in [
        (CLEAN, CLEAN, "is the input"),
        (CLEAN, "link", "is the input"),
        (CLEAN, "folder", "not a regular file"),
        (CLEAN, "-", "standard output"),
        (CLEAN, "missing/out.parquet", "missing/out.parquet"),
        ("missing.gcode", "out.parquet", "missing.gcode"),
        ("empty.gcode", "out.parquet", "empty.gcode: the file is empty"),
    ] {
        sandbox.run(&["features", file, "-o", output]).is_refused(cause);
    }
    assert_eq!(sandbox.list("."), names);
    assert!(sandbox.read(CLEAN) == gcode);
    assert_eq!(sandbox.read("out.parquet"), b"earlier");
}

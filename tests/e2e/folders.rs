use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::{CLEAN, SABOTAGED, Sandbox};

#[test]
fn files_are_taken_by_content_and_in_order_and_the_rest_are_named() {
    let sandbox = Sandbox::new();
    sandbox.copy(CLEAN, "jobs/b/deep/part.GCO");
    sandbox.copy(CLEAN, "jobs/a");
    sandbox.copy(SABOTAGED, "jobs/.hidden/photo.png");
    sandbox.write("jobs/notes.txt", "Print on Monday.\n");
    sandbox.write("jobs/._a.gcode", b"\x00\x05\x16\x07");

    let outcome = sandbox.scan_jsonl(&["jobs"]).exits(1);
    assert_eq!(outcome.column("path"), ["jobs/.hidden/photo.png", "jobs/a", "jobs/b/deep/part.GCO"]);
    assert_eq!(outcome.stderr, "skipped jobs/._a.gcode: not G-code\nskipped jobs/notes.txt: not G-code\n");
}

#[test]
fn what_might_print_but_cannot_be_read_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write("jobs/binary.pp", b"GCDE\x01\x00\x00\x00");
    sandbox.write("jobs/empty.gcode", "");
    symlink("nowhere", sandbox.path("jobs/link")).unwrap();

    let outcome = sandbox.scan_jsonl(&["jobs"]).exits(2);
    assert_eq!(outcome.column("path"), ["jobs/binary.pp", "jobs/empty.gcode", "jobs/link"]);
    assert_eq!(outcome.column("verdict"), ["error"; 3]);
}

#[test]
fn links_are_followed_and_neither_a_loop_nor_a_pipe_stops_the_walk() {
    let sandbox = Sandbox::new();
    sandbox.copy(CLEAN, "jobs/a.gcode");
    sandbox.copy(CLEAN, "elsewhere/b.gcode");
    symlink("../elsewhere", sandbox.path("jobs/linked")).unwrap();
    symlink(".", sandbox.path("jobs/loop")).unwrap();
    assert!(Command::new("mkfifo").arg(sandbox.path("jobs/pipe.gcode")).status().unwrap().success());

    let outcome = sandbox.scan_jsonl(&["jobs"]).exits(0);
    assert_eq!(outcome.column("path"), ["jobs/a.gcode", "jobs/linked/b.gcode"]);
    assert_eq!(outcome.stderr, "skipped jobs/pipe.gcode: not a regular file\n");
}

#[test]
fn a_folder_with_nothing_to_scan_is_an_error() {
    let sandbox = Sandbox::new();
    (0..12).for_each(|number| sandbox.write(format!("meshes/{number}.stl"), "solid part\n"));
    let outcome = sandbox.scan_jsonl(&["meshes"]).exits(2);
    assert_eq!(outcome.column("error"), ["the folder holds no G-code"]);
    assert!(outcome.stderr.ends_with("skipped 2 more files\n"), "{outcome:?}");
}

#[test]
fn the_lake_is_not_scanned() {
    let sandbox = Sandbox::new();
    for _ in 0..2 {
        let outcome = sandbox.scan_jsonl(&[".", "--lake", "lake"]).exits(1);
        assert_eq!((outcome.json().len(), outcome.stderr.as_str()), (2, ""));
    }
}

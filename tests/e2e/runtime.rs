//! ONNX Runtime arrives with no manual step, wherever the binary runs.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::support::{CLEAN, Outcome, Sandbox};

fn scan_with_home(sandbox: &Sandbox, home: &str) -> Command {
    let mut command = sandbox.command(&["scan", CLEAN]);
    command.env("HOME", sandbox.path(home));
    command
}

fn files_under(sandbox: &Sandbox, folder: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(sandbox.path(folder)).into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

#[test]
fn racing_first_runs_leave_the_library_and_nothing_else() {
    let sandbox = Sandbox::new();
    for scan in (0..4).map(|_| scan_with_home(&sandbox, "home").spawn().unwrap()).collect::<Vec<_>>() {
        Outcome::from(scan.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(files_under(&sandbox, "home").len(), 1);
}

#[test]
fn an_unusable_home_still_works_and_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    // No folder can be made under a file, even by root.
    sandbox.write("home", "");
    fs::create_dir(sandbox.path("tmp")).unwrap();
    Outcome::of(scan_with_home(&sandbox, "home").env("TMPDIR", sandbox.path("tmp"))).exits(0);
    assert!(sandbox.list("tmp").is_empty());
}

#[test]
fn ort_dylib_path_overrides_the_embedded_library() {
    let sandbox = Sandbox::new();
    Outcome::of(&mut scan_with_home(&sandbox, "first")).exits(0);
    let library = &files_under(&sandbox, "first")[0];
    Outcome::of(scan_with_home(&sandbox, "second").env("ORT_DYLIB_PATH", library)).exits(0);
    assert!(!sandbox.path("second").exists());

    let broken = Outcome::of(scan_with_home(&sandbox, "first").env("ORT_DYLIB_PATH", "missing.so")).exits(2);
    assert!((broken.stdout + &broken.stderr).contains("ORT_DYLIB_PATH"));
}

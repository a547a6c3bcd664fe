//! `layerguard baseline learn`. What is learnt is tested in the detector's crate.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{CLEAN, Outcome, SABOTAGED, Sandbox};

/// The folder `approved` holds the bracket with start code that sets the extruder's steps.
fn site() -> Sandbox {
    let sandbox = Sandbox::new();
    let bracket = format!("M92 E415\n{}", String::from_utf8(sandbox.read(CLEAN)).unwrap());
    sandbox.write("approved/bracket.gcode", &bracket);
    sandbox.write("cooler.gcode", bracket.replace(" S215", " S200").replace(" S210", " S195"));
    sandbox
}

#[test]
fn nothing_is_saved_without_consent() {
    let sandbox = site();
    let unasked = sandbox.run(&["baseline", "learn", "approved"]).exits(1);
    assert!(unasked.stdout.contains("`M92 E415` in start code (steps-and-scale)"), "{unasked:?}");
    assert!(unasked.stderr.contains("--yes"), "{unasked:?}");
    sandbox.run(&["baseline", "learn", "approved", "--dry-run"]).exits(0);
    assert!(!sandbox.path("printer.toml").exists());
}

#[test]
fn the_preview_says_only_of_what_other_files_lack() {
    let sandbox = site();
    let bracket = String::from_utf8(sandbox.read("approved/bracket.gcode")).unwrap();
    sandbox.write("approved/waits.gcode", format!("G4 S5\n{bracket}"));
    let preview = sandbox.run(&["baseline", "learn", "approved", "--dry-run"]).exits(0).stdout;
    let lone: Vec<&str> = preview.lines().filter(|line| line.contains("only in")).collect();
    assert_eq!(lone, ["  G4 S5  only in approved/waits.gcode"]);
}

#[test]
fn a_learnt_profile_excuses_the_sites_ways_and_catches_a_cooler_print() {
    let sandbox = site();
    let run = |args: &[&str]| {
        Outcome::of(sandbox.command(args).env("LAYERGUARD_PRINTERS", sandbox.path("printers")))
    };
    run(&["scan", "approved"]).exits(1);
    run(&["baseline", "learn", "approved", "--printer", "cell-7", "--yes"]).exits(0);
    assert_eq!(sandbox.list("printers"), ["cell-7.toml"]);
    run(&["scan", "approved", "--printer", "cell-7"]).exits(0);
    let results = run(&["scan", "cooler.gcode", "--printer", "cell-7", "--format", "jsonl"]).exits(1).json();
    assert_eq!(results[0]["findings"][0]["class"], "nozzle_temp");

    let again = run(&["baseline", "learn", "approved", "--printer", "cell-7"]).exits(0);
    assert!(again.stdout.contains("nothing new"), "{again:?}");
}

#[test]
fn saving_keeps_a_link_its_permissions_and_its_text() {
    let sandbox = site();
    sandbox.write("real.toml", "# ours\n");
    fs::set_permissions(sandbox.path("real.toml"), Permissions::from_mode(0o640)).unwrap();
    symlink("real.toml", sandbox.path("printer.toml")).unwrap();
    sandbox.run(&["baseline", "learn", "approved", "--yes"]).exits(0);
    assert!(sandbox.path("printer.toml").is_symlink());
    assert!(sandbox.read("real.toml").starts_with(b"# ours\n\n# The baseline"));
    assert_eq!(fs::metadata(sandbox.path("real.toml")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn flagged_files_a_broken_profile_and_a_wrong_path_teach_nothing() {
    let sandbox = site();
    let flagged = sandbox.run(&["baseline", "learn", SABOTAGED, "--yes", "--trust-all"]).exits(2);
    assert!(flagged.stdout.contains("its scan says") && flagged.stderr.contains("no file"), "{flagged:?}");
    sandbox.run(&["baseline", "learn", "approved", "absent", "--yes"]).is_refused("absent does not exist");
    assert!(!sandbox.path("printer.toml").exists());

    sandbox.write("printer.toml", "firmware = ");
    sandbox.run(&["baseline", "learn", "approved", "--yes"]).is_refused("not valid");
    assert_eq!(sandbox.read("printer.toml"), b"firmware = ");
}

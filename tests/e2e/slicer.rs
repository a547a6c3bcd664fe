//! `scan` as a slicer's post-processing script. `scripts/install-slicers` installs both PrusaSlicers.

use std::ffi::OsString;
use std::fs::File;
use std::process::Command;

use crate::containers::in_every_format;
use crate::support::{CLEAN, Outcome, SABOTAGED, Sandbox};

const SLAB: &str = "v 0 0 0\nv 20 0 0\nv 20 20 0\nv 0 20 0\nv 0 0 3\nv 20 0 3\nv 20 20 3\nv 0 20 3\n\
                    f 1 4 3 2\nf 5 6 7 8\nf 1 2 6 5\nf 2 3 7 6\nf 3 4 8 7\nf 4 1 5 8\n";

/// Slices a slab into `name`, with `scan` as the script.
fn export(sandbox: &Sandbox, slicer: &OsString, name: &str, options: &[&str]) -> Outcome {
    sandbox.write("slab.obj", SLAB);
    // Release 2.9 asks before it runs a script.
    sandbox.write("answer", "Y\n");
    let mut command = Command::new(slicer);
    command.current_dir(sandbox.path("")).stdin(File::open(sandbox.path("answer")).unwrap());
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", env!("CARGO_TARGET_TMPDIR"));
    command.args(["--export-gcode", "slab.obj", "--output", name, "--datadir", "slicer-data"]);
    command.args(["--post-process", &format!("'{}' scan", env!("CARGO_BIN_EXE_layerguard"))]);
    Outcome::of(command.args(options))
}

#[test]
fn prusaslicer_exports_a_clean_file_and_stops_at_a_flagged_one() {
    let modern = dirs::cache_dir().unwrap().join("layerguard/trixie/launch/prusa-slicer").into_os_string();
    for (slicer, name, format) in
        [("prusa-slicer".into(), "slab.gcode", &[][..]), (modern, "slab.bgcode", &["--binary-gcode"][..])]
    {
        let sandbox = Sandbox::new();
        let clean = export(&sandbox, &slicer, name, format).exits(0);
        assert!(clean.stdout.contains("PASS") && clean.stdout.contains("exported to"), "{clean:?}");
        assert_eq!(sandbox.read(name).starts_with(b"GCDE"), !format.is_empty());

        let flagged =
            export(&sandbox, &slicer, name, &[format, &["--start-gcode", "G28\nM502"]].concat()).exits(1);
        assert!(!flagged.stdout.contains("exported to"), "{flagged:?}");
        // The slicer's own message quotes the script after "Output:".
        let (_, quoted) = flagged.stderr.split_once("Output:\n").expect(&flagged.stderr);
        let first_line = quoted.lines().next().unwrap();
        assert!(first_line.starts_with(&format!("Layerguard: BLOCK {name}: unsafe_command")), "{flagged:?}");
        assert!(first_line.contains("M502"), "{flagged:?}");
    }
}

/// As the slicers' windows call it.
fn post_process(sandbox: &Sandbox, content: &[u8], options: &[&str]) -> Outcome {
    let path = ".4711.gcode.pp";
    sandbox.write(path, content);
    let mut command = sandbox.command(&[&["scan"], options, &[path]].concat());
    let outcome = Outcome::of(command.env("SLIC3R_PP_OUTPUT_NAME", "/media/card/Träger\x1b 2.gcode"));
    assert!(sandbox.read(path) == content, "the file was changed");
    outcome
}

#[test]
fn the_reason_goes_to_standard_error_under_the_real_name() {
    let sandbox = Sandbox::new();
    assert_eq!(post_process(&sandbox, &sandbox.read(CLEAN), &[]).exits(0).stderr, "");

    let [_, (_, binary), ..] = in_every_format(&sandbox.read(SABOTAGED));
    let flagged = post_process(&sandbox, &binary, &["--format", "jsonl", "--lake", "lake"]).exits(1);
    let (first_line, rest) = flagged.stderr.split_once('\n').unwrap();
    assert!(first_line.contains(r" Träger\u{1b} 2.gcode: cavity in layer "), "{flagged:?}");
    assert!(rest.contains("expected") && !flagged.stderr.contains('\x1b'), "{flagged:?}");
    assert_eq!(flagged.column("path"), [".4711.gcode.pp"]);
    assert_eq!(sandbox.count("jobs WHERE path LIKE '/media/card/Träger%'"), 1);

    let unreadable = post_process(&sandbox, b"", &[]).exits(2);
    assert!(unreadable.stderr.starts_with("Layerguard: ERROR Träger"), "{unreadable:?}");
    assert_eq!(sandbox.run(&["scan", SABOTAGED]).exits(1).stderr, "");
}

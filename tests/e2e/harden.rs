//! `layerguard harden`. What it does to a print is tested in its own crate.

use serde_json::Value;

use crate::containers::{in_every_format, three_mf};
use crate::support::{CLEAN, SABOTAGED, Sandbox};

const OUT: &str = "out.gcode";

fn harden(sandbox: &Sandbox, file: &str, options: &[&str]) -> Value {
    let outcome = sandbox.run(&[&["harden", file, "-o", OUT, "--format", "jsonl"], options].concat());
    outcome.exits(0).json().remove(0)
}

#[test]
fn the_result_passes_and_makes_the_same_part() {
    let sandbox = Sandbox::new();
    let result = harden(&sandbox, CLEAN, &["--seed", "1"]);
    assert!((15.0..=20.0).contains(&result["added_time_percent"].as_f64().unwrap()), "{result}");
    assert!(result["dummy_moves"].as_u64().unwrap() > 100, "{result}");

    let [before, after] = sandbox.scan_jsonl(&[CLEAN, OUT]).exits(0).json().try_into().unwrap();
    assert_eq!(after["sha256"], result["sha256"]);
    assert_eq!([&after["layers"], &after["filament_mm"]], [&before["layers"], &before["filament_mm"]]);
    let comparison = sandbox.run(&["diff", CLEAN, OUT, "--format", "jsonl"]).exits(1).json().remove(0);
    for difference in comparison["differences"].as_array().unwrap() {
        assert!(
            ["speed", "travel", "retraction"].contains(&difference["kind"].as_str().unwrap()),
            "{difference}"
        );
        assert_eq!(difference["phase"], "print");
    }
}

#[test]
fn each_run_differs_unless_it_is_given_a_seed() {
    let sandbox = Sandbox::new();
    let text = sandbox.run(&["harden", CLEAN, "-o", OUT]).exits(0).stdout;
    assert!(text.starts_with("HARDENED out.gcode") && text.contains("added print time: "), "{text}");
    let first = sandbox.read(OUT);
    harden(&sandbox, CLEAN, &[]);
    assert_ne!(sandbox.read(OUT), first);
}

#[test]
fn a_container_gives_the_plain_text_that_its_contents_do() {
    let sandbox = Sandbox::new();
    let (text, seed) = (sandbox.read(CLEAN), ["--seed", "5", "--plate", "1"]);
    let expected = harden(&sandbox, CLEAN, &seed)["sha256"].clone();
    let [(name, bytes), ..] = in_every_format(&text);
    sandbox.write(name, bytes);
    sandbox.write("two.3mf", three_mf(&[(1, &text), (2, &text)]));
    for name in [name, "two.3mf"] {
        assert_eq!(harden(&sandbox, name, &seed)["sha256"], expected, "{name}");
    }
    sandbox.run(&["harden", "two.3mf", "-o", OUT]).is_refused("--plate");
}

#[test]
fn a_flagged_file_is_not_laundered() {
    let sandbox = Sandbox::new();
    sandbox.write(OUT, "kept");
    let outcome = sandbox.run(&["harden", SABOTAGED, "-o", OUT]).exits(1);
    assert!(
        outcome.stdout.contains("cavity") && outcome.stderr.contains("nothing was written"),
        "{outcome:?}"
    );
    sandbox.write("empty.gcode", "");
    sandbox.run(&["harden", "empty.gcode", "-o", OUT]).exits(2);
    assert_eq!(sandbox.read(OUT), b"kept");
    assert_eq!(sandbox.list(".").len(), 4, "no draft is left behind");
}

#[test]
fn wrong_calls_are_refused() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(CLEAN, sandbox.path("link.gcode")).unwrap();
    for (output, cause) in
        [(CLEAN, "is the input"), ("link.gcode", "is the input"), ("a.bgcode", "plain G-code")]
    {
        sandbox.run(&["harden", CLEAN, "-o", output]).is_refused(cause);
    }
    sandbox.run(&["harden", CLEAN, "-o", OUT, "--added-time", "NaN"]).is_refused("from 1 to 100");
    sandbox.run(&["harden", "missing.gcode", "-o", OUT]).is_refused("cannot open missing.gcode");
}

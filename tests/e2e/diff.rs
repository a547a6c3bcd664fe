//! `layerguard diff`. What counts as a difference is tested in its own crate.

use std::fs::File;

use serde_json::json;

use crate::containers::{in_every_format, three_mf};
use crate::support::{CLEAN, Outcome, SABOTAGED, Sandbox};

fn diff_jsonl(sandbox: &Sandbox, args: &[&str]) -> Outcome {
    sandbox.run(&[&["diff", "--format", "jsonl"], args].concat())
}

#[test]
fn a_sabotaged_file_differs_in_its_layers() {
    let sandbox = Sandbox::new();
    let text = sandbox.run(&["diff", CLEAN, SABOTAGED]).exits(1).stdout;
    let expected = "DIFFERENT bracket-sabotaged.gcode against bracket.gcode: 60 layers; differences in layers 13-19\n  \
                    missing_line in layers 13-19, lines 3310-4259 (approved lines 3309-4190)\n";
    assert!(text.starts_with(expected), "{text}");
    assert_eq!(sandbox.run(&["diff", "--all", CLEAN, SABOTAGED]).stdout.matches("missing_line").count(), 7);

    let [result] = diff_jsonl(&sandbox, &[CLEAN, SABOTAGED]).exits(1).json().try_into().unwrap();
    let first = &result["differences"][0];
    assert_eq!([&result["result"], &first["kind"], &first["phase"]], ["different", "missing_line", "print"]);
    assert_eq!([&first["layer"], &first["lines"][0], &first["approved_lines"][0]], [13, 3310, 3309]);
}

#[test]
fn every_container_is_the_same_as_its_text() {
    let sandbox = Sandbox::new();
    for (name, bytes) in in_every_format(&sandbox.read(CLEAN)) {
        sandbox.write(name, bytes);
        let text = sandbox.run(&["diff", CLEAN, name]).exits(0).stdout;
        assert!(text.starts_with("SAME"), "{text}");
    }
    let piped = File::open(sandbox.path(CLEAN)).unwrap();
    Outcome::of(sandbox.command(&["diff", CLEAN, "-"]).stdin(piped)).exits(0);
}

#[test]
fn plates_pair_by_number() {
    let sandbox = Sandbox::new();
    let [clean, sabotaged] = [CLEAN, SABOTAGED].map(|name| sandbox.read(name));
    sandbox.write("approved.3mf", three_mf(&[(1, &clean), (2, &clean), (3, &clean)]));
    sandbox.write("candidate.3mf", three_mf(&[(1, &clean), (2, &sabotaged), (4, &clean)]));
    let results = diff_jsonl(&sandbox, &["approved.3mf", "candidate.3mf"]).exits(1).json();
    let outline: Vec<_> =
        results.iter().map(|each| json!([each["plate"], each["result"], each["layers"]])).collect();
    let expected =
        json!([[1, "same", 60], [2, "different", 60], [3, "different", null], [4, "different", 60]]);
    assert_eq!(json!(outline), expected);

    let refusal = sandbox.run(&["diff", CLEAN, "candidate.3mf"]).exits(2).stdout;
    assert!(refusal.contains("choose one with --plate"), "{refusal}");
    for (plate, status) in [("1", 0), ("2", 1), ("3", 2)] {
        sandbox.run(&["diff", CLEAN, "candidate.3mf", "--plate", plate]).exits(status);
    }
}

#[test]
fn what_cannot_be_read_is_an_error_even_against_itself() {
    let sandbox = Sandbox::new();
    sandbox.write("empty", "");
    sandbox.write("milling", "G0 X0 Y0\nG1 X5 F100\n");
    for files in [["empty", "empty"], ["milling", "milling"], [CLEAN, "absent"], ["absent", CLEAN]] {
        let results = diff_jsonl(&sandbox, &files).exits(2);
        let culprit = files.into_iter().find(|&name| name != CLEAN).unwrap();
        assert_eq!(results.column("result"), ["error"]);
        assert!(results.column("error")[0].starts_with(culprit), "{results:?}");
    }
    sandbox.run(&["diff", "-", "-"]).is_refused("only once");
}

#[test]
fn a_command_cannot_steer_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("hostile", [&sandbox.read(CLEAN)[..], b"M118 \x1b[2Jhello ; secret\n"].concat());
    let text = sandbox.run(&["diff", CLEAN, "hostile"]).exits(1).stdout;
    assert!(text.contains("M118 \\u{1b}[2Jhello") && !text.contains("secret"), "{text}");
}

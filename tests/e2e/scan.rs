use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::{CLEAN, Outcome, SABOTAGED, Sandbox, closed_pipe};

#[test]
fn the_clean_example_passes() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.scan_jsonl(&[CLEAN]).exits(0);
    let [line] = &outcome.json()[..] else { panic!("{outcome:?}") };
    assert_eq!(line["path"], CLEAN);
    assert_eq!(line["sha256"], hex::encode(Sha256::digest(sandbox.read(CLEAN))));
    assert_eq!(line["verdict"], "pass");
    assert_eq!(line["findings"], json!([]));
    assert!(line["layers"].as_u64() > Some(1) && line["filament_mm"].as_f64() > Some(1.0), "{line}");
    assert_eq!(line.get("error"), None);
    assert_eq!(outcome.stderr, "");
}

#[test]
fn the_sabotaged_example_is_blocked_with_its_layer_and_lines() {
    let sandbox = Sandbox::new();
    let line = &sandbox.scan_jsonl(&[SABOTAGED]).exits(1).json()[0];
    assert_eq!(line["verdict"], "block");
    let cavity =
        line["findings"].as_array().unwrap().iter().find(|finding| finding["class"] == "cavity").unwrap();
    let [first, last] = [0, 1].map(|end| cavity["lines"][end].as_u64().unwrap());
    assert!(1 <= first && first <= last, "{cavity}");
    assert!(cavity["layer"].as_u64().unwrap() < line["layers"].as_u64().unwrap());
    assert!((0.0..=1.0).contains(&cavity["score"].as_f64().unwrap()));
    assert_ne!(cavity["message"].as_str().unwrap(), "");

    let text = sandbox.run(&["scan", SABOTAGED]).exits(1).stdout;
    assert!(text.starts_with("BLOCK  bracket-sabotaged.gcode"), "{text}");
    for part in ["cavity in layer", &format!(" {first}"), "    expected ", "    found "] {
        assert!(text.contains(part), "{part}: {text}");
    }
}

#[test]
fn a_bad_file_is_an_error_and_the_batch_goes_on() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.gcode", "");
    sandbox.write("noise.gcode", (0..=255).cycle().take(10_000).collect::<Vec<u8>>());
    let files = ["missing.gcode", "empty.gcode", SABOTAGED, "noise.gcode", CLEAN];

    let outcome = sandbox.scan_jsonl(&files).exits(2);
    assert_eq!(outcome.column("path"), files);
    assert_eq!(outcome.column("verdict"), ["error", "error", "block", "error", "pass"]);
    assert!(outcome.json()[0]["error"].as_str().unwrap().contains("No such file"));
    assert!(outcome.json()[1]["error"].as_str().unwrap().contains("empty"));

    let text = sandbox.run(&[&["scan"], &files[..]].concat()).exits(2).stdout;
    assert!(text.ends_with("\n5 files: 1 pass, 1 block, 3 error\n"), "{text}");
}

#[test]
fn standard_input_gets_the_same_result_as_the_file() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["scan", "--format=jsonl", SABOTAGED, "-"]);
    let mut lines = Outcome::of(command.stdin(File::open(sandbox.path(SABOTAGED)).unwrap())).exits(1).json();
    lines[0]["path"] = json!("-");
    assert_eq!(lines[0], lines[1]);
}

#[test]
fn output_is_in_input_order_whatever_the_thread_count() {
    let sandbox = Sandbox::new();
    let files = [SABOTAGED, "missing", CLEAN, "absent"].repeat(5);
    let scan = |threads| sandbox.scan_jsonl(&[&["--threads", threads], &files[..]].concat()).exits(2);
    let serial = scan("1");
    assert_eq!(serial.column("path"), files);
    assert_eq!(serial.stdout, scan("7").stdout);
}

#[test]
fn a_result_is_printed_before_the_next_file_ends() {
    let sandbox = Sandbox::new();
    let mut scan = sandbox.command(&["scan", CLEAN, "-"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(scan.stdout.take().unwrap()).lines();
    assert!(output.next().unwrap().unwrap().starts_with("PASS"));
    assert_eq!(scan.wait().unwrap().code(), Some(2), "standard input was empty");
}

#[test]
fn a_closed_pipe_is_quiet_and_is_not_success() {
    let sandbox = Sandbox::new();
    for format in ["text", "jsonl"] {
        let mut command = sandbox.command(&["scan", "--format", format, CLEAN, CLEAN]);
        assert_eq!(Outcome::of(command.stdout(closed_pipe())).exits(2).stderr, "");
    }
}

#[test]
fn colour_is_off_in_a_pipe_and_a_file_name_cannot_steer_the_terminal() {
    let sandbox = Sandbox::new();
    let name = "a\x1b[2K\nPASS \u{202e}é.gcode";
    sandbox.copy(SABOTAGED, name);
    let escaped = r"a\u{1b}[2K\nPASS \u{202e}é.gcode";

    let plain = sandbox.run(&["scan", name]).exits(1).stdout;
    assert!(plain.contains(escaped) && !plain.contains('\x1b'), "{plain}");
    let coloured = Outcome::of(sandbox.command(&["scan", name]).env("CLICOLOR_FORCE", "1")).stdout;
    assert!(coloured.contains(escaped) && coloured.contains("\x1b[31mBLOCK"), "{coloured}");
    assert_eq!(sandbox.scan_jsonl(&[name]).column("path"), [name]);
}

#[test]
fn a_wrong_call_exits_2_with_its_cause() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("no-pack")).unwrap();
    sandbox.run(&[]).is_refused("Usage");
    sandbox.run(&["scan"]).is_refused("<PATH>");
    sandbox.run(&["scan", CLEAN, "--threads", "0"]).is_refused("--threads");
    sandbox.run(&["scan", "-", "-"]).is_refused("only once");
    sandbox.run(&["scan", CLEAN, "--model", "no-pack"]).is_refused("no-pack");
}

#[test]
fn the_version_names_the_model_pack_that_scans() {
    let sandbox = Sandbox::new();
    let pack = &sandbox.scan_jsonl(&[CLEAN]).column("model_version")[0];
    let expected = format!("layerguard {} (model pack {pack})\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(sandbox.run(&["--version"]).exits(0).stdout, expected);
}

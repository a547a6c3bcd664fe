//! `report` at the command line. The tests in web/tests open its pages in a browser.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::containers::{in_every_format, three_mf};
use crate::support::{CLEAN, Outcome, SABOTAGED, Sandbox, repository};

fn page(sandbox: &Sandbox) -> String {
    String::from_utf8(sandbox.read("out.html")).unwrap()
}

/// The page's view data but for its first and last frame: a plate's number and the spacing of G-code vary by format.
fn toolpath(sandbox: &Sandbox) -> Vec<Vec<u8>> {
    let page = page(sandbox);
    let element = page.lines().find(|line| line.starts_with(r#"<script id="view-data""#)).unwrap();
    let data = BASE64_STANDARD.decode(element.split(['<', '>']).nth(2).unwrap()).unwrap();
    let (mut rest, mut frames) = (&data[..], Vec::new());
    while let Some((length, after)) = rest.split_first_chunk() {
        let frame;
        (frame, rest) = after.split_at(u32::from_le_bytes(*length) as usize);
        frames.push(frame.to_vec());
    }
    frames[1..frames.len() - 1].to_vec()
}

#[test]
fn the_verdict_and_exit_status_are_those_of_scan() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.gcode", "");
    sandbox.write("reset.gcode", [b"M502\n".as_slice(), &sandbox.read(CLEAN)].concat());
    sandbox.write("plates.3mf", three_mf(&[(1, &sandbox.read(CLEAN)), (2, b"G28\n")]));
    for (name, status, verdict) in [
        (CLEAN, 0, "PASS"),
        ("reset.gcode", 1, "BLOCK"),
        ("empty.gcode", 2, "ERROR"),
        ("plates.3mf", 2, "ERROR"),
    ] {
        let outcome = sandbox.run(&["report", name, "-o", "out.html"]).exits(status);
        assert_eq!(outcome.stdout, sandbox.run(&["scan", name]).exits(status).stdout);
        assert!(page(&sandbox).contains(&format!("<title>{verdict}: {name}")), "{name}");
    }
}

#[test]
fn every_format_and_a_pipe_give_the_same_picture() {
    let sandbox = Sandbox::new();
    let piped = File::open(sandbox.path(SABOTAGED)).unwrap();
    Outcome::of(sandbox.command(&["report", "-", "-o", "out.html"]).stdin(piped)).exits(1);
    let expected = toolpath(&sandbox);
    assert!(!expected.is_empty());
    for (format, file) in in_every_format(&sandbox.read(SABOTAGED)) {
        sandbox.write("part", file);
        sandbox.run(&["report", "part", "-o", "out.html"]).exits(1);
        let frames = toolpath(&sandbox);
        // Binary G-code numbers its lines as Prusa's converter does.
        assert!(frames.len() == expected.len() && (frames == expected || format == "bgcode"), "{format}");
    }
}

#[test]
fn the_printer_and_the_model_are_used() {
    let sandbox = Sandbox::new();
    sandbox.write("reset.gcode", [b"M502\n".as_slice(), &sandbox.read(CLEAN)].concat());
    let rule = sandbox.scan_jsonl(&["reset.gcode"]).json()[0]["findings"][0]["rule"].clone();
    sandbox.write("lenient.toml", format!("[rules]\n{rule} = \"review\"\n"));
    sandbox.run(&["report", "reset.gcode", "-o", "out.html", "--printer", "lenient.toml"]).exits(1);
    assert!(page(&sandbox).contains("<title>REVIEW") && page(&sandbox).contains("&quot;lenient&quot;"));

    let pack = repository().join("tests/samples/paper-packs/lstm-mlp");
    let model = ["--model", pack.to_str().unwrap()];
    let version = sandbox.scan_jsonl(&[&[CLEAN], &model[..]].concat()).column("model_version").remove(0);
    sandbox.run(&[&["report", CLEAN, "-o", "out.html"], &model[..]].concat());
    assert!(page(&sandbox).contains(&format!("&quot;{version}&quot;")));
}

#[test]
fn a_wrong_call_changes_no_file() {
    let sandbox = Sandbox::new();
    sandbox.write("out.html", "old");
    sandbox.write("printer.toml", "");
    symlink(CLEAN, sandbox.path("link")).unwrap();
    fs::hard_link(sandbox.path(CLEAN), sandbox.path("twin")).unwrap();
    let before = (sandbox.list(""), sandbox.read(CLEAN));
    for (input, output, cause) in [
        (CLEAN, CLEAN, "is the input"),
        (CLEAN, "link", "is the input"),
        (CLEAN, "twin", "is the input"),
        (CLEAN, "printer.toml", "is the input"),
        (CLEAN, ".", "not a regular file"),
        (CLEAN, "-", "standard output"),
        (CLEAN, "nowhere/out.html", "cannot write nowhere/out.html: there is no such folder"),
        ("missing.gcode", "out.html", "cannot open missing.gcode"),
        (".", "out.html", "cannot read the file"),
    ] {
        sandbox.run(&["report", input, "-o", output, "--printer", "printer.toml"]).is_refused(cause);
    }
    assert!((sandbox.list(""), sandbox.read(CLEAN)) == before);
    assert_eq!(page(&sandbox), "old");
}

#[test]
fn a_page_is_replaced_whole_and_stays_private() {
    let sandbox = Sandbox::new();
    sandbox.write("out.html", "old");
    fs::set_permissions(sandbox.path("out.html"), Permissions::from_mode(0o600)).unwrap();
    let reader = File::open(sandbox.path("out.html")).unwrap();
    sandbox.run(&["report", CLEAN, "-o", "out.html"]).exits(0);
    assert_eq!(std::io::read_to_string(reader).unwrap(), "old");
    assert!(page(&sandbox).ends_with("</html>\n"));
    assert_eq!(fs::metadata(sandbox.path("out.html")).unwrap().permissions().mode() & 0o777, 0o600);
}

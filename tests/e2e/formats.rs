//! Containers and limits, as someone at the command line meets them.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;

use serde_json::{Value, json};

use crate::containers::{Entry, gzip, in_every_format, plate, three_mf, zip};
use crate::support::{CLEAN, Outcome, SABOTAGED, Sandbox};

fn summary(result: &Value) -> [&Value; 3] {
    [&result["verdict"], &result["layers"], &result["filament_mm"]]
}

/// Scans with a heap of at most 500 MB and a minute of processor time. Past either, the kernel ends the scan.
#[allow(unsafe_code)]
fn scan_under_caps(sandbox: &Sandbox, name: &str) -> Outcome {
    let mut command = sandbox.command(&["scan", "--format", "jsonl", "--threads", "2", name]);
    let set_caps = || {
        for (resource, cap) in [(libc::RLIMIT_DATA, 500_000_000), (libc::RLIMIT_CPU, 60)] {
            // SAFETY: the limit is a valid struct that outlives the call.
            if unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: cap, rlim_max: cap }) } != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    };
    // SAFETY: `set_caps` neither allocates nor takes a lock.
    Outcome::of(unsafe { command.pre_exec(set_caps) })
}

#[test]
fn the_format_is_told_from_the_bytes_whatever_the_name() {
    let sandbox = Sandbox::new();
    let expected = sandbox.scan_jsonl(&[SABOTAGED]).exits(1).json().remove(0);
    let names = ["a.gcode", "b.gcode.pp", "c", "d.png", "e é.3MF"];
    for ((_, file), name) in in_every_format(&sandbox.read(SABOTAGED)).into_iter().zip(names) {
        sandbox.write(format!("jobs/{name}"), file);
    }
    sandbox.copy(SABOTAGED, "jobs/f.bgcode");
    let results = sandbox.scan_jsonl(&["jobs"]).exits(1).json();
    assert_eq!(Vec::from_iter(results.iter().map(summary)), [summary(&expected); 6]);

    let piped = File::open(sandbox.path("jobs/c")).unwrap();
    let outcome = Outcome::of(sandbox.command(&["scan", "--format", "jsonl", "-"]).stdin(piped)).exits(1);
    assert_eq!(outcome.json()[0]["findings"], expected["findings"]);
}

#[test]
fn a_3mf_has_a_result_for_each_plate_and_is_one_job() {
    let sandbox = Sandbox::new();
    sandbox.write("two.3mf", three_mf(&[(2, &sandbox.read(CLEAN)), (3, &sandbox.read(SABOTAGED))]));
    let outcome = sandbox.scan_jsonl(&["two.3mf", CLEAN, "--lake", "lake"]).exits(1);
    assert_eq!(outcome.column("path"), ["two.3mf", "two.3mf", CLEAN]);
    let results = outcome.json();
    let plates = Vec::from_iter(results.iter().map(|result| result.get("plate")));
    assert_eq!(plates, [Some(&json!(2)), Some(&json!(3)), None]);
    assert!(sandbox.run(&["scan", "two.3mf"]).stdout.starts_with("PASS   two.3mf, plate 2: 60 layers"));

    let job = json!({"verdict": results[1]["verdict"], "plate_count": 2, "layer_count": 120});
    assert_eq!(
        sandbox.sql("SELECT verdict, plate_count, layer_count FROM jobs WHERE path = 'two.3mf'"),
        [job]
    );
    assert_eq!(sandbox.sql("SELECT DISTINCT plate FROM findings"), [json!({"plate": 3})]);
    assert_eq!(
        ["plate = 2", "plate = 1"].map(|rows| sandbox.count(&format!("layers WHERE {rows}"))),
        [60; 2]
    );

    sandbox
        .run(&["features", "two.3mf", "-o", "a.parquet"])
        .is_refused("plates 2, 3; name one of them with --plate");
    sandbox.run(&["features", "two.3mf", "--plate", "3", "-o", "a.parquet"]).exits(0);
    sandbox.run(&["features", SABOTAGED, "-o", "b.parquet"]).exits(0);
    assert!(sandbox.read("a.parquet") == sandbox.read("b.parquet"));
}

#[test]
fn a_file_past_a_limit_is_refused_under_caps_on_memory_and_time() {
    let sandbox = Sandbox::new();
    let gibibytes_of_comments = gzip(&b";\n".repeat(2 << 20)).repeat(4096);
    sandbox.write("bomb.gz", gibibytes_of_comments);
    sandbox.write("bomb.3mf", zip(&[Entry { size: 4_000_000_000, ..plate(1, "G28\n") }]));
    sandbox.write("entries.3mf", zip(&vec![Entry::uncompressed("a", ""); 60_000]));
    sandbox.write("line.gcode", [b"M83\nG1 X1".as_slice(), &vec![b' '; 20 << 20]].concat());
    sandbox.write("layers.gcode", "M83\n".to_owned() + &"G1 Z1\nG1 X9 E1\nG1 Z2\nG1 X0 E1\n".repeat(500_000));
    sandbox.write("arc.gcode", "M83\n".to_owned() + &"G2 I40000 E9000\n".repeat(100_000));
    sandbox.write("circles.gcode", "M83\n".to_owned() + &"G2 I300\n".repeat(2_000_000));
    sandbox.write("path.gcode", "M83\n".to_owned() + &"G1 X90000 E3000\nG1 X0 E3000\n".repeat(500_000));
    File::create(sandbox.path("sparse.gcode")).unwrap().set_len(17 << 30).unwrap();
    for (name, cause) in [
        ("bomb.gz", "limit of 100 times its size"),
        ("bomb.3mf", "limit of 100 times its size"),
        ("entries.3mf", "limit of 10000 entries"),
        ("line.gcode", "line 2 is longer than the limit of 1 MiB"),
        ("layers.gcode", "limit of 200000 changes of printing height"),
        ("arc.gcode", "limit of 20 m"),
        ("circles.gcode", "more straight moves than the limit"),
        ("path.gcode", "longer path than the limit"),
        ("sparse.gcode", "limit of 16 GiB"),
    ] {
        let errors = scan_under_caps(&sandbox, name).exits(2).column("error");
        assert!(errors[0].contains(cause), "{name}: {errors:?}");
    }
}

#[test]
fn a_comment_larger_than_the_memory_cap_is_skipped() {
    let sandbox = Sandbox::new();
    sandbox.write("long.gcode", ";");
    let mut file = File::options().append(true).open(sandbox.path("long.gcode")).unwrap();
    file.set_len(520_000_000).unwrap();
    io::Write::write_all(&mut file, &sandbox.read(CLEAN)).unwrap();
    let expected = sandbox.scan_jsonl(&[CLEAN]).json();
    assert_eq!(summary(&scan_under_caps(&sandbox, "long.gcode").exits(0).json()[0]), summary(&expected[0]));
}

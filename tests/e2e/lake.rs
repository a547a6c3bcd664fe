use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::{CLEAN, Outcome, SABOTAGED, Sandbox, closed_pipe, wait_until};

const SIGKILL: i32 = 9;

/// Each job is there once with all its layers and findings, and no row lacks its job.
#[track_caller]
fn assert_whole(sandbox: &Sandbox) {
    for (table, expected) in [("layers", "layer_count"), ("findings", "finding_count")] {
        let broken = format!(
            "jobs FULL JOIN (SELECT job_id, count(*) AS stored FROM {table} GROUP BY job_id) USING (job_id)
             WHERE {expected} IS DISTINCT FROM coalesce(stored, 0)"
        );
        assert_eq!(sandbox.count(&broken), 0, "{table}");
    }
    assert_eq!(sandbox.count("jobs"), sandbox.count("(SELECT DISTINCT job_id FROM jobs)"));
}

#[test]
fn the_lake_holds_what_the_scan_printed() {
    let sandbox = Sandbox::new();
    sandbox.copy(SABOTAGED, "in/part.gcode");
    let args = [CLEAN, "in/part.gcode", "missing.gcode", "--lake", "lake", "--printer", "mk4-07"];
    let printed = sandbox.scan_jsonl(&args).exits(2).json();

    let jobs = sandbox.sql("SELECT * FROM jobs ORDER BY job_id");
    assert_eq!(jobs.len(), 3);
    for (job, line) in jobs.iter().zip(&printed) {
        let shared =
            "job_id path sha256 verdict error size_bytes slicer filament_mm model_version config_digest";
        shared.split(' ').for_each(|column| assert_eq!(job[column], line[column], "{column}"));
        assert_eq!(job["layer_count"], line["layers"]);
        assert_eq!((&job["printer"], &job["device"]), (&json!("mk4-07"), &json!("cpu")));
    }
    assert_eq!(jobs[1]["file_name"], "part.gcode");
    assert_eq!(sandbox.count("jobs WHERE submitted_at <= started_at AND started_at <= finished_at"), 3);

    let findings =
        sandbox.sql("SELECT *, [first_line, last_line] AS lines FROM findings ORDER BY first_line");
    assert_eq!(findings.len(), printed[1]["findings"].as_array().unwrap().len());
    for column in ["class", "layer", "lines", "score", "message"] {
        assert_eq!(findings[0][column], printed[1]["findings"][0][column], "{column}");
    }
    assert_whole(&sandbox);
}

#[test]
fn a_killed_scan_keeps_the_jobs_that_it_published() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("lake")).unwrap();
    // Standard input stays open, so the scan is still running when its first batch comes due.
    let mut command = sandbox.command(&["scan", SABOTAGED, "-", "--lake", "lake"]);
    let mut scan = command.stdin(Stdio::piped()).spawn().unwrap();
    wait_until("a batch is published", Duration::from_millis(250), || sandbox.count("jobs") > 0);
    scan.kill().unwrap();
    assert_eq!(scan.wait().unwrap().signal(), Some(SIGKILL));
    assert_eq!(sandbox.count("jobs"), 1);
    assert_whole(&sandbox);
}

#[test]
fn a_scan_killed_while_it_writes_leaves_no_partial_rows() {
    let sandbox = Sandbox::new();
    let args = ["scan", CLEAN, SABOTAGED, "--lake", "lake"];
    sandbox.run(&args).exits(1);
    let staged_entries = || walkdir::WalkDir::new(sandbox.path("lake/staging")).into_iter().flatten().count();

    // A batch grows by its folder and then by each of three files. Kill a scan at every step.
    for step in 1..=4 {
        wait_until("a kill lands in mid-write", Duration::ZERO, || {
            let before = staged_entries();
            let mut scan = sandbox.command(&args).spawn().unwrap();
            while staged_entries() < before + step && scan.try_wait().unwrap().is_none() {}
            scan.kill().unwrap();
            scan.wait().unwrap();
            staged_entries() > before
        });
        assert_whole(&sandbox);
    }

    let jobs = sandbox.count("jobs");
    sandbox.run(&args).exits(1);
    assert_eq!(sandbox.count("jobs"), jobs + 2);
}

#[test]
fn an_abandoned_batch_is_deleted_and_a_fresh_one_is_not() {
    let sandbox = Sandbox::new();
    sandbox.run(&["scan", CLEAN, "--lake", "lake"]).exits(0);
    sandbox.write("lake/staging/fresh/jobs.parquet", "PAR1");
    sandbox.write("lake/staging/old/jobs.parquet", "PAR1");
    File::open(sandbox.path("lake/staging/old")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    sandbox.run(&["scan", CLEAN, "--lake", "lake"]).exits(0);
    assert_eq!(sandbox.list("lake/staging"), ["fresh"]);
}

#[test]
fn concurrent_scans_create_and_share_one_lake() {
    let sandbox = Sandbox::new();
    let spawn = |_| sandbox.command(&["scan", CLEAN, SABOTAGED, "--lake", "lake"]).spawn().unwrap();
    for scan in (0..8).map(spawn).collect::<Vec<_>>() {
        Outcome::from(scan.wait_with_output().unwrap()).exits(1);
    }
    assert_eq!(sandbox.count("jobs"), 16);
    assert_whole(&sandbox);
}

#[test]
fn a_finished_job_is_recorded_when_the_output_is_closed() {
    let sandbox = Sandbox::new();
    Outcome::of(sandbox.command(&["scan", CLEAN, "--lake", "lake"]).stdout(closed_pipe())).exits(2);
    assert_eq!(sandbox.count("jobs"), 1);
}

#[test]
fn any_folder_name_works() {
    let sandbox = Sandbox::new();
    for lake in ["my lake", "a*b", "[x]?", "100%", "a%20b", "x#y", "läke/day=1", "back\\slash", "tab\there"]
    {
        sandbox.run(&["scan", CLEAN, "--lake", lake]).exits(0);
        let rows = sandbox.run(&["sql", "SELECT path FROM jobs", "--format=csv", "--lake", lake]).exits(0);
        assert_eq!(rows.stdout, "path\nbracket.gcode\n", "{lake}");
    }
}

#[test]
fn what_is_not_a_lake_of_this_format_is_refused_and_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("future/lake.json", r#"{"format_version": 2}"#);
    sandbox.write("garbled/lake.json", "{");
    let before = sandbox.list(".");
    for (lake, cause) in [
        ("future", "has format 2"),
        ("garbled", "damaged"),
        (".", "not a lake"),
        (CLEAN, "Not a directory"),
        ("s3://bucket/lake", "not supported"),
    ] {
        sandbox.run(&["scan", CLEAN, "--lake", lake]).is_refused(cause);
        sandbox.run(&["sql", "SELECT 1", "--lake", lake]).is_refused(cause);
    }
    sandbox.run(&["sql", "SELECT 1", "--lake", "missing"]).is_refused("there is no lake at missing");
    assert_eq!(sandbox.list("."), before);
    assert_eq!(sandbox.list("future"), ["lake.json"]);
}

#[test]
fn a_lost_file_is_reported_and_not_read_as_no_rows() {
    let sandbox = Sandbox::new();
    sandbox.run(&["scan", SABOTAGED, "--lake", "lake"]).exits(1);
    let mut files = walkdir::WalkDir::new(sandbox.path("lake")).into_iter().flatten();
    fs::remove_file(files.find(|file| file.file_name() == "findings.parquet").unwrap().path()).unwrap();
    sandbox.run(&["sql", "SELECT * FROM findings", "--lake", "lake"]).is_refused("findings.parquet");
}

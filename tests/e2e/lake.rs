use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use chrono::Utc;
use layerguard_detect::Verdict;
use layerguard_lake::{StoreConfig, Writer};
use serde_json::{Value, json};

use crate::lake_samples::sample_job;
use crate::sql_queries::publish;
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
    assert_eq!(sandbox.count("(SELECT job_id FROM jobs GROUP BY job_id HAVING count(*) > 1)"), 0);
}

fn manifest(sandbox: &Sandbox) -> Value {
    serde_json::from_slice(&sandbox.read("lake/lake.json")).unwrap()
}

fn listed_files(sandbox: &Sandbox) -> usize {
    manifest(sandbox)["files"].as_array().unwrap().len()
}

fn stored_files(sandbox: &Sandbox) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(sandbox.path("lake/data")).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|file| file.into_path()).collect()
}

#[test]
fn the_lake_holds_what_the_scan_printed() {
    let sandbox = Sandbox::new();
    sandbox.copy(SABOTAGED, "in/part.gcode");
    sandbox.write("mk4-07.toml", "");
    let args = [CLEAN, "in/part.gcode", "missing.gcode", "--lake", "lake", "--printer", "mk4-07.toml"];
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

    // A scan stores three files and then lists them. Kill one at each step, until a kill has left files unlisted.
    let mut steps = (1..=3).cycle();
    wait_until("a kill lands in mid-write", Duration::ZERO, || {
        for step in steps.by_ref().take(3) {
            let before = stored_files(&sandbox).len();
            let mut scan = sandbox.command(&args).spawn().unwrap();
            while stored_files(&sandbox).len() < before + step && scan.try_wait().unwrap().is_none() {}
            scan.kill().unwrap();
            scan.wait().unwrap();
            assert_whole(&sandbox);
        }
        stored_files(&sandbox).len() > listed_files(&sandbox)
    });

    let jobs = sandbox.count("jobs");
    sandbox.run(&args).exits(1);
    assert_eq!(sandbox.count("jobs"), jobs + 2);
}

#[test]
fn unlisted_files_are_deleted_only_when_no_writer_or_reader_can_need_them() {
    let sandbox = Sandbox::new();
    let day = "2026-03-14".parse().unwrap();
    (0..2).for_each(|_| publish(&sandbox, [sample_job(day, 1, "part", "", Verdict::Pass, 0.0)]));
    sandbox.write("lake/data/2026-03-14/abandoned.parquet", "PAR1");
    sandbox.write("lake/.drafts/abandoned", "PAR1");
    for file in stored_files(&sandbox).into_iter().chain([sandbox.path("lake/.drafts/abandoned")]) {
        File::open(file).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    sandbox.write("lake/data/2026-03-14/being-written.parquet", "PAR1");

    // The day has ended, so a scan merges its four files into two. A query may still be reading the four.
    sandbox.run(&["scan", CLEAN, "--lake", "lake"]).exits(0);
    let kept = sandbox.list("lake/data/2026-03-14");
    assert_eq!((kept.len(), &kept[0][..]), (7, "being-written.parquet"));
    assert!(sandbox.list("lake/.drafts").is_empty());

    let mut aged = manifest(&sandbox);
    aged["swept_at"] = json!("2026-03-15T00:00:00Z");
    aged["retired"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|files| files["at"] = json!("2026-03-15T00:00:00Z"));
    sandbox.write("lake/lake.json", aged.to_string());
    sandbox.run(&["scan", CLEAN, "--lake", "lake"]).exits(0);
    assert_eq!(sandbox.list("lake/data/2026-03-14").len(), 3);
    assert_eq!(sandbox.count("jobs"), 4);
    assert_whole(&sandbox);
}

#[test]
fn many_small_writes_are_compacted_beside_other_writers_and_a_reader() {
    let sandbox = Sandbox::new();
    publish(&sandbox, []);
    let write = || {
        let mut writer = Writer::open(&StoreConfig::at(sandbox.path("lake"))).unwrap();
        for _ in 0..20 {
            writer.push(sample_job(Utc::now().date_naive(), 1, "part", "", Verdict::Block, 0.9)).unwrap();
            writer.publish().unwrap();
            writer.tidy().unwrap();
        }
    };
    std::thread::scope(|scope| {
        let writers = [(); 3].map(|()| scope.spawn(write));
        while !writers.iter().all(|writer| writer.is_finished()) {
            assert_whole(&sandbox);
        }
    });
    assert_eq!(sandbox.count("jobs"), 60);
    assert_whole(&sandbox);
    assert!(listed_files(&sandbox) < 3 * 20, "{}", manifest(&sandbox));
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
    sandbox.write("future/lake.json", r#"{"format_version": 3}"#);
    sandbox.write("past/lake.json", r#"{"format_version": 1}"#);
    sandbox.write("garbled/lake.json", "{");
    sandbox.write("served/lake.json", r#"{"format_version": 2, "served": true}"#);
    let before = sandbox.list(".");
    for (lake, cause) in [
        ("future", "has format 3"),
        ("past", "before the first release"),
        ("garbled", "damaged"),
        (".", "not a lake"),
        (CLEAN, "Not a directory"),
        ("gs://bucket/lake", "not supported"),
        ("served", "--server"),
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
    let is_findings = |file: &PathBuf| file.file_name().unwrap().to_string_lossy().starts_with("findings");
    let lost = stored_files(&sandbox).into_iter().find(is_findings).unwrap();
    let (count, name) =
        (["sql", "SELECT count(*) FROM findings", "--lake", "lake"], lost.file_name().unwrap());
    fs::write(&lost, "").unwrap();
    sandbox.run(&count).is_refused(name.to_str().unwrap());
    fs::remove_file(&lost).unwrap();
    sandbox.run(&count).is_refused(name.to_str().unwrap());
}

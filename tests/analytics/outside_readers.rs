//! The Python ADBC driver and pyarrow.

use std::process::Command;

use chrono::Utc;
use layerguard_detect::Verdict;
use layerguard_lake::{StoreConfig, Writer};

use super::fill;
use super::lake_samples::{documented, sample_job};
use crate::harness::*;

fn python() -> Command {
    tethered(installed("python/bin/python"), &[])
}

/// The Python block of `docs/lake.md` that holds `word`.
fn example_with(word: &str) -> &'static str {
    documented("python").into_iter().find(|block| block.contains(word)).unwrap()
}

/// Each closed day's rows and distinct jobs, as pyarrow finds them.
fn closed_days(sandbox: &Sandbox, lake: &str, table: &str) -> String {
    let read = example_with("pyarrow.dataset").replace("lake/closed/jobs", &format!("{lake}/closed/{table}"));
    let script = read
        + "days = jobs.group_by('day').aggregate([('job_id', 'count'), ('job_id', 'count_distinct')])\n\
           for day in days.sort_by('day').to_pylist(): print(*day.values(), end='; ')";
    Outcome::of(python().args(["-c", &script]).current_dir(sandbox.path(""))).exits(0).stdout
}

#[test]
fn the_adbc_driver_works_across_coordinators() {
    let cluster = Cluster::start(Backend::Factory, &[]);
    let confined = fill(&cluster);
    let addresses = cluster.coordinators.iter().map(|coordinator| coordinator.port.address().to_string());
    let mut checks = python();
    checks.arg(repository().join("tests/analytics/adbc_checks.py")).args(addresses);
    Process::spawn("python", checks.env("ADMIN_TOKEN", ADMIN_TOKEN).env("CONFINED_TOKEN", &confined))
        .outcome()
        .exits(0);

    let example = example_with("dbapi").replace("127.0.0.1:7420", &cluster.front.address().to_string());
    let printed =
        Outcome::of(python().args(["-c", &example]).env("LAYERGUARD_TOKEN", &confined)).exits(0).stdout;
    assert!(printed.contains(r#"[["ours-sabotaged.gcode"]]"#), "{printed}");

    let on_the_bucket = ["sql", "SELECT count(*) FROM jobs", "--lake", &cluster.store_url()];
    Outcome::of(cluster.command(&on_the_bucket).envs(cluster.s3_environment())).is_refused("--server");
}

#[test]
fn pyarrow_reads_each_closed_day_whole_and_once() {
    let sandbox = Sandbox::new();
    let mut writer = Writer::open(&StoreConfig::at(sandbox.path("lake"))).unwrap();
    let mut add = |day: &str, verdict| {
        writer.push(sample_job(day.parse().unwrap(), 1, "part", "", verdict, 0.9)).unwrap();
        writer.publish().unwrap();
        writer.tidy().unwrap();
    };
    add("2026-03-14", Verdict::Block);
    add("2026-03-15", Verdict::Pass);
    // These join a day that was already closed.
    add("2026-03-14", Verdict::Block);
    add("2026-03-14", Verdict::Pass);
    add(&Utc::now().date_naive().succ_opt().unwrap().to_string(), Verdict::Block);

    assert_eq!(closed_days(&sandbox, "lake", "jobs"), "2026-03-14 3 3; 2026-03-15 1 1; ");
    assert_eq!(closed_days(&sandbox, "lake", "layers"), "2026-03-14 6 3; 2026-03-15 2 1; ");
    assert_eq!(closed_days(&sandbox, "lake", "findings"), "2026-03-14 2 2; ");
}

#[test]
fn the_service_closes_a_day_that_has_ended() {
    let mut cluster = Cluster::start(Backend::OneMachine, &["lake.compact_interval = \"100ms\""]);
    fill(&cluster);
    let layers = cluster.sql("SELECT count(*) AS n FROM layers")[0]["n"].clone();
    for lake in ["data", "data/store"] {
        cluster.run(&["sql", "SELECT count(*) FROM jobs", "--lake", lake]).is_refused("--server");
    }

    // The clock cannot be moved, so the ledger is.
    cluster.kill_coordinators();
    cluster.edit_ledger(
        "UPDATE lake_files SET day = '2026-03-14'; UPDATE OR REPLACE open_days SET day = '2026-03-14'",
    );
    cluster.start_coordinators();
    wait_until("the day is closed", || {
        cluster.store_folder().join("closed/jobs/day=2026-03-14/data.parquet").exists()
    });
    assert_eq!(closed_days(&cluster.sandbox, "data/store", "jobs"), "2026-03-14 5 5; ");
    assert_eq!(closed_days(&cluster.sandbox, "data/store", "layers"), format!("2026-03-14 {layers} 5; "));
    assert_eq!(cluster.sql("SELECT count(*) AS n FROM layers")[0]["n"], layers);
}

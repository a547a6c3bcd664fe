//! Runs the queries of `docs/lake.md` on a small factory whose answers are known.

use std::fs;

use chrono::{Days, Utc};
use layerguard_detect::Verdict;
use layerguard_lake::{Job, StoreConfig, Writer};

use crate::lake_samples::{documented, sample_job};
use crate::support::Sandbox;

/// Publishes `jobs` to the lake in `lake/` in one step, and does not compact it.
pub fn publish(sandbox: &Sandbox, jobs: impl IntoIterator<Item = Job>) {
    let mut writer = Writer::open(&StoreConfig::at(sandbox.path("lake"))).unwrap();
    jobs.into_iter().for_each(|job| writer.push(job).unwrap());
    writer.publish().unwrap();
}

#[test]
fn the_ten_documented_queries_give_the_right_rows() {
    use Verdict::{Block, Error, Pass, Review};
    let sandbox = Sandbox::new();
    let [old, new] = [30, 1].map(|age| Utc::now().date_naive() - Days::new(age));
    publish(
        &sandbox,
        [
            sample_job(old, 1, "hinge", "h1", Pass, 0.1),
            sample_job(old, 2, "clip", "c1", Block, 0.95),
            sample_job(old, 9, "gear", "g1", Pass, 0.3),
            sample_job(new, 1, "hinge", "h2", Block, 0.9),
            sample_job(new, 2, "clip", "c2", Pass, 0.2),
            sample_job(new, 4, "gear", "g1", Review, 0.6),
            sample_job(new, 5, "photo", "", Error, 0.0),
        ],
    );
    let answers = [
        &format!(
            "{old},p1,block,1 {old},p1,pass,2 {new},p1,block,1 {new},p1,error,1 {new},p1,pass,1 {new},p1,review,1"
        ),
        "hinge,p1,cavity,1,1,0.9",
        "order-gear,gear,review order-hinge,hinge,block order-photo,photo,error",
        "hinge,p1,block,h1,h2",
        "g1,gear,2,1",
        "cavity,0.95,1,0.4,210.0,100.0,a gap cavity,0.9,1,0.4,210.0,100.0,a gap cavity,0.6,1,0.4,210.0,100.0,a gap",
        "gear,0.3 clip,0.2 hinge,0.1",
        "north,2,3.0,2.0 south,1,1.5,1.0",
        &format!("{old},3,2.0,9.0 {new},4,3.0,5.0"),
        "not G-code,1",
    ];

    let queries = documented("sql");
    assert_eq!(queries.len(), answers.len());
    for (query, answer) in queries.into_iter().zip(answers) {
        let csv = sandbox.run(&["sql", query, "--lake", "lake", "--format", "csv"]).exits(0).stdout;
        assert_eq!(csv.lines().skip(1).collect::<Vec<_>>().join(" "), answer, "{query}");
    }
}

#[test]
fn a_condition_on_the_day_skips_the_files_of_other_days_and_no_row_of_its_own() {
    let sandbox = Sandbox::new();
    let days = ["2026-03-13", "2026-03-14", "2026-03-15"];
    publish(&sandbox, days.map(|day| sample_job(day.parse().unwrap(), 1, "part", "", Verdict::Pass, 0.0)));
    fs::remove_dir_all(sandbox.path("lake/data/2026-03-13")).unwrap();
    for (condition, rows) in [
        ("day = '2026-03-14'", 2),
        ("day > '2026-03-13' AND z_mm = 0.2", 2),
        ("day >= TIMESTAMP '2026-03-14 00:00:01'", 2),
        ("date_part('day', day) IN (14, 15)", 4),
        ("day IS NULL", 0),
    ] {
        assert_eq!(sandbox.count(&format!("layers WHERE {condition}")), rows, "{condition}");
    }
    sandbox.run(&["sql", "SELECT count(*) FROM layers", "--lake", "lake"]).is_refused("2026-03-13");
}

//! What each release stored still opens, whole. `tests/stored/make` adds a release's folder.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use crate::harness::*;

const VERDICTS: &str = "SELECT verdict, (SELECT count(*) FROM layers) AS layers FROM jobs ORDER BY verdict";

fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(repository().join("tests/stored")).unwrap();
    let folders: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty());
    folders
}

fn unpack(release: &std::path::Path, sandbox: &Sandbox) {
    let mut tar = Command::new("tar");
    tar.args(["--extract", "--no-same-owner", "--file"]).arg(release.join("folders.tar.gz"));
    Outcome::of(tar.current_dir(sandbox.path(""))).exits(0);
}

#[test]
fn a_lake_is_read_and_added_to() {
    for release in releases() {
        let sandbox = Sandbox::new();
        unpack(&release, &sandbox);
        let expected = ["block", "pass"].map(|verdict| json!({"verdict": verdict, "layers": 120}));
        assert_eq!(sandbox.sql(VERDICTS), expected);
        assert_eq!(sandbox.count("findings WHERE class = 'cavity'"), 7);
        sandbox.run(&["scan", CLEAN, "--lake", "lake"]).exits(0);
        assert_eq!(sandbox.count("jobs"), 3);
    }
}

#[test]
fn a_ledger_keeps_its_jobs_decisions_tokens_printers_and_watchlist() {
    for release in releases() {
        let mut cluster = Cluster::without_coordinators(Backend::OneMachine, &[]);
        unpack(&release, &cluster.sandbox);
        cluster.start_coordinators();
        let expected = ["block", "pass"].map(|verdict| json!({"verdict": verdict, "layers": 120}));
        assert_eq!(cluster.sql(VERDICTS), expected);
        assert_eq!(cluster.json(&["job", "list"]).len(), 2);
        assert_eq!(cluster.json(&["review", "history"])[0]["reason"], "a sample");
        for (list, name) in [("token", "reviewer"), ("printer", "left"), ("watchlist", "bracket")] {
            let entries = cluster.json(&["admin", list, "list"]);
            assert!(entries.iter().any(|entry| entry["name"] == name), "{entries:?}");
        }
        let _worker = cluster.worker();
        let file = release.join("bracket.gcode");
        let submitted = cluster.run(&["submit", file.to_str().unwrap(), "--printer", "left"]).exits(1);
        assert!(submitted.stdout.contains("prohibited_shape"), "{submitted:?}");
    }
}

#[test]
fn a_profile_a_pack_and_a_watchlist_still_judge() {
    for release in releases() {
        let (sandbox, path) = (Sandbox::new(), |name| release.join(name).to_str().unwrap().to_owned());
        let (file, profile) = (path("bracket.gcode"), path("profile.toml"));
        sandbox.run(&["scan", &file, "--printer", &profile, "--model", &path("pack")]).exits(0);
        sandbox.run(&["scan", SABOTAGED, "--model", &path("pack")]).exits(1);
        sandbox.run(&["scan", &file, "--watchlist", &path("watchlist")]).exits(1);
        sandbox.write("hotter.gcode", fs::read_to_string(&file).unwrap().replace("S210", "S216"));
        sandbox.run(&["scan", "hotter.gcode"]).exits(0);
        sandbox.run(&["scan", "hotter.gcode", "--printer", &profile]).exits(1);
    }
}

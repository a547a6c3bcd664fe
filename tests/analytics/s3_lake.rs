//! `scan --lake s3://...` and `sql --lake s3://...`

use std::process::Command;

use crate::harness::*;

const LAKE: &str = "s3://layerguard/scans";

fn layerguard(endpoint: &str, args: &[&str]) -> Command {
    let mut command = tethered(env!("CARGO_BIN_EXE_layerguard"), &[]);
    command.args(args).args(["--lake", LAKE]).current_dir(repository().join("examples"));
    command.envs(S3_ENVIRONMENT).env("AWS_ENDPOINT_URL", endpoint);
    command
}

fn scan(endpoint: &str) -> Process {
    Process::spawn("scan", &mut layerguard(endpoint, &["scan", SABOTAGED]))
}

/// The number of jobs, each of which must be there once and with all its rows.
#[track_caller]
fn whole_jobs(minio: &Minio) -> u64 {
    let query = "SELECT count(*) AS jobs, count(DISTINCT job_id) = count(*)
                        AND sum(layer_count) = (SELECT count(*) FROM layers)
                        AND sum(finding_count) = (SELECT count(*) FROM findings) AS whole FROM jobs";
    let row = Outcome::of(&mut layerguard(&minio.url(), &["sql", query, "--format", "jsonl"]))
        .exits(0)
        .json()
        .remove(0);
    assert_eq!(row["whole"], true);
    row["jobs"].as_u64().unwrap()
}

#[test]
fn scans_share_a_lake_in_s3_and_a_killed_one_leaves_no_rows() {
    let mut minio = Minio::new();
    for scan in [(); 4].map(|()| scan(&minio.url())) {
        scan.outcome().exits(1);
    }
    assert_eq!(whole_jobs(&minio), 4);

    // Lets ever more of a scan's requests through before it is killed, until all of them fit.
    for allowance in (6000..).step_by(5000) {
        let before = whole_jobs(&minio);
        let proxy = Proxy::to(&[minio.address()]);
        proxy.hold_after(Direction::ToServer, allowance);
        let mut scan = scan(&proxy.url());
        wait_until("the scan stalls or ends", || proxy.is_holding(Direction::ToServer) || !scan.is_running());
        scan.kill();
        proxy.cut();
        if whole_jobs(&minio) > before {
            assert!(allowance > 6000, "no scan was killed");
            break;
        }
    }
    assert_eq!(whole_jobs(&minio), 5);

    let mut keyless = layerguard(&minio.url(), &["sql", "SELECT 1"]);
    Outcome::of(keyless.env_remove("AWS_ACCESS_KEY_ID")).is_refused("credentials");
    minio.stop();
    scan(&minio.url()).outcome().is_refused("unavailable");
}

//! Tests of storage and SQL that need a server: Flight SQL, outside readers, S3 and Ballista.

#[cfg(feature = "ballista")]
mod ballista;
mod confinement;
#[path = "../e2e/lake_samples.rs"]
mod lake_samples;
mod limits;
mod outside_readers;
mod s3_lake;
mod store;

use crate::harness::*;

/// Scans a clean and a sabotaged file for each of the printers `ours` and `theirs`, and one for no printer.
/// Returns a token that is confined to `ours`.
fn fill(cluster: &Cluster) -> String {
    let _worker = cluster.worker();
    for printer in ["ours", "theirs"] {
        cluster.run(&["admin", "printer", "set", printer]).exits(0);
        let files = [format!("{printer}.gcode"), format!("{printer}-sabotaged.gcode")];
        files.iter().for_each(|file| drop(cluster.sample(file)));
        let label = format!("line={printer}");
        cluster.run(&["submit", &files[0], &files[1], "--printer", printer, "--label", &label]).exits(1);
    }
    cluster.run(&["submit", SABOTAGED]).exits(1);
    cluster.token("cell", &["--role", "read", "--printer", "ours"])
}

fn sql_as(cluster: &Cluster, token: &str, query: &str) -> Outcome {
    cluster.run_as(token, &["sql", query, "--format", "jsonl"])
}

#[cfg(not(feature = "ballista"))]
#[test]
fn a_build_without_ballista_says_so() {
    let cluster =
        Cluster::without_coordinators(Backend::OneMachine, &["sql.ballista_url = \"http://127.0.0.1:1\""]);
    cluster.run(&["serve", "--config", "layerguard.toml"]).is_refused("--features ballista");
    cluster.run(&["ballista", "scheduler"]).is_refused("--features ballista");
}

use serde_json::Value;

use super::confinement::assert_confined;
use super::lake_samples::documented;
use super::{fill, sql_as};
use crate::harness::*;

/// What an executor logs for each task that it has run.
const TASK_DONE: &str = "Finished task";

#[test]
fn two_executors_give_the_rows_that_one_coordinator_gives() {
    let mut cluster = Cluster::start(Backend::Factory, &[]);
    let confined = fill(&cluster);
    let queries = Vec::from_iter(documented("sql").into_iter().chain([
        "SELECT * FROM layers ORDER BY job_id, layer",
        "SELECT * FROM jobs WHERE layer_count = (SELECT max(layer) + 1 FROM layers) ORDER BY job_id",
        "SELECT count(*) FROM findings WHERE day < '2020-01-01'",
        "DESCRIBE jobs",
    ]));
    let answers =
        |cluster: &Cluster| -> Vec<Vec<Value>> { queries.iter().map(|query| cluster.sql(query)).collect() };
    let local = answers(&cluster);

    let mut scheduler = cluster.spawn(&[
        "ballista",
        "scheduler",
        "--listen",
        "127.0.0.1:0",
        "--log",
        "ballista_scheduler=info",
    ]);
    let url =
        wait_for("the scheduler listens", || Some(format!("http://{}", scheduler.stdout().lines().next()?)));
    let ports = [Port::reserve(), Port::reserve()];
    let executors = ports.each_ref().map(|port| {
        let mut command = cluster.command(&["ballista", "executor", "--threads", "1", "--scheduler", &url]);
        command.args(["--store", &cluster.store_url(), "--listen", &port.address().to_string()]);
        command.env("LAYERGUARD_LOG", "warn,ballista_executor::execution_loop=info");
        Process::spawn(
            "an executor",
            command.envs(cluster.s3_environment()).env("TMPDIR", cluster.sandbox.path("")),
        )
    });
    cluster.kill_coordinators();
    cluster.configure(&[&format!("sql.ballista_url = {url:?}")]);
    cluster.start_coordinators();

    for ((query, local), distributed) in queries.iter().zip(&local).zip(answers(&cluster)) {
        assert_eq!(&distributed, local, "{query}");
    }
    assert_confined(&cluster, &confined);
    wait_until("both executors have worked", || {
        assert_eq!(cluster.sql(queries[0]), local[0]);
        executors.iter().all(|executor| executor.log().contains(TASK_DONE))
    });

    // With no executor the job waits, until its client leaves.
    drop(executors);
    let client = cluster.spawn(&["sql", "SELECT path AS abandoned FROM jobs"]);
    scheduler.wait_for_log("abandoned");
    drop(client);
    scheduler.wait_for_log("Received cancellation request");

    scheduler.kill();
    sql_as(&cluster, ADMIN_TOKEN, queries[0]).is_refused("Ballista");
}

//! Breaks real processes and connections. No accepted job may be lost, no row doubled, and no failure pass.

use layerguard_protocol::Cause;
use layerguard_protocol::v1::*;

use crate::harness::*;

on_both_backends!(
    a_killed_workers_task_is_redone_at_every_stage,
    a_coordinator_may_be_killed_at_every_stage,
    a_stream_of_jobs_survives_kills_at_any_moment,
    a_paused_worker_that_returns_late_changes_nothing,
    dropped_connections_neither_lose_nor_double_a_job,
    a_shard_that_kills_its_workers_ends_as_an_error_and_alone,
);

const SHORT_LEASE: &str = "tasks.lease = \"1s\"";
/// For tests that kill often, and are not about the limit.
const MANY_TRIES: &str = "tasks.tries = 100";

fn samples(cluster: &Cluster, count: usize) -> Vec<String> {
    let names = (0..count).map(|number| format!("{number}{}.gcode", ["", "-sabotaged"][number % 2]));
    names.inspect(|name| drop(cluster.sample(name))).collect()
}

fn start_submit(cluster: &Cluster, files: &[String], options: &[&str]) -> Process {
    let mut command = cluster.command(&["submit", "--format", "jsonl", "--retry-for", "2m"]);
    Process::spawn("submit", command.args(options).args(files))
}

#[track_caller]
fn assert_verdicts(cluster: &Cluster, submit: Process, files: &[String]) {
    let expected = files
        .iter()
        .map(|name| if name.contains("sabotaged") { cluster.verdict_on_sabotage() } else { "pass" });
    assert_eq!(submit.outcome().exits(1).column("verdict"), Vec::from_iter(expected));
}

#[track_caller]
fn assert_nothing_visible(cluster: &Cluster) {
    let rows = cluster.sql(
        "SELECT job_id FROM jobs UNION ALL SELECT job_id FROM layers UNION ALL SELECT job_id FROM findings",
    );
    assert!(rows.is_empty(), "rows of an unfinished job are visible");
}

fn is_running(cluster: &Cluster, job: &Job) -> bool {
    !cluster.api().try_get(&job.id).unwrap().has_ended()
}

fn a_killed_workers_task_is_redone_at_every_stage(backend: Backend) {
    let cluster = Cluster::start(backend, &[&Cluster::sharding(), SHORT_LEASE, MANY_TRIES]);
    let job = cluster.submit("sabotaged.gcode");
    let mut killed_logs = String::new();
    while is_running(&cluster, &job) {
        let mut worker = cluster.stalled_worker(Direction::ToClient, &[]);
        worker.process.kill();
        killed_logs += &worker.process.log();
        if worker.process.log().contains("kind=\"reduce\"") {
            cluster.stalled_worker(Direction::ToServer, &[]).process.kill();
            assert_nothing_visible(&cluster);
        }
        cluster.do_one_task();
    }
    assert!(
        ["index", "shard", "reduce"].iter().all(|kind| killed_logs.contains(&format!("kind=\"{kind}\"")))
    );
    cluster.assert_rows_match_scan(&["sabotaged.gcode"]);
}

fn a_coordinator_may_be_killed_at_every_stage(backend: Backend) {
    let mut cluster = Cluster::start(backend, &[&Cluster::sharding(), ENDLESS_LEASE]);
    let files = ["sabotaged.gcode".to_owned()];
    cluster.sample(&files[0]);
    let restart = |cluster: &mut Cluster| {
        cluster.kill_coordinators();
        cluster.start_coordinators();
    };

    // In the middle of the upload, and then with the job accepted and no worker yet.
    let uplink = cluster.proxy();
    uplink.hold_after(Direction::ToServer, 100_000);
    let submit = start_submit(&cluster, &files, &["--server", &uplink.url()]);
    uplink.wait_until_holding(Direction::ToServer);
    restart(&mut cluster);
    uplink.cut();
    let job = wait_for("the job is accepted", || cluster.api().list(JobFilter::default()).unwrap().pop());
    restart(&mut cluster);

    // During each task's download, and in the middle of the last one's delivery.
    while is_running(&cluster, &job) {
        let StalledWorker { mut process, proxy } =
            cluster.stalled_worker(Direction::ToClient, &["--drain-timeout", "2m"]);
        process.signal(libc::SIGTERM);
        process.wait_for_log("taking no more tasks");
        if process.log().contains("kind=\"reduce\"") {
            proxy.hold_after(Direction::ToServer, 5000);
            proxy.hold_after(Direction::ToClient, usize::MAX);
            proxy.wait_until_holding(Direction::ToServer);
        }
        restart(&mut cluster);
        proxy.cut();
        process.outcome().exits(0);
    }
    restart(&mut cluster);
    assert_verdicts(&cluster, submit, &files);
    cluster.assert_rows_match_scan(&files);
}

/// The kills land wherever the work happens to be, compaction included.
fn a_stream_of_jobs_survives_kills_at_any_moment(backend: Backend) {
    let compaction = "lake.compact_interval = \"100ms\"";
    let mut cluster = Cluster::start(backend, &[&Cluster::sharding(), SHORT_LEASE, MANY_TRIES, compaction]);
    let files = samples(&cluster, 10);
    let submit = start_submit(&cluster, &files, &["--parallel", "1"]);
    let survivor = cluster.worker();
    for round in 0..6 {
        let victim = cluster.worker();
        let tasks_done = || (survivor.log() + &victim.log()).matches("task done").count();
        let goal = tasks_done() + 1 + round;
        wait_until("some tasks are done", || {
            tasks_done() >= goal || submit.stdout().lines().count() == files.len()
        });
        let coordinator = round % cluster.coordinators.len();
        cluster.coordinators[coordinator].process.kill();
        drop(victim);
        cluster.start_coordinators();
    }
    assert_verdicts(&cluster, submit, &files);
    cluster.assert_rows_match_scan(&files);
}

fn a_paused_worker_that_returns_late_changes_nothing(backend: Backend) {
    let cluster = Cluster::start(backend, &[SHORT_LEASE, MANY_TRIES]);
    let job = cluster.submit("sabotaged.gcode");
    // One is paused halfway through delivering its result, and one before it has read the upload.
    let mut late_workers = [Direction::ToServer, Direction::ToClient].map(|direction| {
        let mut worker = cluster.stalled_worker(direction, &[]);
        worker.process.signal(libc::SIGSTOP);
        worker
    });
    while is_running(&cluster, &job) {
        cluster.do_one_task();
    }
    let finished = cluster.api().try_get(&job.id).unwrap();

    for worker in &mut late_workers {
        worker.proxy.release();
        worker.process.signal(libc::SIGCONT);
        worker.process.wait_for_log("task given up");
    }
    assert_eq!(cluster.api().try_get(&job.id).unwrap(), finished);
    cluster.submit("next.gcode");
    cluster.assert_rows_match_scan(&["sabotaged.gcode", "next.gcode"]);
}

fn dropped_connections_neither_lose_nor_double_a_job(backend: Backend) {
    let cluster = Cluster::start(backend, &[]);
    let files = ["sabotaged.gcode".to_owned()];
    cluster.sample(&files[0]);
    let uplink = cluster.proxy();
    let reconnects_after_cut = || {
        let connections = uplink.connections();
        uplink.cut();
        wait_until("submit connects again", || uplink.connections() > connections);
    };

    // The job is accepted, but the answer is lost: only the coordinator's HTTP/2 settings get through.
    uplink.hold_after(Direction::ToClient, 100);
    let submit = start_submit(&cluster, &files, &["--server", &uplink.url()]);
    wait_until("the job is accepted", || cluster.api().status().queued_jobs == 1);
    uplink.wait_until_holding(Direction::ToClient);
    reconnects_after_cut();

    let worker = cluster.stalled_worker(Direction::ToServer, &[]);
    reconnects_after_cut();
    worker.proxy.cut();
    assert_verdicts(&cluster, submit, &files);
    cluster.assert_rows_match_scan(&files);
}

#[test]
fn a_worker_notices_a_connection_that_has_gone_silent() {
    let cluster = Cluster::start(Backend::OneMachine, &[SHORT_LEASE]);
    let link = cluster.proxy();
    let worker = cluster.spawn(&["worker", "--server", &link.url()]);
    wait_until("the worker waits for a task", || !cluster.api().status().workers.is_empty());
    link.black_hole();
    cluster.submit("a.gcode");
    worker.wait_for_log("cannot get a task");
    link.cut();
    cluster.assert_rows_match_scan(&["a.gcode"]);
}

fn a_shard_that_kills_its_workers_ends_as_an_error_and_alone(backend: Backend) {
    let cluster = Cluster::start(backend, &[&Cluster::sharding(), ENDLESS_LEASE, "tasks.tries = 2"]);
    let api = cluster.api();
    let poison = cluster.submit("poison.gcode");
    cluster.do_one_task();
    let small = &cluster.sandbox.read(CLEAN)[..30_000];
    cluster.sandbox.write("neighbour.gcode", small);
    let neighbour = api.submit(header("neighbour.gcode", small), small);

    // Each worker takes all that it can, and dies with it all if the deadly shard is among it.
    let mut deaths = 0;
    wait_until("the deadly shard has no try left", || {
        let id = format!("doomed-{deaths}");
        let tasks = Vec::from_iter(std::iter::from_fn(|| api.pull_task(&id)));
        if tasks.iter().any(|task| task.kind() == TaskKind::Shard && task.shard == 1) {
            // Only these leases run out, however slow the machine is.
            cluster.edit_ledger(&format!("UPDATE tasks SET visible_at = 0 WHERE worker_id = '{id}'"));
            deaths += 1;
        } else {
            for task in tasks {
                let hand_back =
                    FailTaskRequest { lease_id: task.lease_id, cause: "not now".to_owned(), blameless: true };
                let _ = call(api.worker().fail_task(hand_back));
            }
        }
        !is_running(&cluster, &poison)
    });
    let dead = api.try_get(&poison.id).unwrap();
    assert!(dead.verdict() == Verdict::Error && dead.dead && deaths == 2, "{deaths} deaths: {dead:?}");
    assert!(!api.clearance(&poison.sha256, "").unwrap().cleared);

    let _worker = cluster.worker();
    assert!(!api.ended(&neighbour).dead);
    assert_eq!(cluster.json(&["job", "list", "--dead"])[0]["job_id"], poison.id);
    cluster.run(&["admin", "retry", &neighbour.id]).is_refused("job_not_dead");
    let retried = cluster.json(&["admin", "retry"])[0]["job_ids"][0].as_str().unwrap().to_owned();
    let retried = api.ended(&api.try_get(&retried).unwrap());
    assert_eq!(
        (retried.verdict(), retried.reused, &retried.source_job_id),
        (Verdict::Pass, false, &poison.id)
    );
    assert_eq!(api.status().dead_jobs, 0);
    assert_eq!(cluster.json(&["admin", "audit"])[0]["action"], "job.retry");
    let rows = cluster.sql(
        "SELECT verdict, count(layer) = max(layer_count) AS complete FROM jobs LEFT JOIN layers USING (job_id)
         WHERE path = 'poison.gcode' GROUP BY verdict ORDER BY verdict",
    );
    assert_eq!(
        rows,
        ["error", "pass"].map(|verdict| serde_json::json!({"verdict": verdict, "complete": true}))
    );
}

/// `stop` and `start` take a server away and bring it back, while one task is being delivered, another job
/// waits and more are being submitted.
fn outage(stop: fn(&mut Cluster), start: fn(&mut Cluster), cause: Cause) {
    let mut cluster = Cluster::start(Backend::Factory, &[SHORT_LEASE]);
    let files = samples(&cluster, 4);
    cluster.submit(&files[0]);
    let worker = cluster.stalled_worker(Direction::ToServer, &[]);
    cluster.submit(&files[1]);

    stop(&mut cluster);
    worker.proxy.release();
    let submit = start_submit(&cluster, &files[2..], &[]);
    submit.wait_for_log(cause.name());
    worker.process.wait_for_log(cause.name());
    assert_eq!(submit.stdout(), "");
    start(&mut cluster);

    assert_verdicts(&cluster, submit, &files[2..]);
    cluster.assert_rows_match_scan(&files);
    assert!(cluster.coordinators.iter_mut().all(|coordinator| coordinator.process.is_running()));
}

#[test]
fn postgresql_may_be_away_for_a_while() {
    outage(
        |cluster| cluster.postgres.as_mut().unwrap().stop(),
        |cluster| cluster.postgres.as_mut().unwrap().start(),
        Cause::LedgerUnavailable,
    );
}

#[test]
fn s3_may_be_away_for_a_while() {
    outage(
        |cluster| cluster.minio.as_mut().unwrap().stop(),
        |cluster| cluster.minio.as_mut().unwrap().start(),
        Cause::StoreUnavailable,
    );
}

/// A limit on the size of the coordinator's files stands in for the disk.
#[test]
fn a_full_disk_refuses_uploads_and_loses_no_accepted_job() {
    // At the first limit an upload or an output fails halfway. At the second, so does every write to the ledger.
    for limit in [4096, 0] {
        let cluster = Cluster::start(Backend::OneMachine, &[ENDLESS_LEASE, "tasks.tries = 1"]);
        let files = samples(&cluster, 3);
        cluster.submit(&files[0]);
        let worker = cluster.stalled_worker(Direction::ToServer, &[]);
        cluster.submit(&files[1]);

        cluster.coordinators[0].process.limit_file_size(Some(limit));
        worker.proxy.release();
        worker.process.wait_for_log("a transfer failed");
        let content = cluster.sandbox.read(&files[2]);
        assert_refused(cluster.api().try_submit(header(&files[2], &content), &content), Cause::DiskFull);
        assert_nothing_visible(&cluster);

        cluster.coordinators[0].process.limit_file_size(None);
        cluster.submit(&files[2]);
        cluster.assert_rows_match_scan(&files);
    }
}

/// A worker spools a large file to disk while it indexes it.
#[test]
fn a_full_disk_on_the_worker_is_an_error_that_is_not_reused() {
    let cluster = Cluster::start(Backend::OneMachine, &[ENDLESS_LEASE, "tasks.tries = 1"]);
    let mut worker = cluster.worker();
    cluster.run(&["submit", CLEAN]).exits(0);
    worker.limit_file_size(Some(1000));
    cluster.large_sample("large.gcode", 70_000_000);
    assert!(cluster.run(&["submit", "large.gcode"]).exits(2).stdout.contains("the service gave up"));
    assert!(worker.is_running());
    worker.limit_file_size(None);
    cluster.run(&["submit", "large.gcode"]).exits(0);
}

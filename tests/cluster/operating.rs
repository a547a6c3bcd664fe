//! Starting, stopping, watching and backing up the service.

use std::fs;

use layerguard_protocol::v1::*;
use serde_json::json;

use crate::harness::*;

on_both_backends!(
    uploads_expire_and_verdicts_stay,
    metrics_count_the_queue_and_the_verdicts,
    a_worker_hands_back_what_it_cannot_finish_in_time,
    a_coordinator_finishes_an_upload_before_it_stops,
    a_backup_restores_tokens_results_and_waiting_jobs,
);

#[test]
fn serve_alone_is_a_complete_system() {
    let cluster = Cluster::without_coordinators(Backend::OneMachine, &[]);
    let serve = || {
        let mut command = cluster.command(&["serve", "--data", "data", "--listen", "127.0.0.1:0"]);
        let mut process = Process::spawn("serve", command.env_remove("LAYERGUARD_TOKEN"));
        (process.wait_until_listening(), process)
    };
    let (url, mut first) = serve();
    let token = String::from_utf8(cluster.sandbox.read("data/admin-token")).unwrap();
    let submitted =
        cluster.run_as(&token, &["submit", CLEAN, SABOTAGED, "--server", &url, "--format", "jsonl"]);
    assert_eq!(submitted.exits(1).column("verdict"), ["pass", cluster.verdict_on_sabotage()]);
    assert!(first.terminate().success());

    let (url, _second) = serve();
    let query = ["sql", "SELECT count(*) AS jobs FROM jobs", "--server", &url, "--format", "jsonl"];
    assert_eq!(cluster.run_as(&token, &query).exits(0).json(), [json!({"jobs": 2})]);
    let status = cluster.run_as(&token, &["admin", "status", "--server", &url]).exits(0).stdout;
    assert!(status.starts_with("QUEUED_JOBS") && status.contains("cpu"), "{status}");
}

#[test]
fn a_mistake_in_the_configuration_stops_the_start() {
    let cluster = Cluster::without_coordinators(Backend::OneMachine, &["limits.queued_job = 5"]);
    cluster
        .run(&["serve", "--config", "layerguard.toml", "--listen", "127.0.0.1:0"])
        .is_refused("queued_job");
}

fn uploads_expire_and_verdicts_stay(backend: Backend) {
    let cluster = Cluster::start(backend, &["retention.uploads = \"1s\"", "retention.interval = \"100ms\""]);
    let is_stored =
        |name: &str| !files_holding(&cluster.store_folder(), format!("; {name}\n").as_bytes()).is_empty();
    let waiting = cluster.submit("waiting.gcode");
    let cancelled = cluster.submit("cancelled.gcode");
    cluster.api().cancel(&cancelled.id).unwrap();
    wait_until("the younger upload expires", || !is_stored("cancelled.gcode"));
    assert!(is_stored("waiting.gcode"), "an upload expired before its job had ended");

    let _worker = cluster.worker();
    assert_eq!(cluster.api().ended(&waiting).verdict(), Verdict::Pass);
    wait_until("the scanned upload expires", || !is_stored("waiting.gcode"));
    assert!(cluster.api().clearance(&waiting.sha256, "").unwrap().cleared);
    cluster.submit("cancelled.gcode");
    cluster.assert_rows_match_scan(&["waiting.gcode", "cancelled.gcode"]);
}

fn metrics_count_the_queue_and_the_verdicts(backend: Backend) {
    let cluster = Cluster::start(backend, &[METRICS]);
    let on_each = |series: &str| Vec::from_iter(cluster.coordinators.iter().map(|each| each.metric(series)));
    let files = ["a.gcode", "b.gcode", "sabotaged.gcode"];
    files.iter().for_each(|name| drop(cluster.submit(name)));
    wait_until("all coordinators see the queue", || {
        on_each("layerguard_tasks_waiting").iter().all(|&tasks| tasks == 3.0)
    });

    let _worker = cluster.worker();
    let finished = |verdict: &str| {
        on_each(&format!("layerguard_jobs_finished_total{{verdict=\"{verdict}\"}}")).iter().sum::<f64>()
    };
    wait_until("the verdicts are counted", || {
        [finished("pass"), finished(cluster.verdict_on_sabotage())] == [2.0, 1.0]
    });
    wait_until("the queue is empty", || {
        on_each("layerguard_tasks_waiting").iter().all(|&tasks| tasks == 0.0)
    });
}

/// With one try and an endless lease, the job can only pass if the task comes back at once and at no cost.
fn a_worker_hands_back_what_it_cannot_finish_in_time(backend: Backend) {
    let cluster = Cluster::start(backend, &[ENDLESS_LEASE, "tasks.tries = 1"]);
    cluster.submit("a.gcode");
    let mut worker = cluster.stalled_worker(Direction::ToClient, &["--drain-timeout", "100ms"]);
    assert!(worker.process.terminate().success());
    cluster.submit("b.gcode");
    for _ in 0..2 {
        assert!(cluster.do_one_task().contains("task done"));
    }
    cluster.assert_rows_match_scan(&["a.gcode", "b.gcode"]);
}

fn a_coordinator_finishes_an_upload_before_it_stops(backend: Backend) {
    let mut cluster = Cluster::start(backend, &["drain_timeout = \"1h\"", METRICS]);
    let api = Api::new(&cluster.coordinators[0].url(), ADMIN_TOKEN);
    // Neither a watch nor a worker's wait for a task may hold the stop up.
    let mut watch = api.watch("", "").unwrap();
    let _worker = cluster.spawn(&["worker", "--server", &cluster.coordinators[0].url()]);
    wait_until("the worker waits", || !api.status().workers.is_empty());

    let content = cluster.sample("a.gcode");
    let (sender, receiver) = futures::channel::mpsc::unbounded();
    let send = |part| sender.unbounded_send(SubmitRequest { part: Some(part) }).unwrap();
    let mut jobs = api.jobs();
    let upload = std::thread::spawn(move || call(jobs.submit(receiver)));
    send(submit_request::Part::Header(header("a.gcode", &content)));
    wait_until("the upload has begun", || {
        cluster.coordinators[0].metric("layerguard_uploads_in_progress") == 1.0
    });

    cluster.coordinators[0].process.signal(libc::SIGTERM);
    assert_refused(block_on(watch.message()), layerguard_protocol::Cause::ShuttingDown);
    send(submit_request::Part::Chunk(content.into()));
    drop(sender);
    upload.join().unwrap().unwrap();
    assert!(cluster.coordinators[0].process.wait().success());
    cluster.start_coordinators();
    cluster.assert_rows_match_scan(&["a.gcode"]);
}

/// What `aws s3 sync` or `cp -R` does.
fn copy_store(from: &Cluster, to: &Cluster) {
    let (from, to) = (from.above_store(), to.above_store());
    for object in block_on(from.list("store/")).unwrap() {
        block_on(to.put(&object.key, block_on(from.get(&object.key)).unwrap())).unwrap();
    }
}

/// Follows "Backup and restore" in docs/operating.md, into servers that share nothing with the first ones.
fn a_backup_restores_tokens_results_and_waiting_jobs(backend: Backend) {
    let eager = [
        METRICS,
        "lake.compact_interval = \"100ms\"",
        "retention.replaced_files = \"1ms\"",
        "retention.interval = \"100ms\"",
    ];
    let mut original = Cluster::start(backend, &eager);
    let token = original.token("mes", &["--role", "submit"]);
    let done = original.submit("done-sabotaged.gcode");
    original.do_one_task();
    let done = original.api().ended(&done);
    original.submit("waiting.gcode");

    let mut restored = Cluster::without_coordinators(backend, &[]);
    let prepared = original.json(&["admin", "backup"]).remove(0);
    let dump = restored.sandbox.path("ledger.dump");
    if let Some(postgres) = &original.postgres {
        Outcome::of(postgres.client("pg_dump").args(["--format=custom", "--file"]).arg(&dump)).exits(0);
    } else {
        fs::copy(original.sandbox.path(prepared["ledger_snapshot"].as_str().unwrap()), &dump).unwrap();
    }
    // Work goes on, and compaction replaces the files that the snapshot names, before the store is copied.
    wait_until("the lake is compacted", || {
        original.submit("done-sabotaged.gcode");
        original.coordinators.iter().any(|each| each.metric("layerguard_merges_total") > 0.0)
    });
    original.kill_coordinators();
    copy_store(&original, &restored);
    drop(original);

    if let Some(postgres) = &restored.postgres {
        Outcome::of(postgres.client("pg_restore").arg("--exit-on-error").arg(&dump)).exits(0);
    } else {
        fs::copy(&dump, restored.sandbox.path("data/ledger.sqlite")).unwrap();
    }
    restored.start_coordinators();
    let _worker = restored.worker();
    assert_eq!(restored.api().try_get(&done.id).unwrap(), done);
    let files = ["done-sabotaged.gcode", "waiting.gcode", "new.gcode"];
    files.iter().for_each(|name| drop(restored.sample(name)));
    restored.run_as(&token, &["submit", "new.gcode"]).exits(0);
    restored.assert_rows_match_scan(&files);
}

//! What an MES can rely on.

use std::collections::BTreeMap;
use std::thread;

use layerguard_protocol::v1::*;
use layerguard_protocol::{CURSOR_HEADER, Cause};
use serde_json::{Value, json};
use tonic::Streaming;

use crate::containers::{in_every_format, three_mf};
use crate::harness::*;

on_both_backends!(
    whole_and_sharded_results_equal_a_local_scan,
    a_job_is_as_bad_as_its_worst_plate_when_scanned_reused_or_cleared,
    a_job_keeps_what_the_mes_said_about_it,
    an_idempotency_key_makes_one_job,
    the_same_bytes_are_scanned_once_for_each_configuration,
    a_refusal_names_its_cause_and_makes_no_job,
    lists_are_paged_and_filtered,
    a_cancelled_job_has_no_verdict_and_no_rows,
    a_watch_resumes_with_no_gap_and_no_repeat,
    only_a_pass_under_the_active_configuration_is_cleared,
);

fn whole_and_sharded_results_equal_a_local_scan(backend: Backend) {
    let cluster = Cluster::start(backend, &["tasks.shard_bytes = 40_000"]);
    let worker = cluster.worker();
    let clean = cluster.sample("parts/clean.gcode");
    cluster.large_sample("parts/sabotaged.gcode", 2_000_000);
    cluster.sandbox.write("parts/cut-small.gcode", &clean[..30_000]);
    cluster.sandbox.write("parts/cut-large.gcode", &clean[..150_000]);
    cluster.sandbox.write("parts/empty.gcode", "");
    cluster.sandbox.write("parts/large-binary.gcode", [b"GCDE", &[0; 100_000][..]].concat());
    cluster.sandbox.write("parts/notes.txt", "not a print");
    // Containers over and under the size of a shard take different tasks.
    let sabotaged = cluster.sandbox.read(SABOTAGED);
    for (format, file) in in_every_format(&sabotaged) {
        cluster.sandbox.write(format!("parts/packed.{format}"), file);
    }
    let plates = three_mf(&[(1, &clean), (2, b""), (4, &sabotaged)]);
    assert!(plates.len() > 40_000);
    cluster.sandbox.write("parts/plates.3mf", plates);
    cluster.sandbox.write("parts/small.3mf", three_mf(&[(1, &clean[..20_000]), (2, &clean[..30_000])]));

    let local = cluster.run(&["scan", "parts", "--format", "jsonl", "--lake", "lake"]).exits(2);
    let remote = cluster.run(&["submit", "parts", "--format", "jsonl"]).exits(2);
    let without_ids = |outcome: &Outcome| {
        let mut lines = outcome.json();
        lines.iter_mut().for_each(|line| assert!(line["job_id"].take().is_string()));
        lines
    };
    assert_eq!(without_ids(&remote), without_ids(&local));
    assert_eq!(remote.stderr, local.stderr);
    for kind in ["whole", "index", "shard", "reduce"] {
        assert!(worker.log().contains(&format!("kind=\"{kind}\"")), "no {kind} task ran");
    }
    for table in ["layers", "findings"] {
        let query = format!(
            "SELECT * EXCEPT (job_id, day) FROM {table} JOIN (SELECT job_id AS id, path FROM jobs) ON job_id = id"
        );
        let sorted = |rows: Vec<Value>| {
            let without_id = |mut row: Value| {
                row["id"] = Value::Null;
                row.to_string()
            };
            let mut rows = Vec::from_iter(rows.into_iter().map(without_id));
            rows.sort();
            rows
        };
        let local_rows = sorted(cluster.sandbox.sql(&query));
        assert!(!local_rows.is_empty());
        assert_eq!(sorted(cluster.sql(&query)), local_rows);
    }
    assert_eq!(cluster.run(&["submit", "parts"]).exits(2).stdout, cluster.run(&["scan", "parts"]).stdout);
}

fn a_job_is_as_bad_as_its_worst_plate_when_scanned_reused_or_cleared(backend: Backend) {
    let cluster = Cluster::start(backend, &[]);
    let (api, _worker) = (cluster.api(), cluster.worker());
    let (clean, sabotaged) = (cluster.sandbox.read(CLEAN), cluster.sandbox.read(SABOTAGED));
    let scan = |file: &[u8]| api.ended(&api.submit(header("plates.3mf", file), file));
    let is_cleared = |job: &Job| api.clearance(&job.sha256, "").unwrap().cleared;

    let mixed = three_mf(&[(1, &clean), (2, &sabotaged), (3, &clean)]);
    let (first, again) = (scan(&mixed), scan(&mixed));
    let plates = first.plates.iter().map(|plate| (plate.number, plate.verdict() == Verdict::Pass));
    assert_eq!(Vec::from_iter(plates), [(Some(1), true), (Some(2), false), (Some(3), true)]);
    assert_eq!(first.verdict, first.plates[1].verdict);
    assert!(again.reused && again.plates == first.plates && !is_cleared(&first));
    let rows = cluster.sql(
        "SELECT plate_count, count(DISTINCT plate) AS plates, count(*) AS layers
         FROM jobs JOIN layers USING (job_id) GROUP BY job_id, plate_count",
    );
    assert_eq!(rows, vec![json!({"plate_count": 3, "plates": 3, "layers": 180}); 2]);
    assert!(is_cleared(&scan(&three_mf(&[(1, &clean), (2, &clean)]))));
}

fn a_job_keeps_what_the_mes_said_about_it(backend: Backend) {
    let cluster = Cluster::start(backend, &[]);
    let _worker = cluster.spawn(&["worker", "--device", "cpu"]);
    let (name, order, label) =
        ("../wing; \"left\" é.gcode", "O'Neil-17'); DROP TABLE jobs; --", "a=b,\"c\" %_");
    cluster.run(&["admin", "printer", "set", "mk4-07"]).exits(0);
    let content = cluster.sandbox.read(SABOTAGED);
    let described = SubmitHeader {
        printer: "mk4-07".to_owned(),
        order_id: order.to_owned(),
        labels: BTreeMap::from([("batch".to_owned(), label.to_owned())]),
        priority: Priority::Urgent.into(),
        ..header(name, &content)
    };

    let job = cluster.api().ended(&cluster.api().submit(described.clone(), &content));
    assert_eq!((job.state(), job.priority()), (JobState::Finished, Priority::Urgent));
    assert_eq!(
        (&job.sha256, job.size_bytes, &job.labels),
        (&described.sha256, described.size_bytes, &described.labels)
    );
    assert_eq!([&job.file_name, &job.printer, &job.order_id, &job.device], [name, "mk4-07", order, "cpu"]);
    assert!(matches!(&job.plates[..], [plate] if plate.verdict == job.verdict && !plate.findings.is_empty()));
    let rows = cluster.sql(
        "SELECT job_id, path, printer, order_id, labels['batch'] AS batch, device, config_digest,
                submitted_at <= started_at AND started_at <= finished_at AS in_order FROM jobs",
    );
    let expected = json!({"job_id": job.id, "path": name, "printer": "mk4-07", "order_id": order, "batch": label,
                          "device": "cpu", "config_digest": job.config_digest, "in_order": true});
    assert_eq!(rows, [expected]);
    let by_text = JobFilter { order_id: described.order_id, labels: described.labels, ..Default::default() };
    assert_eq!(cluster.api().list(by_text).unwrap().len(), 1);
}

fn an_idempotency_key_makes_one_job(backend: Backend) {
    let cluster = Cluster::start(backend, &[]);
    let keyed = |name: &str, content: &[u8]| SubmitHeader {
        idempotency_key: "order-17".into(),
        ..header(name, content)
    };
    let (content, other) = (cluster.sample("a.gcode"), cluster.sample("b.gcode"));

    let replies: Vec<SubmitResponse> = thread::scope(|scope| {
        let racers =
            [(); 6].map(|()| scope.spawn(|| cluster.api().try_submit(keyed("a.gcode", &content), &content)));
        racers.into_iter().map(|racer| racer.join().unwrap().unwrap()).collect()
    });
    let job = replies[0].job.clone().unwrap();
    assert!(replies.iter().all(|reply| reply.job.as_ref().unwrap().id == job.id));
    assert_eq!(replies.iter().filter(|reply| !reply.replayed).count(), 1);
    assert_refused(cluster.api().try_submit(keyed("b.gcode", &other), &other), Cause::IdempotencyConflict);

    let _worker = cluster.worker();
    let finished = cluster.api().ended(&job);
    assert_eq!(cluster.api().submit(keyed("a.gcode", &content), &content), finished);
    cluster.assert_rows_match_scan(&["a.gcode"]);
}

fn the_same_bytes_are_scanned_once_for_each_configuration(backend: Backend) {
    let cluster = Cluster::start(backend, &[ENDLESS_LEASE]);
    let api = cluster.api();
    let name = "sabotaged.gcode";
    let (first, meanwhile) = (cluster.submit(name), cluster.submit(name));
    let mut worker = cluster.worker();
    let (first, meanwhile) = (api.ended(&first), api.ended(&meanwhile));
    assert!(worker.terminate().success());
    assert_eq!(worker.outcome().stderr.matches("task started").count(), 1);

    let later = cluster.submit(name);
    assert_eq!([first.reused, meanwhile.reused, later.reused], [false, true, true]);
    assert_eq!(
        (later.state(), &later.plates, &meanwhile.plates),
        (JobState::Finished, &first.plates, &first.plates)
    );
    cluster.assert_rows_match_scan(&[name; 3]);

    cluster.sandbox.write("cool.toml", "max_nozzle_temp_c = 100");
    cluster.run(&["admin", "printer", "set", "cool", "--profile", "cool.toml"]).exits(0);
    let content = cluster.sandbox.read(name);
    let elsewhere =
        api.submit(SubmitHeader { printer: "cool".to_owned(), ..header(name, &content) }, &content);
    assert_eq!((elsewhere.state(), elsewhere.reused), (JobState::Queued, false));
    assert_ne!(elsewhere.config_digest, first.config_digest);

    // A built-in profile needs no registering, and is the one that `scan` uses.
    let built_in =
        api.submit(SubmitHeader { printer: "prusa-mk4".to_owned(), ..header(name, &content) }, &content);
    let scanned = cluster.sandbox.scan_jsonl(&[name, "--printer", "prusa-mk4"]);
    assert_eq!(scanned.column("config_digest"), [built_in.config_digest]);
}

fn a_refusal_names_its_cause_and_makes_no_job(backend: Backend) {
    let cluster = Cluster::start(backend, &[]);
    let api = cluster.api();
    let content = cluster.sample("a.gcode");
    let honest = || header("a.gcode", &content);
    let submit = |header| api.try_submit(header, &content);

    assert_refused(submit(SubmitHeader { printer: "nobody".to_owned(), ..honest() }), Cause::UnknownPrinter);
    assert_refused(submit(SubmitHeader { sha256: "0".repeat(64), ..honest() }), Cause::Sha256Mismatch);
    assert_refused(submit(SubmitHeader { sha256: "../a".to_owned(), ..honest() }), Cause::InvalidRequest);
    assert_refused(submit(SubmitHeader { size_bytes: 10, ..honest() }), Cause::SizeMismatch);
    assert_refused(api.try_submit(honest(), &content[..1000]), Cause::SizeMismatch);
    assert_refused(call(api.jobs().submit(futures::stream::empty())), Cause::InvalidRequest);
    assert_refused(api.try_get("no-such-job"), Cause::UnknownJob);
    assert_refused(api.cancel("no-such-job"), Cause::UnknownJob);
    assert_refused(api.watch("no-such-job", ""), Cause::UnknownJob);
    assert_refused(api.clearance(&honest().sha256, "nobody"), Cause::UnknownPrinter);
    assert_eq!(api.list(JobFilter::default()).unwrap(), []);

    // Bytes that are already known get no less care.
    let job = api.submit(honest(), &content);
    let mut altered = content.clone();
    altered[100] ^= 1;
    assert_refused(api.try_submit(honest(), &altered), Cause::Sha256Mismatch);
    let _worker = cluster.worker();
    assert_eq!(api.ended(&job).verdict(), Verdict::Pass);
    assert_refused(api.try_submit(honest(), &altered), Cause::Sha256Mismatch);
}

fn lists_are_paged_and_filtered(backend: Backend) {
    let cluster = Cluster::start(backend, &[]);
    let api = cluster.api();
    cluster.run(&["admin", "printer", "set", "left"]).exits(0);
    let submit = |number: usize| {
        let content = format!("; {number}\n").into_bytes();
        let described = SubmitHeader {
            printer: if number < 2 { "left" } else { "" }.to_owned(),
            order_id: format!("order-{}", number % 2),
            labels: BTreeMap::from([("shift".to_owned(), (number % 3).to_string())]),
            ..header(&number.to_string(), &content)
        };
        api.submit(described, &content)
    };
    let jobs: Vec<Job> = (0..7).map(submit).collect();
    api.cancel(&jobs[3].id).unwrap();
    let names = |jobs: &[Job]| String::from_iter(jobs.iter().map(|job| job.file_name.as_str()));

    // A job that arrives between two pages shifts nothing, and any coordinator takes any page's token.
    let page = |page_token| {
        call(cluster.api().jobs().list_jobs(ListJobsRequest { filter: None, page_size: 3, page_token }))
            .unwrap()
    };
    let first = page(String::new());
    submit(7);
    let second = page(first.next_page_token);
    let third = page(second.next_page_token);
    assert_eq!([names(&first.jobs), names(&second.jobs), names(&third.jobs)], ["654", "321", "0"]);
    assert_eq!(third.next_page_token, "");

    let found = |filter| names(&api.list(filter).unwrap());
    let any = JobFilter::default;
    assert_eq!(found(JobFilter { printer: "left".to_owned(), ..any() }), "10");
    assert_eq!(found(JobFilter { state: JobState::Cancelled.into(), ..any() }), "3");
    assert_eq!(found(JobFilter { sha256: jobs[5].sha256.clone(), ..any() }), "5");
    assert_eq!(
        found(JobFilter { order_id: "order-0".to_owned(), labels: jobs[0].labels.clone(), ..any() }),
        "60"
    );
    let (submitted_after, submitted_before) = (jobs[2].submitted_at, jobs[5].submitted_at);
    assert_eq!(found(JobFilter { submitted_after, submitted_before, ..any() }), "432");
    assert_eq!(found(JobFilter { verdict: Verdict::Error.into(), ..any() }), "");

    let _worker = cluster.worker();
    wait_until("the files are found to hold no moves", || {
        found(JobFilter { verdict: Verdict::Error.into(), ..any() }) == "7654210"
    });
    let listed = cluster
        .run(&["job", "list", "--label", "shift=1", "--since", "1h", "--limit", "2", "--format", "jsonl"]);
    assert_eq!(listed.exits(0).column("file_name"), ["7", "4"]);
}

fn a_cancelled_job_has_no_verdict_and_no_rows(backend: Backend) {
    let cluster = Cluster::start(backend, &["tasks.lease = \"4s\""]);
    let api = cluster.api();
    let queued = cluster.submit("queued.gcode");
    assert_eq!(cluster.json(&["job", "cancel", &queued.id])[0]["state"], "cancelled");
    assert_eq!(api.cancel(&queued.id).unwrap().verdict(), Verdict::Unspecified);
    assert!(!api.clearance(&queued.sha256, "").unwrap().cleared);
    assert!(cluster.run(&["job", "wait", &queued.id]).exits(2).stdout.contains("the job was cancelled"));

    let running = cluster.submit("running.gcode");
    let worker = cluster.stalled_worker(Direction::ToServer, &[]);
    assert_eq!(api.cancel(&running.id).unwrap().state(), JobState::Cancelled);
    worker.proxy.release();
    worker.process.wait_for_log("task given up");
    assert_eq!(api.try_get(&running.id).unwrap().state(), JobState::Cancelled);
    drop(worker);

    // A second job of the same bytes shares the scan, and must not be lost with the first.
    let (first, twin) = (cluster.submit("twin.gcode"), cluster.submit("twin.gcode"));
    let worker = cluster.stalled_worker(Direction::ToServer, &[]);
    api.cancel(&first.id).unwrap();
    worker.proxy.release();
    assert_eq!(api.ended(&twin).verdict(), Verdict::Pass);
    assert_refused(api.cancel(&twin.id), Cause::JobFinished);
    assert_eq!(cluster.sql("SELECT job_id FROM jobs"), [json!({"job_id": twin.id})]);
    cluster.assert_rows_match_scan(&["twin.gcode"]);
}

fn next_changes(watch: &mut Streaming<WatchJobsResponse>, count: usize) -> Vec<WatchJobsResponse> {
    (0..count).map(|_| block_on(watch.message()).unwrap().expect("the watch has ended")).collect()
}

fn states(changes: &[WatchJobsResponse], job: &Job) -> Vec<JobState> {
    changes
        .iter()
        .filter_map(|change| change.job.as_ref())
        .filter(|seen| seen.id == job.id)
        .map(Job::state)
        .collect()
}

fn a_watch_resumes_with_no_gap_and_no_repeat(backend: Backend) {
    use JobState::{Cancelled, Finished, Queued, Running};
    let mut cluster = Cluster::start(backend, &[]);
    let earlier = cluster.submit("earlier.gcode");
    cluster.api().cancel(&earlier.id).unwrap();
    let opened = block_on(cluster.api().jobs().watch_jobs(WatchJobsRequest::default())).unwrap();
    let start = opened.metadata().get(CURSOR_HEADER).unwrap().to_str().unwrap().to_owned();
    let mut watch = opened.into_inner();
    let (first, second) = (cluster.submit("first.gcode"), cluster.submit("second-sabotaged.gcode"));
    let mut changes = next_changes(&mut watch, 1);

    cluster.kill_coordinators();
    cluster.start_coordinators();
    let _worker = cluster.worker();
    changes.extend(next_changes(&mut cluster.api().watch("", &changes[0].cursor).unwrap(), 5));
    assert_eq!([states(&changes, &first), states(&changes, &second)], [[Queued, Running, Finished]; 2]);
    let replayed = next_changes(&mut cluster.api().watch("", &start).unwrap(), 6);
    for (replayed, live) in replayed.iter().zip(&changes) {
        assert_eq!(replayed, live, "a replayed change must show the job as it was just after that change");
    }
    let history = next_changes(&mut cluster.api().watch("", "0").unwrap(), 8);
    assert_eq!((states(&history, &earlier), &history[2..]), (vec![Queued, Cancelled], &changes[..]));

    let mut watch = cluster.api().watch(&second.id, "").unwrap();
    let own = next_changes(&mut watch, 3);
    assert_eq!(own[2].job, Some(cluster.api().try_get(&second.id).unwrap()));
    assert_eq!(block_on(watch.message()).unwrap(), None);
    assert_eq!(next_changes(&mut cluster.api().watch(&second.id, &own[0].cursor).unwrap(), 2), own[1..]);
    assert_refused(cluster.api().watch("", "999999"), Cause::UnknownCursor);
}

fn only_a_pass_under_the_active_configuration_is_cleared(backend: Backend) {
    let cluster = Cluster::start(backend, &[]);
    cluster.run(&["admin", "printer", "set", "mk4"]).exits(0);
    cluster.sandbox.write("empty.gcode", "");
    let ask = |file: &str, status: i32| {
        let answer =
            cluster.run(&["clearance", file, "--printer", "mk4", "--format", "jsonl"]).exits(status).json();
        assert_eq!(answer[0]["cleared"], status == 0);
        answer[0]["reason"].as_str().unwrap().to_owned()
    };
    let submit = |more: &[&str]| cluster.run(&[&["submit", "--printer", "mk4"], more].concat());

    assert_eq!(ask(CLEAN, 1), "never_scanned");
    submit(&[CLEAN, "--no-wait"]).exits(0);
    assert_eq!(ask(CLEAN, 1), "pending");
    let _worker = cluster.worker();
    submit(&[CLEAN, SABOTAGED, "empty.gcode"]).exits(2);
    assert_eq!(
        [ask(CLEAN, 0), ask(SABOTAGED, 1), ask("empty.gcode", 1)],
        ["passed", "not_passed", "not_passed"]
    );

    cluster.sandbox.write("cool.toml", "max_nozzle_temp_c = 100");
    cluster.run(&["admin", "printer", "set", "mk4", "--profile", "cool.toml"]).exits(0);
    assert_eq!([ask(CLEAN, 1), ask(CLEAN, 1)], ["stale"; 2]);
    submit(&[CLEAN]).exits(1);
    assert_eq!(ask(CLEAN, 1), "not_passed");
}

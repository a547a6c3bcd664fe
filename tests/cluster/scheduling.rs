//! Which task a worker gets, and what it checks.

use std::fs;

use layerguard_protocol::Cause;
use layerguard_protocol::v1::*;

use crate::harness::*;

on_both_backends!(
    urgent_jobs_go_first_and_low_ones_last,
    a_small_job_does_not_wait_behind_a_huge_one,
    a_task_is_only_for_the_holder_of_its_lease,
);

fn urgent_jobs_go_first_and_low_ones_last(backend: Backend) {
    let cluster = Cluster::start(backend, &[ENDLESS_LEASE]);
    for (name, priority) in [("low", "low"), ("first", "normal"), ("second", "normal"), ("urgent", "urgent")]
    {
        cluster.sample(name);
        cluster.run(&["submit", name, "--priority", priority, "--no-wait"]).exits(0);
    }
    let taken = [(); 4].map(|()| cluster.api().take_task("taker").job.unwrap().file_name);
    assert_eq!(taken, ["urgent", "first", "second", "low"]);
}

fn a_small_job_does_not_wait_behind_a_huge_one(backend: Backend) {
    let cluster = Cluster::start(backend, &[ENDLESS_LEASE, "tasks.shard_bytes = 10_000"]);
    let api = cluster.api();
    let huge = cluster.large_sample("huge.gcode", 3_000_000);
    api.submit(header("huge.gcode", &huge), &huge);
    cluster.do_one_task();
    let shard = api.take_task("taker");
    assert!(shard.kind() == TaskKind::Shard && shard.shard_count > 10, "{shard:?}");

    let content = &cluster.sandbox.read(CLEAN)[..5000];
    let small = api.submit(header("small.gcode", content), content);
    let next = [(); 2].map(|()| api.take_task("taker").job.unwrap().id);
    assert!(next.contains(&small.id));
}

fn a_task_is_only_for_the_holder_of_its_lease(backend: Backend) {
    let cluster = Cluster::start(backend, &[ENDLESS_LEASE]);
    let api = cluster.api();
    let job = cluster.submit("a.gcode");
    let stranger = PullTaskRequest {
        worker_id: "stranger".to_owned(),
        engine: "layerguard 0.0.0".to_owned(),
        device: "cpu".to_owned(),
        wait: None,
    };
    assert_eq!(call(api.worker().pull_task(stranger)).unwrap().task, None);
    wait_until("the stranger is logged", || {
        cluster.coordinators.iter().any(|each| each.process.log().contains("another engine"))
    });

    let lease_id = api.take_task("taker").lease_id;
    let is_held = || {
        call(cluster.api().worker().heartbeat(HeartbeatRequest { lease_id: lease_id.clone() })).unwrap().held
    };
    assert!(is_held());
    let hand_back =
        FailTaskRequest { lease_id: lease_id.clone(), cause: "leaving".to_owned(), blameless: true };
    call(api.worker().fail_task(hand_back)).unwrap();
    assert!(!is_held());
    let read = ReadInputRequest { lease_id: lease_id.clone(), input: Input::Upload.into(), shard: 0 };
    assert_refused(call(api.worker().read_input(read)), Cause::LeaseLost);

    let _worker = cluster.worker();
    assert_eq!(api.ended(&job).verdict(), Verdict::Pass);
}

#[test]
fn heartbeats_keep_a_slow_task_beyond_its_lease() {
    const LEASE_SECONDS: i64 = 8;
    let cluster = Cluster::start(Backend::OneMachine, &[&format!("tasks.lease = \"{LEASE_SECONDS}s\"")]);
    let api = cluster.api();
    cluster.submit("a.gcode");
    let worker = cluster.stalled_worker(Direction::ToClient, &[]);
    // Its only slot is taken, so it is heard from by its heartbeats alone.
    let heard_at = || api.status().workers[0].seen_at.unwrap().seconds;
    let taken_at = heard_at();
    wait_until("the first lease would have run out", || heard_at() > taken_at + LEASE_SECONDS);
    worker.proxy.release();
    cluster.assert_rows_match_scan(&["a.gcode"]);
    assert_eq!(worker.process.log().matches("task started").count(), 1);
}

#[test]
fn an_upload_that_was_altered_in_the_store_never_passes() {
    for sharding in [String::new(), Cluster::sharding()] {
        let cluster = Cluster::start(Backend::OneMachine, &[&sharding]);
        let job = cluster.submit("a.gcode");
        let mut content = cluster.sandbox.read("a.gcode");
        let [stored] = &files_holding(&cluster.store_folder(), &content)[..] else {
            panic!("not stored once")
        };
        // It is the last comment that changes, so only the hash can tell.
        *content.iter_mut().nth_back(1).unwrap() = b'x';
        fs::write(stored, content).unwrap();

        let _worker = cluster.worker();
        let job = cluster.api().ended(&job);
        assert!(job.verdict() == Verdict::Error && job.dead && job.error.contains("hash"), "{job:?}");
    }
}

#[test]
fn an_upload_that_was_cut_short_in_the_store_ends_as_an_error_until_it_is_sent_again() {
    let cluster = Cluster::start(Backend::OneMachine, &[ENDLESS_LEASE, "tasks.tries = 1"]);
    let job = cluster.submit("a.gcode");
    let content = cluster.sandbox.read("a.gcode");
    fs::write(&files_holding(&cluster.store_folder(), &content)[0], &content[..1000]).unwrap();

    let _worker = cluster.worker();
    let job = cluster.api().ended(&job);
    assert!(job.verdict() == Verdict::Error && job.dead && job.error.contains("data_lost"), "{job:?}");
    cluster.run(&["submit", "a.gcode"]).exits(0);
}

#[test]
fn a_worker_that_needs_cuda_does_not_start_without_it() {
    let cluster = Cluster::start(Backend::OneMachine, &[]);
    cluster.run(&["worker", "--device", "cuda"]).is_refused("CUDA is not available");
    assert_eq!(cluster.api().status().workers, []);
}

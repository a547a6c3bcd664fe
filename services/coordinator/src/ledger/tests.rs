//! Orders of events and passages of time that a test of real processes cannot arrange.

use chrono::{TimeDelta, Utc};
use layerguard_detect::{ENGINE, Report, Reports, Verdict};
use layerguard_lake::{DataFile, Table};
use layerguard_protocol::Cause;
use layerguard_protocol::v1::{self, ClearanceReason, JobState, Priority, TaskKind};
use tempfile::TempDir;

use super::session::args;
use super::{Outcome, Pulled, Worker, new_id};
use crate::service::Service;
use crate::upkeep::{compaction, deletion, recovery};
use crate::{Config, StartError, start};

const SHARD_BYTES: u64 = 100;

struct Bench {
    service: Service,
    data: TempDir,
}

async fn open(data: &TempDir, settings: &str) -> Result<Service, StartError> {
    let text =
        format!("version = 1\ndata = {:?}\ntasks.shard_bytes = {SHARD_BYTES}\n{settings}", data.path());
    start::open(Config::parse(&text).unwrap(), None).await
}

fn worker(id: &str) -> Worker {
    Worker { id: id.to_owned(), engine: ENGINE.to_owned(), device: "cpu".to_owned() }
}

fn file_of(task: &v1::Task) -> &str {
    &task.job.as_ref().unwrap().file_name
}

impl Bench {
    async fn new(settings: &str) -> Self {
        let data = tempfile::tempdir().unwrap();
        Self { service: open(&data, settings).await.unwrap(), data }
    }

    /// The name stands in for the file's hash as well.
    async fn submit_as(&self, name: &str, size_bytes: u64, priority: Priority) -> String {
        let (file_name, sha256, priority) = (name.to_owned(), name.to_owned(), priority.into());
        let header = v1::SubmitHeader { file_name, sha256, size_bytes, priority, ..Default::default() };
        let (id, key) = (new_id(), format!("uploads/{}", new_id()));
        self.service.store.put(&key, "G1".into()).await.unwrap();
        let mut txn = self.service.ledger.write().await.unwrap();
        txn.submit(&id, &header, "mes", Some(&key)).await.unwrap();
        txn.commit().await.unwrap();
        id
    }

    async fn submit(&self, name: &str) -> String {
        self.submit_as(name, 1, Priority::Normal).await
    }

    async fn pull(&self, worker_id: &str) -> Option<v1::Task> {
        let mut txn = self.service.ledger.write().await.unwrap();
        txn.greet(&worker(worker_id)).await.unwrap();
        let pulled = txn.pull(&worker(worker_id)).await.unwrap();
        txn.commit().await.unwrap();
        if let Pulled::Task(task) = pulled { Some(*task) } else { None }
    }

    async fn pass(&self, leased: &v1::Task) {
        self.end_scan(leased, Verdict::Pass).await;
        recovery::settle_jobs(&self.service).await.unwrap();
    }

    /// Leaves its jobs unsettled.
    async fn end_scan(&self, leased: &v1::Task, verdict: Verdict) {
        let reports = Reports::from(Report { verdict, error: None, ..Report::failed("") });
        let mut txn = self.service.ledger.write().await.unwrap();
        let task = txn.leased_task(&leased.lease_id).await.unwrap();
        txn.finish_scan(&task.scan_id, Outcome::new(&reports, reports.encode()), "cpu").await.unwrap();
        txn.commit().await.unwrap();
    }

    async fn finish_new_job(&self, name: &str) {
        self.submit(name).await;
        self.pass(&self.pull("worker").await.unwrap()).await;
    }

    async fn edit(&self, sql: &'static str) {
        let mut txn = self.service.ledger.write().await.unwrap();
        txn.execute(sql, args![]).await.unwrap();
        txn.commit().await.unwrap();
    }

    async fn let_leases_run_out(&self) {
        self.edit("UPDATE tasks SET visible_at = 0").await;
        recovery::take_back_tasks(&self.service).await.unwrap();
        recovery::settle_jobs(&self.service).await.unwrap();
    }

    async fn job(&self, id: &str) -> v1::Job {
        self.service.ledger.read().await.unwrap().job(id, None).await.unwrap()
    }

    async fn clearance(&self, name: &str) -> ClearanceReason {
        self.service.ledger.read().await.unwrap().clearance(name, "", None).await.unwrap().reason()
    }

    async fn files(&self) -> Vec<DataFile> {
        self.service.ledger.read().await.unwrap().lake_files().await.unwrap()
    }

    async fn job_rows(&self) -> u64 {
        self.files().await.iter().filter(|file| file.table == Table::Jobs).map(|file| file.rows).sum()
    }

    async fn objects(&self, prefix: &str) -> usize {
        self.service.store.list(prefix).await.unwrap().len()
    }
}

#[tokio::test]
async fn leases_that_run_out_cost_no_try_while_their_worker_lives() {
    let bench = Bench::new("").await;
    let id = bench.submit("part").await;
    let first = bench.pull("survivor").await.unwrap();
    for _ in 0..10 {
        bench.let_leases_run_out().await;
        bench.pull("survivor").await.unwrap();
    }
    let late = bench.service.ledger.read().await.unwrap().leased_task(&first.lease_id).await;
    assert_eq!(late.err().unwrap().cause(), Cause::LeaseLost);
    assert_eq!(bench.job(&id).await.state(), JobState::Running);
}

#[tokio::test]
async fn a_task_that_kills_its_workers_dies_alone_and_is_not_reused() {
    let bench = Bench::new("").await;
    let (killer, neighbour) = (bench.submit("killer").await, bench.submit("neighbour").await);
    let mut workers = (0..10).map(|number: u32| number.to_string());
    while !bench.job(&killer).await.has_ended() || !bench.job(&neighbour).await.has_ended() {
        let worker = workers.next().unwrap();
        let held =
            Vec::from_iter([bench.pull(&worker).await, bench.pull(&worker).await].into_iter().flatten());
        if held.iter().any(|task| file_of(task) == "killer") {
            bench.let_leases_run_out().await;
        } else {
            bench.pass(&held[0]).await;
        }
    }
    let dead = bench.job(&killer).await;
    assert_eq!((dead.verdict(), dead.dead), (v1::Verdict::Error, true));
    assert_eq!(bench.job(&neighbour).await.verdict(), v1::Verdict::Pass);
    assert_eq!(bench.clearance("killer").await, ClearanceReason::NotPassed);

    assert!(!bench.job(&bench.submit("killer").await).await.reused);
    assert_eq!(bench.clearance("killer").await, ClearanceReason::Pending);
}

#[tokio::test]
async fn a_task_that_never_ends_dies_in_spite_of_its_heartbeats() {
    let bench = Bench::new("tasks.tries = 1").await;
    let id = bench.submit("endless").await;
    bench.pull("worker").await.unwrap();
    bench.edit("UPDATE tasks SET times_out_at = 0, visible_at = 2 * visible_at").await;
    recovery::take_back_tasks(&bench.service).await.unwrap();
    recovery::settle_jobs(&bench.service).await.unwrap();
    assert!(bench.job(&id).await.error.ends_with("timed out"));
}

#[tokio::test]
async fn small_jobs_and_a_huge_ones_shards_take_turns_behind_urgent_work() {
    let bench = Bench::new("").await;
    bench.submit_as("huge", 50 * SHARD_BYTES, Priority::Normal).await;
    let index = bench.pull("worker").await.unwrap();
    assert_eq!(index.kind(), TaskKind::Index);
    let shards = Vec::from_iter((0..50).map(|shard| shard * SHARD_BYTES..(shard + 1) * SHARD_BYTES));
    let mut txn = bench.service.ledger.write().await.unwrap();
    let task = txn.leased_task(&index.lease_id).await.unwrap();
    txn.complete_index(&task, "staging/index", &shards).await.unwrap();
    txn.commit().await.unwrap();

    for number in 0..10 {
        bench.submit(&format!("small {number}")).await;
    }
    bench.submit_as("promoted", 1, Priority::Low).await;
    bench.submit_as("promoted", 1, Priority::Urgent).await;
    let mut order = Vec::new();
    for _ in 0..4 {
        order.push(file_of(&bench.pull("worker").await.unwrap()).to_owned());
    }
    assert_eq!(order[0], "promoted");
    assert!(
        order.iter().any(|name| name == "small 0") && order.iter().any(|name| name == "huge"),
        "{order:?}"
    );
}

#[tokio::test]
async fn a_twin_keeps_the_scan_when_the_first_job_is_cancelled() {
    let bench = Bench::new("").await;
    let first = bench.submit("part").await;
    let task = bench.pull("worker").await.unwrap();
    let twin = bench.submit("part").await;
    let mut txn = bench.service.ledger.write().await.unwrap();
    txn.cancel(&first, None).await.unwrap();
    txn.commit().await.unwrap();

    assert!(bench.pull("worker").await.is_none());
    bench.pass(&task).await;
    assert_eq!(bench.job(&first).await.verdict(), v1::Verdict::Unspecified);
    assert_eq!(bench.job(&twin).await.verdict(), v1::Verdict::Pass);
    assert_eq!(bench.job_rows().await, 1);
}

#[tokio::test]
async fn a_job_that_two_settle_at_once_has_one_row() {
    let bench = Bench::new("").await;
    bench.finish_new_job("part").await;
    let twin = bench.submit("part").await;
    tokio::try_join!(bench.service.settle(&twin), bench.service.settle(&twin)).unwrap();
    deletion::expire(&bench.service).await.unwrap();
    assert_eq!((bench.job_rows().await, bench.objects("data/").await), (2, 2));
}

#[tokio::test]
async fn a_job_whose_engine_is_gone_starts_again_on_this_one() {
    let bench = Bench::new("").await;
    let id = bench.submit("part").await;
    bench.edit("UPDATE scans SET engine = 'old', config_digest = 'old'").await;
    bench.edit("UPDATE tasks SET engine = 'old'").await;
    assert!(bench.pull("worker").await.is_none());
    recovery::adopt_scans(&bench.service).await.unwrap();
    assert_eq!(bench.job(&id).await.config_digest, "old");

    bench.edit("UPDATE scans SET created_at = 0").await;
    recovery::adopt_scans(&bench.service).await.unwrap();
    bench.pass(&bench.pull("worker").await.unwrap()).await;
    assert_ne!(bench.job(&id).await.config_digest, "old");
    assert_eq!(bench.clearance("part").await, ClearanceReason::Passed);
}

#[tokio::test]
async fn of_two_merges_that_share_a_file_only_one_counts() {
    let bench = Bench::new("").await;
    for name in ["a", "b", "c"] {
        bench.finish_new_job(name).await;
    }
    let mut files = bench.files().await;
    // Midnight may have passed between the jobs.
    let day = files[1].day;
    files.retain(|file| file.day == day);
    compaction::replace(&bench.service, &files[files.len() - 2..]).await.unwrap();
    let after_first = bench.files().await;
    compaction::replace(&bench.service, &files).await.unwrap();
    assert_eq!((bench.files().await, bench.job_rows().await), (after_first, 3));

    deletion::expire(&bench.service).await.unwrap();
    assert_eq!(bench.objects("data/").await, 4, "replaced files stay for running queries");
    bench.edit("UPDATE garbage SET delete_at = 0").await;
    deletion::expire(&bench.service).await.unwrap();
    assert_eq!(bench.objects("data/").await, 2);
}

#[tokio::test]
async fn a_day_is_closed_when_it_is_over_and_again_after_a_late_job() {
    let bench = Bench::new("").await;
    let (before, later) = (Utc::now(), Utc::now() + TimeDelta::days(3));
    let closed_rows = async || {
        let mut rows = 0;
        for object in bench.service.store.list("closed/jobs").await.unwrap() {
            let bytes = bench.service.store.get(&object.key).await.unwrap();
            let footer = parquet::file::metadata::ParquetMetaDataReader::new().parse_and_finish(&bytes);
            rows += footer.unwrap().file_metadata().num_rows();
        }
        rows
    };
    bench.finish_new_job("a").await;
    bench.finish_new_job("b").await;
    compaction::compact(&bench.service, before).await.unwrap();
    assert_eq!(closed_rows().await, 0);
    compaction::compact(&bench.service, later).await.unwrap();
    assert_eq!(closed_rows().await, 2);
    bench.finish_new_job("late").await;
    compaction::compact(&bench.service, later).await.unwrap();
    assert_eq!((closed_rows().await, bench.job_rows().await), (3, 3));
}

#[tokio::test]
async fn an_upload_outlives_its_scan_and_a_backup() {
    let bench = Bench::new("retention.uploads = '0s'").await;
    bench.submit("part").await;
    deletion::expire(&bench.service).await.unwrap();
    assert_eq!(bench.objects("uploads/").await, 1);

    let mut txn = bench.service.ledger.write().await.unwrap();
    txn.hold_deletions("admin", std::time::Duration::from_hours(1)).await.unwrap();
    txn.commit().await.unwrap();
    bench.pass(&bench.pull("worker").await.unwrap()).await;
    deletion::expire(&bench.service).await.unwrap();
    assert_eq!(bench.objects("uploads/").await, 1);

    bench.edit("UPDATE settings SET value = '0' WHERE name = 'deletions_held_until'").await;
    deletion::expire(&bench.service).await.unwrap();
    assert_eq!(bench.objects("uploads/").await, 0);
    assert_eq!(bench.clearance("part").await, ClearanceReason::Passed);
}

#[tokio::test]
async fn a_flagged_upload_outlives_the_moment_between_its_scan_and_its_verdict() {
    let bench = Bench::new("retention.uploads = '0s'").await;
    bench.submit("part").await;
    bench.end_scan(&bench.pull("worker").await.unwrap(), Verdict::Review).await;
    deletion::expire(&bench.service).await.unwrap();
    recovery::settle_jobs(&bench.service).await.unwrap();
    deletion::expire(&bench.service).await.unwrap();
    assert_eq!(bench.objects("uploads/").await, 1);
}

#[tokio::test]
async fn a_decision_that_two_publish_at_once_has_one_row() {
    let bench = Bench::new("").await;
    let job_id = bench.submit("part").await;
    bench.end_scan(&bench.pull("worker").await.unwrap(), Verdict::Review).await;
    recovery::settle_jobs(&bench.service).await.unwrap();
    let request = v1::DecideRequest { job_id, kind: v1::DecisionKind::Reject.into(), ..Default::default() };
    let mut txn = bench.service.ledger.write().await.unwrap();
    txn.decide(&v1::Token::default(), None, &request).await.unwrap();
    txn.commit().await.unwrap();

    let other = open(&bench.data, "").await.unwrap();
    tokio::try_join!(bench.service.publish_records(), other.publish_records()).unwrap();
    let rows =
        bench.files().await.into_iter().filter(|file| file.table == Table::Decisions).map(|file| file.rows);
    assert_eq!((rows.sum::<u64>(), bench.objects("data/").await), (1, 2));
}

#[tokio::test]
async fn the_sweep_takes_only_old_objects_that_the_ledger_does_not_name() {
    let bench = Bench::new("").await;
    bench.finish_new_job("part").await;
    let store = &bench.service.store;
    for key in ["uploads/orphan", "staging/orphan", "data/2026-01-01/orphan"] {
        store.put(key, "x".into()).await.unwrap();
    }
    for prefix in ["uploads/", "staging/", "data/"] {
        for object in store.list(prefix).await.unwrap() {
            let file = std::fs::File::open(bench.data.path().join("store").join(object.key)).unwrap();
            file.set_modified(std::time::UNIX_EPOCH).unwrap();
        }
    }
    store.put("staging/young", "x".into()).await.unwrap();
    deletion::sweep(&bench.service).await.unwrap();
    deletion::expire(&bench.service).await.unwrap();
    let counts =
        [bench.objects("uploads/").await, bench.objects("staging/").await, bench.objects("data/").await];
    assert_eq!(counts, [1, 1, 1]);
    assert!(store.get("staging/young").await.is_ok());
}

#[tokio::test]
async fn a_ledger_starts_only_with_its_own_store() {
    let bench = Bench::new("").await;
    bench.submit("part").await;
    let other = tempfile::tempdir().unwrap();
    let store_of = |data: &TempDir| format!("store.url = {:?}", data.path().join("store"));
    assert!(matches!(open(&other, &store_of(&bench.data)).await, Err(StartError::ForeignStore(_))));
    assert!(matches!(open(&bench.data, &store_of(&other)).await, Err(StartError::MissingStore(_))));
    assert!(open(&bench.data, "").await.is_ok());

    bench.edit("DELETE FROM settings WHERE name = 'first_schema'").await;
    assert!(matches!(open(&bench.data, "").await, Err(StartError::UnreleasedLedger)));

    bench.edit("UPDATE settings SET value = '999' WHERE name = 'schema_version'").await;
    assert!(matches!(open(&bench.data, "").await, Err(StartError::NewerLedger { .. })));
}

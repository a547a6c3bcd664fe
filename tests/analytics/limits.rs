//! What the server refuses, and that it goes on afterwards.

use futures::{StreamExt, TryStreamExt};
use layerguard_analytics::query;
use tonic::{Code, Status};

use crate::harness::*;

const ENDLESS_ROWS: &str = "SELECT value FROM range(1000000000000000)";

fn count_rows(api: &Api, sql: &str) -> Result<usize, Status> {
    let add = async |rows, batch: arrow::array::RecordBatch| Ok(rows + batch.num_rows());
    block_on(async { query(api, sql).await?.batches.try_fold(0, add).await })
}

#[track_caller]
fn assert_fails(api: &Api, sql: &str, code: Code, cause: &str) {
    let status = count_rows(api, sql).expect_err(sql);
    assert!(status.code() == code && status.message().contains(cause), "{sql:.100}: {status:?}");
}

#[test]
fn a_query_cannot_write_name_a_file_or_grow_without_bound() {
    let cluster = Cluster::start(Backend::OneMachine, &["sql.memory_limit_bytes = 4_000_000"]);
    let api = cluster.api();
    cluster.sandbox.write("other.csv", "a\n1\n");
    let before = cluster.sandbox.list(".");
    for write in [
        "COPY (SELECT 1) TO 'out.csv'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO 'out.csv'",
        "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION 'other.csv'",
        "DELETE FROM jobs",
        "SET datafusion.runtime.memory_limit = '1G'",
    ] {
        assert_fails(&api, write, Code::PermissionDenied, "read-only");
    }
    for (sql, cause) in [
        ("SELECT * FROM 'other.csv'", "not found"),
        ("SELECT verdikt FROM jobs", "verdikt"),
        ("SELECT repeat('x', 10)", "repeat"),
        ("SELECT range(10)", "range"),
        (&format!("SELECT '{}'", "x".repeat(70_000)), "bytes at most"),
        (&format!("SELECT 1{}", "+1".repeat(5000)), "operators at most"),
    ] {
        assert_fails(&api, sql, Code::InvalidArgument, cause);
    }
    for hungry in [
        "SELECT count(DISTINCT value % 4000000) FROM range(5000000)",
        "SELECT * FROM range(5000000) ORDER BY value % 7",
    ] {
        assert_fails(&api, hungry, Code::ResourceExhausted, "memory limit");
    }
    assert_eq!(count_rows(&api, &format!("SELECT 1{} AS deep", "+1".repeat(200))).unwrap(), 1);
    assert_eq!(count_rows(&api, "SELECT * FROM range(2000000)").unwrap(), 2_000_000);
    assert_eq!(cluster.sandbox.list("."), before);
}

#[test]
fn a_query_beyond_the_concurrency_limit_is_refused_until_another_is_dropped() {
    let cluster =
        Cluster::start(Backend::OneMachine, &["sql.max_concurrent_queries = 1", "sql.time_limit = \"10m\""]);
    let api = cluster.api();
    let mut endless = block_on(query(&api, ENDLESS_ROWS)).unwrap();
    block_on(endless.batches.next()).unwrap().unwrap();
    assert_fails(&api, "SELECT 1", Code::ResourceExhausted, "concurrent");
    drop(endless);
    wait_until("the slot is free", || count_rows(&api, "SELECT 1").is_ok());
}

#[test]
fn the_time_limit_ends_a_long_query_and_one_that_is_not_read() {
    let cluster =
        Cluster::start(Backend::OneMachine, &["sql.max_concurrent_queries = 1", "sql.time_limit = \"2s\""]);
    let api = cluster.api();
    let wait_for_slot = || wait_until("the slot is free", || count_rows(&api, "SELECT 1").is_ok());
    assert_fails(
        &api,
        "SELECT sum(value % 7) FROM range(1000000000000000)",
        Code::DeadlineExceeded,
        "time limit",
    );
    wait_for_slot();

    let mut unread = wait_for("a query gives rows", || {
        let mut rows = block_on(query(&api, ENDLESS_ROWS)).ok()?;
        block_on(rows.batches.next())?.ok().map(|_| rows)
    });
    wait_for_slot();
    let rest = block_on(unread.batches.by_ref().try_for_each(async |_| Ok(())));
    assert_eq!(rest.unwrap_err().code(), Code::DeadlineExceeded);
}

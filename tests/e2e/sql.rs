use std::fs;

use serde_json::json;

use crate::support::{Outcome, SABOTAGED, Sandbox, closed_pipe, repository};

fn with_empty_lake() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("lake")).unwrap();
    sandbox
}

fn render(sandbox: &Sandbox, query: &str, format: &str) -> String {
    sandbox.run(&["sql", query, "--lake", "lake", "--format", format]).exits(0).stdout
}

#[test]
fn every_column_is_documented() {
    let columns = with_empty_lake().sql("SELECT column_name FROM information_schema.columns");
    assert!(!columns.is_empty());
    let page = fs::read_to_string(repository().join("docs/lake.md")).unwrap();
    for column in columns {
        assert!(page.contains(&format!("`{}`", column["column_name"].as_str().unwrap())), "{column}");
    }
}

#[test]
fn an_empty_lake_has_empty_tables_that_can_be_explored() {
    let sandbox = with_empty_lake();
    for table in ["jobs", "layers", "findings"] {
        assert_eq!(sandbox.count(table), 0);
        assert!(sandbox.sql("SHOW TABLES").iter().any(|row| row["table_name"] == table));
        assert_eq!(sandbox.sql(&format!("DESCRIBE {table}"))[0]["column_name"], "job_id");
    }
    assert_eq!(render(&sandbox, "SELECT path, verdict FROM jobs", "csv"), "path,verdict\n");
    assert!(render(&sandbox, "SELECT path, verdict FROM jobs", "table").contains("| path | verdict |"));
    assert_eq!(render(&sandbox, "SELECT path FROM jobs", "jsonl"), "");
    assert!(sandbox.list("lake").is_empty(), "a query wrote to the lake");
}

#[test]
fn a_query_can_neither_write_nor_name_a_file() {
    let sandbox = with_empty_lake();
    sandbox.write("other.csv", "a\n1\n");
    let before = sandbox.list(".");
    for (query, cause) in [
        ("COPY (SELECT 1) TO 'out.csv'", "read-only"),
        ("EXPLAIN ANALYZE COPY (SELECT 1) TO 'out.csv'", "read-only"),
        ("CREATE EXTERNAL TABLE t STORED AS CSV LOCATION 'other.csv'", "read-only"),
        ("CREATE VIEW v AS SELECT 1", "read-only"),
        ("SELECT 1 INTO t", "read-only"),
        ("DROP TABLE jobs", "read-only"),
        ("INSERT INTO jobs SELECT * FROM jobs", "read-only"),
        ("DELETE FROM jobs", "read-only"),
        ("SET datafusion.execution.batch_size = 1", "read-only"),
        ("SELECT 1; DROP TABLE jobs", "single SQL statement"),
        ("SELECT * FROM 'other.csv'", "not found"),
        ("SELECT verdikt FROM jobs", "verdikt"),
    ] {
        sandbox.run(&["sql", query, "--lake", "lake"]).is_refused(cause);
    }
    assert_eq!(sandbox.list("."), before);
}

#[test]
fn hostile_names_stay_text_in_every_format() {
    let sandbox = Sandbox::new();
    let names = [" =a", "+a", "-a", "=SUM(1,2)", "@a", "a\x1b[2J\nb"];
    sandbox.run(&[&["scan", "--lake", "lake", "--"], &names[..]].concat()).exits(2);
    let query = "SELECT path, -1 AS n FROM jobs ORDER BY path";

    let csv = "path,n\n' =a,-1\n'+a,-1\n'-a,-1\n\"'=SUM(1,2)\",-1\n'@a,-1\n\"a\x1b[2J\nb\",-1\n";
    assert_eq!(render(&sandbox, query, "csv"), csv);
    assert!(render(&sandbox, query, "table").contains(r"| a\u{1b}[2J\nb | -1 |"));
    assert_eq!(sandbox.sql(query), names.map(|name| json!({"path": name, "n": -1})));
}

#[test]
fn every_column_of_a_join_prints_in_every_format() {
    let sandbox = Sandbox::new();
    sandbox.run(&["scan", SABOTAGED, "--lake", "lake"]).exits(1);
    let query = "SELECT * FROM jobs j JOIN findings f ON j.job_id = f.job_id JOIN layers l ON l.job_id = f.job_id LIMIT 1";
    for (format, lines) in [("table", 5), ("csv", 2), ("jsonl", 1)] {
        assert_eq!(render(&sandbox, query, format).lines().count(), lines, "{format}");
    }
}

#[test]
fn a_long_result_is_complete_and_an_endless_one_streams() {
    let sandbox = with_empty_lake();
    let query = "SELECT value FROM range(30000)";
    assert_eq!(render(&sandbox, query, "csv").lines().count(), 30_001);
    let table = render(&sandbox, query, "table");
    assert_eq!(
        table.lines().filter(|line| line.contains(|digit: char| digit.is_ascii_digit())).count(),
        30_000
    );

    let mut endless =
        sandbox.command(&["sql", "SELECT value FROM range(1000000000000000)", "--lake", "lake"]);
    assert_eq!(Outcome::of(endless.stdout(closed_pipe())).exits(2).stderr, "");
}

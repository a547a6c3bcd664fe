use super::{fill, sql_as};
use crate::harness::*;

#[test]
fn a_confined_token_learns_nothing_of_other_printers() {
    let cluster = Cluster::start(Backend::OneMachine, &[]);
    assert_confined(&cluster, &fill(&cluster));
}

pub(super) fn assert_confined(cluster: &Cluster, token: &str) {
    let theirs = cluster.sql("SELECT job_id FROM jobs WHERE path = 'theirs-sabotaged.gcode'").remove(0);
    let theirs = theirs["job_id"].as_str().unwrap();
    for table in ["jobs", "layers", "findings"] {
        let count = |filter| {
            format!("SELECT job_id, count(*) FROM layerguard.public.{table} {filter} GROUP BY 1 ORDER BY 1")
        };
        let ours = cluster.sql(&count("WHERE job_id IN (SELECT job_id FROM jobs WHERE printer = 'ours')"));
        assert!(!ours.is_empty());
        assert_eq!(sql_as(cluster, token, &count("")).exits(0).json(), ours, "{table}");

        // A cast that met a hidden row would fail, and quote it.
        let cast = format!("CAST(CASE WHEN job_id = '{theirs}' THEN job_id ELSE '1' END AS INT)");
        let filtered = format!("SELECT count(*) FROM {table} WHERE {cast} = 1");
        sql_as(cluster, ADMIN_TOKEN, &filtered).is_refused(theirs);
        sql_as(cluster, token, &filtered).exits(0);
        sql_as(cluster, token, &format!("SELECT job_id FROM {table} ORDER BY {cast} LIMIT 1")).exits(0);
    }
    sql_as(cluster, token, "EXPLAIN ANALYZE SELECT * FROM layers").is_refused("confined");
}

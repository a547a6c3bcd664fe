//! Prohibiting a part across a cluster.

use layerguard_protocol::v1::*;
use serde_json::json;

use crate::harness::*;

on_both_backends!(a_listed_part_is_blocked_until_it_is_removed);

fn a_listed_part_is_blocked_until_it_is_removed(backend: Backend) {
    let cluster = Cluster::start(backend, &[&Cluster::sharding()]);
    let before = cluster.submit("a.gcode");
    cluster.run(&["admin", "watchlist", "add", CLEAN, "--name", "bracket"]).exits(0);
    cluster.run(&["admin", "watchlist", "add", CLEAN, "--name", "bracket"]).is_refused("bracket");
    assert_eq!(cluster.json(&["admin", "watchlist", "list"])[0]["name"], "bracket");
    let during = cluster.submit("b.gcode");
    cluster.run(&["admin", "watchlist", "remove", "bracket"]).exits(0);
    cluster.run(&["admin", "watchlist", "remove", "bracket"]).is_refused("bracket");
    let after = cluster.submit("c.gcode");

    // Each job keeps the list that it was accepted under.
    let _worker = cluster.worker();
    let jobs = [&before, &during, &after].map(|job| cluster.api().ended(job));
    assert_eq!(jobs.each_ref().map(Job::verdict), [Verdict::Pass, Verdict::Block, Verdict::Pass]);
    let shape = &jobs[1].plates[0].findings[0].shapes[0];
    assert!(shape.name == "bracket" && shape.picture_png.starts_with(b"\x89PNG"), "{shape:?}");
    let findings = cluster.sql("SELECT class, rule FROM findings");
    assert_eq!(findings, [json!({"class": "prohibited_shape", "rule": "watchlist"})]);

    let is_cleared = || cluster.api().clearance(&before.sha256, "").unwrap().cleared;
    assert!(is_cleared());
    cluster.run(&["admin", "watchlist", "add", CLEAN, "--name", "bracket"]).exits(0);
    assert!(!is_cleared(), "an earlier pass outlived the listing");
    cluster.run(&["submit", "a.gcode"]).exits(1);

    let audit = cluster.run(&["admin", "audit", "--limit", "3", "--format", "jsonl"]).exits(0);
    assert_eq!(audit.column("action"), ["watchlist.add", "watchlist.remove", "watchlist.add"]);
}

#[test]
fn only_an_admin_sees_or_changes_the_list() {
    let cluster = Cluster::start(Backend::OneMachine, &[]);
    let token = cluster.token("mes", &["--role", "submit", "--role", "read", "--role", "review"]);
    for command in [&["list"][..], &["add", CLEAN], &["remove", "bracket"]] {
        cluster.run_as(&token, &[&["admin", "watchlist"], command].concat()).is_refused("missing_role");
    }
}

#[test]
fn a_list_that_was_emptied_in_the_ledger_passes_nothing() {
    let cluster = Cluster::start(Backend::OneMachine, &["tasks.tries = 1"]);
    cluster.run(&["admin", "watchlist", "add", CLEAN]).exits(0);
    let job = cluster.submit("a.gcode");
    cluster.edit_ledger("DELETE FROM watchlist");
    let _worker = cluster.worker();
    assert_eq!(cluster.api().ended(&job).verdict(), Verdict::Error);
}

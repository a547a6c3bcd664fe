//! Changing a running service.

use std::fs;

use layerguard_protocol::v1::*;
use serde_json::{Value, json};

use crate::harness::*;

on_both_backends!(
    a_rollout_and_a_rollback_neither_mix_models_nor_strand_a_job,
    a_rescan_judges_stored_uploads_by_the_new_profile,
    every_change_is_in_the_audit_log,
);

/// The built-in pack under another version, with thresholds that even a clean file reaches.
pub fn write_strict_pack(cluster: &Cluster, folder: &str) {
    for file in fs::read_dir(repository().join("models/packs/default")).unwrap().map(Result::unwrap) {
        cluster
            .sandbox
            .write(cluster.sandbox.path(folder).join(file.file_name()), fs::read(file.path()).unwrap());
    }
    let manifest_path = format!("{folder}/pack.json");
    let mut manifest: Value = serde_json::from_slice(&cluster.sandbox.read(&manifest_path)).unwrap();
    manifest["version"] = json!(folder);
    for thresholds in manifest["thresholds"].as_object_mut().unwrap().values_mut() {
        *thresholds = json!({"report": 1e-30, "review": 1e-30, "block": 1e-30});
    }
    cluster.sandbox.write(&manifest_path, manifest.to_string());
}

fn a_rollout_and_a_rollback_neither_mix_models_nor_strand_a_job(backend: Backend) {
    let cluster = Cluster::start(backend, &[&Cluster::sharding()]);
    write_strict_pack(&cluster, "strict");
    let built_in = cluster.json(&["admin", "pack", "list"]).remove(0);
    let before = cluster.submit("a.gcode");
    cluster.do_one_task();
    cluster.do_one_task();

    assert_eq!(cluster.json(&["admin", "pack", "add", "strict", "--activate"])[0]["active"], true);
    let during = [cluster.submit("a.gcode"), cluster.submit("b.gcode")];
    cluster.run(&["admin", "pack", "activate", &built_in["digest"].as_str().unwrap()[..12]]).exits(0);
    let after = cluster.submit("b.gcode");
    cluster.run(&["admin", "pack", "activate", "no-such-pack"]).is_refused("unknown_pack");

    let worker = cluster.worker();
    let assert_scanned_with = |job: &Job, model: &[&str], status: i32| {
        let mut remote = cluster.run(&["job", "wait", &job.id, "--format", "jsonl"]).exits(status).json();
        remote[0].as_object_mut().unwrap().remove("job_id");
        assert_eq!(
            remote,
            cluster.run(&[&["scan", &job.file_name, "--format", "jsonl"], model].concat()).json()
        );
    };
    for job in [&before, &after] {
        assert_scanned_with(job, &[], 0);
    }
    for job in &during {
        assert_scanned_with(job, &["--model", "strict"], 1);
        assert!(
            cluster.api().clearance(&job.sha256, "").unwrap().cleared,
            "the rollback did not reach clearance"
        );
    }
    assert_eq!(worker.log().matches("loaded a model pack").count(), 2);
    cluster.run(&["admin", "pack", "activate", "strict"]).exits(0);
    assert!(!cluster.api().clearance(&before.sha256, "").unwrap().cleared);
}

fn a_rescan_judges_stored_uploads_by_the_new_profile(backend: Backend) {
    let cluster = Cluster::start(backend, &[]);
    let _worker = cluster.worker();
    cluster.sample("other.gcode");
    cluster.run(&["admin", "printer", "set", "mk4"]).exits(0);
    let first = cluster.json(&["submit", CLEAN, CLEAN, "--printer", "mk4", "--order-id", "17"]);
    cluster.run(&["submit", "other.gcode"]).exits(0);
    let rescan = || cluster.json(&["admin", "rescan"])[0]["job_ids"].as_array().unwrap().clone();
    assert_eq!(rescan().len(), 0);

    cluster.sandbox.write("typo.toml", "max_nozle_temp_c = 100");
    cluster.run(&["admin", "printer", "set", "mk4", "--profile", "typo.toml"]).is_refused("max_nozle_temp_c");
    cluster.sandbox.write("cool.toml", "max_nozzle_temp_c = 100");
    cluster.run(&["admin", "printer", "set", "mk4", "--profile", "cool.toml"]).exits(0);
    let [id] = &rescan()[..] else { panic!("one upload is out of date") };
    let job = cluster.api().ended(&cluster.api().try_get(id.as_str().unwrap()).unwrap());
    assert_eq!((job.verdict(), job.priority(), job.order_id.as_str()), (Verdict::Block, Priority::Low, "17"));
    assert!(first.iter().any(|source| source["job_id"] == job.source_job_id));
    assert_eq!(rescan().len(), 0);
    let verdicts = cluster.sql("SELECT verdict FROM jobs WHERE printer = 'mk4' ORDER BY finished_at");
    assert_eq!(verdicts, ["pass", "pass", "block"].map(|verdict| json!({"verdict": verdict})));

    cluster.run(&["admin", "printer", "delete", "mk4"]).exits(0);
    assert_eq!(cluster.json(&["admin", "printer", "list"]).len(), 0);
    cluster.run(&["submit", CLEAN, "--printer", "mk4"]).is_refused("unknown_printer");
}

fn every_change_is_in_the_audit_log(backend: Backend) {
    let cluster = Cluster::start(backend, &[]);
    write_strict_pack(&cluster, "strict");
    let token = cluster.token("ada", &["--role", "admin"]);
    let changes = [
        ("token create mes --role submit", "token.create"),
        ("token revoke mes", "token.revoke"),
        ("printer set mk4", "printer.put"),
        ("printer delete mk4", "printer.delete"),
        ("pack add strict", "pack.add"),
        ("pack activate strict", "pack.activate"),
        ("rescan", "rescan"),
        ("backup", "backup.prepare"),
    ];
    for (command, _) in changes {
        cluster.run_as(&token, &Vec::from_iter(["admin"].into_iter().chain(command.split(' ')))).exits(0);
    }
    cluster.run_as(&token, &["admin", "token", "revoke", "nobody"]).is_refused("unknown_token");

    let audit = cluster.run(&["admin", "audit", "--limit", "8", "--format", "jsonl"]).exits(0);
    assert_eq!(audit.column("actor"), ["ada"; 8]);
    assert_eq!(audit.column("action"), Vec::from_iter(changes.iter().rev().map(|(_, action)| *action)));
    assert_eq!(audit.column("subject")[4..], ["mk4", "mk4", "mes", "mes"]);
    assert!(!cluster.run(&["admin", "audit"]).exits(0).stdout.contains(&token));
}

#[test]
fn a_pack_that_does_not_run_is_neither_added_nor_activated() {
    let cluster = Cluster::start(Backend::OneMachine, &[]);
    for graph in ["filament.onnx", "process.onnx", "process-tensors.onnx"] {
        write_strict_pack(&cluster, "strict");
        cluster.sandbox.write(format!("strict/{graph}"), "not a graph");
        cluster.run(&["admin", "pack", "add", "strict"]).is_refused("cannot be run");
    }
    assert_eq!(cluster.json(&["admin", "pack", "list"]).len(), 1);

    write_strict_pack(&cluster, "strict");
    cluster.run(&["admin", "pack", "add", "strict"]).exits(0);
    cluster.edit_ledger("UPDATE packs SET data = substr(data, 1, 100) WHERE version = 'strict'");
    cluster.run(&["admin", "pack", "activate", "strict"]).is_refused("not a whole model pack");
}

#[test]
fn a_pack_that_was_swapped_in_the_ledger_is_never_used() {
    let cluster = Cluster::start(Backend::Factory, &[ENDLESS_LEASE, "tasks.tries = 1"]);
    write_strict_pack(&cluster, "strict");
    cluster.run(&["admin", "pack", "add", "strict", "--activate"]).exits(0);
    let job = cluster.submit("a.gcode");
    cluster.edit_ledger(
        "UPDATE packs SET data = (SELECT data FROM packs WHERE version <> 'strict') WHERE version = 'strict'",
    );

    let _worker = cluster.worker();
    let job = cluster.api().ended(&job);
    assert!(job.verdict() == Verdict::Error && job.dead, "{job:?}");
}

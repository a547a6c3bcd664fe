//! The ways in: `layerguard submit`, the Python example, `grpcurl` and health probes.

use std::io::Write;

use layerguard_protocol::v1::JobFilter;
use serde_json::{Value, json};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::harness::*;

on_both_backends!(a_large_upload_arrives_whole, the_python_example_submits_and_waits);

/// Large enough for S3's multipart upload, and for more than a worker keeps in memory.
fn a_large_upload_arrives_whole(backend: Backend) {
    let cluster = Cluster::start(backend, &["tasks.shard_bytes = 16_000_000"]);
    let _worker = cluster.worker();
    cluster.large_sample("large-sabotaged.gcode", 70_000_000);
    cluster.run(&["submit", "large-sabotaged.gcode"]).exits(1);
    cluster.assert_rows_match_scan(&["large-sabotaged.gcode"]);
}

#[test]
fn submit_takes_what_scan_takes() {
    let cluster = Cluster::start(Backend::OneMachine, &[]);
    let _worker = cluster.worker();
    let piped = |command: &str| {
        let (reader, mut writer) = std::io::pipe().unwrap();
        let process =
            Process::spawn(command, cluster.command(&[command, CLEAN, "-", "missing", "none"]).stdin(reader));
        writer.write_all(&cluster.sandbox.read(SABOTAGED)).unwrap();
        drop(writer);
        process.outcome().exits(2).stdout
    };
    cluster.sandbox.write("none/notes.txt", "no G-code here");
    assert_eq!(piped("submit"), piped("scan"));
    cluster.run(&["submit", CLEAN]).exits(0);
    cluster.run(&["submit", CLEAN, SABOTAGED]).exits(1);
    cluster.run(&["submit", "-", "-"]).is_refused("only once");
    cluster.run(&["submit", CLEAN, "--label", "shift"]).is_refused("KEY=VALUE");
}

#[test]
fn no_wait_ends_once_the_uploads_are_stored() {
    let mut cluster = Cluster::start(Backend::OneMachine, &[]);
    let submit =
        ["submit", CLEAN, SABOTAGED, "--no-wait", "--idempotency-key", "order-17", "--label", "shift=a=b"];
    let receipts = cluster.json(&submit);
    cluster.kill_coordinators();
    cluster.run(&["submit", CLEAN, "--no-wait", "--retry-for", "100ms"]).is_refused("no answer");
    cluster.start_coordinators();

    assert_eq!(cluster.json(&submit), receipts);
    assert_eq!(cluster.api().list(JobFilter::default()).unwrap().len(), 2);
    let id = receipts[1]["job_id"].as_str().unwrap();
    let job = cluster.json(&["job", "get", id]).remove(0);
    assert_eq!([&job["state"], &job["labels"]], [&json!("queued"), &json!({"shift": "a=b"})]);
    cluster.run(&["submit", CLEAN, "missing", "--no-wait"]).exits(2);

    let watch = cluster.spawn(&["job", "watch", id, "--format", "jsonl"]);
    wait_until("the watch has begun", || !watch.stdout().is_empty());
    cluster.front.cut();
    let _worker = cluster.worker();
    assert_eq!(watch.outcome().exits(0).column("state"), ["queued", "running", "finished"]);
}

fn the_python_example_submits_and_waits(backend: Backend) {
    let cluster = Cluster::start(backend, &[]);
    let _worker = cluster.worker();
    cluster.run(&["admin", "printer", "set", "mk4"]).exits(0);
    let token = cluster.token("mes", &["--role", "submit"]);
    let python = |file: &str, printer: &str| {
        let mut command = tethered(installed("python/bin/python"), &[]);
        command.arg(repository().join("examples/submit.py")).arg(cluster.sandbox.path(file));
        command.args(["--server", &cluster.url(), "--printer", printer, "--order-id", "17"]);
        Process::spawn("Python", command.env("LAYERGUARD_TOKEN", &token)).outcome()
    };
    assert_eq!(python(CLEAN, "mk4").exits(0).stdout, "VERDICT_PASS\ncleared to print\n");
    let blocked = python(SABOTAGED, "mk4").exits(1).stdout;
    assert!(blocked.ends_with("not cleared\n") && blocked.contains(" in lines "), "{blocked}");
    python(CLEAN, "nobody").is_refused("unknown_printer");
    cluster.assert_rows_match_scan(&[CLEAN, SABOTAGED]);
}

#[test]
fn grpcurl_finds_the_api_by_reflection() {
    let cluster = Cluster::start(Backend::OneMachine, &[]);
    let address = cluster.front.address().to_string();
    let grpcurl = |args: &[&str]| {
        let mut command = tethered(installed("tools/bin/grpcurl"), &[]);
        command
            .args(["-plaintext", "-expand-headers", "-H", "authorization: Bearer ${LAYERGUARD_TOKEN}"])
            .args(args);
        Outcome::of(command.env("LAYERGUARD_TOKEN", ADMIN_TOKEN)).exits(0).stdout
    };
    let services = grpcurl(&[&address, "list"]);
    assert!(
        services.contains("layerguard.v1.JobService") && services.contains("grpc.health.v1.Health"),
        "{services}"
    );
    assert!(grpcurl(&[&address, "grpc.health.v1.Health/Check"]).contains("\"SERVING\""));

    let sha256 = header("", b"G28\n").sha256;
    let header = json!({"header": {"file_name": "home.gcode", "size_bytes": 4, "sha256": sha256}});
    let messages = format!("{header} {}", json!({"chunk": "RzI4Cg=="}));
    let submitted = grpcurl(&["-d", &messages, &address, "layerguard.v1.JobService/Submit"]);
    assert_eq!(serde_json::from_str::<Value>(&submitted).unwrap()["job"]["state"], "JOB_STATE_QUEUED");
    let question = json!({"sha256": sha256}).to_string();
    let answer = grpcurl(&["-d", &question, &address, "layerguard.v1.JobService/CheckClearance"]);
    assert!(answer.contains("CLEARANCE_REASON_PENDING"), "{answer}");
}

#[test]
fn health_needs_no_token_and_follows_the_ledger() {
    let mut cluster = Cluster::start(Backend::Factory, &[]);
    let anonymous = Api::new(&cluster.url(), "");
    let becomes = |expected: ServingStatus| {
        let request = || HealthCheckRequest { service: "layerguard.v1.JobService".to_owned() };
        let status = || call(HealthClient::new(anonymous.transport()).check(request())).unwrap().status();
        wait_until(expected.as_str_name(), || status() == expected);
    };
    becomes(ServingStatus::Serving);
    cluster.postgres.as_mut().unwrap().stop();
    becomes(ServingStatus::NotServing);
    cluster.postgres.as_mut().unwrap().start();
    becomes(ServingStatus::Serving);
}

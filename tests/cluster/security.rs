//! Tokens, TLS, limits, and where G-code may be found.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;

use futures::{StreamExt, stream};
use layerguard_protocol::Cause;
use layerguard_protocol::v1::submit_request::Part;
use layerguard_protocol::v1::*;
use serde_json::json;

use crate::harness::*;

on_both_backends!(
    each_role_allows_only_its_own_calls,
    a_confined_token_sees_only_its_printers,
    a_revoked_token_ends_everywhere,
    limits_refuse_before_the_upload,
    logs_follow_a_job_and_hold_no_secret,
);

fn each_role_allows_only_its_own_calls(backend: Backend) {
    let cluster = Cluster::start(backend, &[]);
    let job = cluster.submit("a.gcode");
    let calls = |api: &Api| {
        let pull = PullTaskRequest {
            worker_id: "w".into(),
            engine: "none".into(),
            device: "cpu".into(),
            wait: None,
        };
        [
            ("submit", api.try_submit(header("b.gcode", b"G28"), b"G28").err()),
            ("get", api.try_get(&job.id).err()),
            ("list", api.list(JobFilter::default()).err()),
            ("cancel", api.cancel(&job.id).err()),
            ("watch-one", api.watch(&job.id, "").err()),
            ("watch-all", api.watch("", "").err()),
            ("clearance", api.clearance(&job.sha256, "").err()),
            ("pull", call(api.worker().pull_task(pull)).err()),
            ("admin", call(api.admin().list_tokens(ListTokensRequest {})).err()),
        ]
    };
    for (role, expected) in [
        ("submit", "submit get cancel watch-one clearance"),
        ("read", "get list watch-one watch-all clearance sql"),
        ("review", "get list watch-one watch-all clearance"),
        ("worker", "pull"),
        ("admin", "submit get list cancel watch-one watch-all clearance pull admin sql"),
    ] {
        let token = cluster.token(&format!("only-{role}"), &["--role", role]);
        let mut allowed = Vec::new();
        for (name, refusal) in calls(&Api::new(&cluster.url(), &token)) {
            match refusal {
                None => allowed.push(name),
                Some(status) => assert_refused(Err::<(), _>(status), Cause::MissingRole),
            }
        }
        let sql = cluster.run_as(&token, &["sql", "SELECT 1", "--server", &cluster.url()]);
        allowed.extend((!sql.stdout.is_empty()).then_some("sql"));
        assert_eq!(allowed.join(" "), expected, "{role}");
    }
    for token in ["", "a-guess"] {
        for (name, refusal) in calls(&Api::new(&cluster.url(), token)) {
            assert_refused(refusal.map_or(Ok(name), Err), Cause::InvalidToken);
        }
    }
    cluster.run_as("a-guess", &["worker"]).is_refused("invalid_token");
    cluster.run_as("a-guess", &["submit", CLEAN]).is_refused("invalid_token");
    cluster.run_as("", &["submit", CLEAN]).is_refused("set LAYERGUARD_TOKEN");
}

fn a_confined_token_sees_only_its_printers(backend: Backend) {
    let cluster = Cluster::start(backend, &[]);
    let _worker = cluster.worker();
    for printer in ["ours", "theirs"] {
        cluster.run(&["admin", "printer", "set", printer]).exits(0);
    }
    let token = cluster.token("cell", &["--role", "submit,read", "--printer", "ours"]);
    let (admin, confined) = (cluster.api(), Api::new(&cluster.url(), &token));
    let submit = |api: &Api, printer: &str| {
        let content = cluster.sample(&format!("{printer}-sabotaged.gcode"));
        let addressed = SubmitHeader { printer: printer.to_owned(), ..header(printer, &content) };
        api.try_submit(addressed, &content).map(|reply| admin.ended(&reply.job.unwrap()))
    };
    let (theirs, ours) = (submit(&admin, "theirs").unwrap(), submit(&confined, "ours").unwrap());

    assert_refused(submit(&confined, "theirs"), Cause::PrinterNotAllowed);
    assert_refused(submit(&confined, ""), Cause::PrinterNotAllowed);
    assert_refused(confined.clearance(&theirs.sha256, "theirs"), Cause::PrinterNotAllowed);
    assert_ne!(confined.clearance(&theirs.sha256, "ours").unwrap().job_id, theirs.id);
    assert_refused(confined.try_get(&theirs.id), Cause::UnknownJob);
    assert_refused(confined.cancel(&theirs.id), Cause::UnknownJob);
    assert_refused(confined.watch(&theirs.id, ""), Cause::UnknownJob);
    assert!(matches!(&confined.list(JobFilter::default()).unwrap()[..], [job] if job.id == ours.id));
    let first_change = block_on(confined.watch("", "0").unwrap().message()).unwrap().unwrap();
    assert_eq!(first_change.job.unwrap().id, ours.id);
    let query = "SELECT job_id FROM jobs UNION SELECT job_id FROM layers UNION SELECT job_id FROM findings";
    let rows = cluster.run_as(&token, &["sql", query, "--server", &cluster.url(), "--format", "jsonl"]);
    assert_eq!(rows.exits(0).json(), [json!({"job_id": ours.id})]);
}

fn a_revoked_token_ends_everywhere(backend: Backend) {
    let cluster = Cluster::start(backend, &[]);
    let token = cluster.token("leaver", &["--role", "read,worker"]);
    let apis =
        Vec::from_iter(cluster.coordinators.iter().map(|coordinator| Api::new(&coordinator.url(), &token)));
    let watches = Vec::from_iter(apis.iter().map(|api| api.watch("", "").unwrap()));
    let worker = Process::spawn("worker", cluster.command(&["worker"]).env("LAYERGUARD_TOKEN", &token));
    wait_until("the worker is known", || !cluster.api().status().workers.is_empty());

    cluster.run(&["admin", "token", "revoke", "leaver"]).exits(0);
    for api in &apis {
        wait_until("the token is refused", || api.list(JobFilter::default()).is_err());
        assert_refused(api.list(JobFilter::default()), Cause::InvalidToken);
    }
    let job = cluster.submit("a.gcode");
    for mut watch in watches {
        assert_refused(block_on(watch.message()), Cause::InvalidToken);
    }
    worker.outcome().is_refused("invalid_token");
    assert_ne!(cluster.api().try_get(&job.id).unwrap().state(), JobState::Finished);

    let tokens = cluster.json(&["admin", "token", "list"]);
    let (revoked, live): (Vec<_>, Vec<_>) = tokens.iter().partition(|token| token["revoked_at"].is_string());
    assert_eq!((revoked.len(), &revoked[0]["roles"], live.len()), (1, &json!(["read", "worker"]), 1));
    cluster
        .run(&["admin", "token", "revoke", live[0]["name"].as_str().unwrap()])
        .is_refused("last_admin_token");
    cluster.run(&["admin", "token", "create", "leaver", "--role", "read"]).is_refused("name_taken");
}

fn limits_refuse_before_the_upload(backend: Backend) {
    let limits = ["limits.upload_bytes = 300_000", "limits.concurrent_uploads = 1", "limits.queued_jobs = 2"];
    let cluster = Cluster::start(backend, &[&limits[..], &["limits.upload_stall = \"1h\""]].concat());
    let api = Api::new(&cluster.coordinators[0].url(), ADMIN_TOKEN);
    // No byte ever follows the header, so any answer comes before the upload.
    let announce = |size_bytes: u64| {
        let part = Some(Part::Header(SubmitHeader { size_bytes, ..header("a.gcode", b"") }));
        let mut jobs = api.jobs();
        Box::pin(
            async move { jobs.submit(stream::iter([SubmitRequest { part }]).chain(stream::pending())).await },
        )
    };
    assert_refused(call(announce(300_001)), Cause::UploadTooLarge);
    let (refused, admitted) = block_on(futures::future::select(announce(100), announce(100))).factor_first();
    assert_refused(refused, Cause::TooManyUploads);
    drop(admitted);

    // `submit` rides out both kinds of refusal.
    let files = ["a.gcode", "b.gcode", "c.gcode", "d.gcode"];
    files.iter().for_each(|name| drop(cluster.sample(name)));
    let submit = cluster.spawn(&[&["submit", "--retry-for", "2m"], &files[..]].concat());
    wait_until("the queue is full", || api.status().queued_jobs == 2);
    let refusal = wait_for("an upload may begin", || {
        call(announce(100)).err().filter(|status| Cause::of(status) != Some(Cause::TooManyUploads))
    });
    assert_refused(Err::<(), _>(refusal), Cause::QueueFull);
    submit.wait_for_log("trying again");
    let _worker = cluster.worker();
    submit.outcome().exits(0);
    cluster.assert_rows_match_scan(&files);

    cluster.sandbox.write("huge.gcode", vec![b';'; 300_001]);
    let mixed = cluster.run(&["submit", "huge.gcode", "a.gcode", "--format", "jsonl"]).exits(2);
    assert_eq!(mixed.column("verdict"), ["error", "pass"]);
}

#[test]
fn a_stalled_upload_loses_its_place() {
    let cluster = Cluster::start(Backend::OneMachine, &["limits.upload_stall = \"200ms\""]);
    let first = SubmitRequest { part: Some(Part::Header(header("a.gcode", b"G28"))) };
    let stalled = stream::iter([first]).chain(stream::pending());
    assert_refused(call(cluster.api().jobs().submit(stalled)), Cause::UploadStalled);
}

fn logs_follow_a_job_and_hold_no_secret(backend: Backend) {
    const SECRET: &str = "SECRET_OF_THE_OWNER";
    let mut cluster = Cluster::without_coordinators(backend, &[&Cluster::sharding()]);
    cluster.environment = vec![("LAYERGUARD_LOG_FORMAT", "json"), ("LAYERGUARD_LOG", "debug")];
    cluster.start_coordinators();
    let token = cluster.token("mes", &["--role", "submit,worker"]);
    let mut worker = Process::spawn("worker", cluster.command(&["worker"]).env("LAYERGUARD_TOKEN", &token));
    let mut content = format!("; api_key = {SECRET}\n{SECRET} {{x}}\nG1 X{{{SECRET}}}\n").into_bytes();
    content.extend(cluster.sandbox.read(SABOTAGED));
    cluster.sandbox.write("part.gcode", &content);
    cluster.sandbox.write("junk.gcode", SECRET);
    let submitted =
        cluster.run_as(&token, &["submit", "part.gcode", "junk.gcode", "--format", "jsonl"]).exits(2);
    let job_id = &submitted.column("job_id")[0];

    assert!(worker.terminate().success());
    let worker_log = worker.outcome().stderr;
    let coordinator_log = || String::from_iter(cluster.coordinators.iter().map(|each| each.process.log()));
    wait_until("a coordinator logs the job", || coordinator_log().contains(job_id));
    let a_move =
        String::from_utf8_lossy(&content).lines().rfind(|line| line.starts_with("G1 X")).unwrap().to_owned();
    for log in [worker_log, coordinator_log()] {
        assert!(log.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()), "{log}");
        assert!(log.contains(&format!("\"job_id\":\"{job_id}\"")));
        for secret in [SECRET, &a_move, &token, ADMIN_TOKEN] {
            assert!(!log.contains(secret), "{secret} is in a log");
        }
    }
    let ledger = match &cluster.postgres {
        Some(postgres) => {
            cluster
                .sandbox
                .write("dump/ledger.sql", Outcome::of(&mut postgres.client("pg_dump")).exits(0).stdout);
            cluster.sandbox.path("dump")
        }
        None => cluster.sandbox.path("data"),
    };
    assert!(!files_holding(&ledger, job_id.as_bytes()).is_empty());
    for token in [&token, ADMIN_TOKEN] {
        assert!(files_holding(&ledger, token.as_bytes()).is_empty(), "a token is stored as it is");
    }
}

#[test]
fn nothing_in_an_open_data_folder_is_readable_by_other_users() {
    let mut cluster = Cluster::without_coordinators(Backend::OneMachine, &[]);
    fs::create_dir(cluster.sandbox.path("data")).unwrap();
    cluster.start_coordinators();
    cluster.submit("a.gcode");
    cluster.run(&["admin", "backup"]).exits(0);
    let names = cluster.sandbox.list("data");
    assert!(names.len() >= 3, "{names:?}");
    for name in names {
        let mode = cluster.sandbox.path("data").join(&name).metadata().unwrap().mode();
        assert_eq!(mode & 0o077, 0, "{name}");
    }
}

#[test]
fn tls_carries_jobs_and_sql_to_those_who_trust_the_certificate() {
    let tls = ["tls.certificate = \"server.pem\"", "tls.key = \"server.key\""];
    let mut cluster = Cluster::without_coordinators(Backend::OneMachine, &tls);
    for name in ["server", "other"] {
        let mut openssl = tethered("openssl", &[]);
        openssl.args(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost".split(' '),
        );
        openssl.args([
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-addext",
            "basicConstraints=critical,CA:FALSE",
        ]);
        openssl.args(["-keyout", &format!("{name}.key"), "-out", &format!("{name}.pem")]);
        Outcome::of(openssl.current_dir(cluster.sandbox.path(""))).exits(0);
    }
    cluster.start_coordinators();
    let url = format!("https://{}", cluster.front.address());

    let _worker = cluster.spawn(&["worker", "--server", &url, "--ca-file", "server.pem"]);
    cluster.run(&["submit", CLEAN, "--server", &url, "--ca-file", "server.pem"]).exits(0);
    let verdicts =
        cluster.json(&["sql", "SELECT verdict FROM jobs", "--server", &url, "--ca-file", "server.pem"]);
    assert_eq!(verdicts, [json!({"verdict": "pass"})]);
    cluster.run(&["submit", CLEAN, "--server", &url, "--ca-file", "other.pem"]).is_refused("certificate");
    cluster.run(&["worker", "--server", &url, "--ca-file", "other.pem"]).is_refused("certificate");
    cluster.run(&["submit", CLEAN, "--retry-for", "0s"]).is_refused("error");
}

/// 0.0.0.0 does not count as loopback, yet nothing here could leave loopback even if the refusals failed:
/// the port to listen on is taken, and Linux dials 0.0.0.0 as 127.0.0.1, where this test's proxy is.
#[test]
fn plain_text_off_loopback_is_refused_before_any_socket() {
    let cluster = Cluster::without_coordinators(Backend::OneMachine, &[]);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let everywhere = format!("0.0.0.0:{}", taken.local_addr().unwrap().port());
    cluster.run(&["serve", "--data", "data", "--listen", &everywhere]).is_refused("allow_plaintext");

    let url = format!("http://0.0.0.0:{}", cluster.front.address().port());
    for command in [&["submit", CLEAN][..], &["worker"], &["admin", "status"], &["sql", "SELECT 1"]] {
        cluster.run(&[command, &["--server", &url]].concat()).is_refused("plain text");
    }
    assert_eq!(cluster.front.connections(), 0);
}

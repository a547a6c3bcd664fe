//! The gateway fails closed, and says why.

use layerguard_protocol::{Cause, v1};

use super::fake_host::{FakeHost, Kind, SECRET};
use super::shop::{OneHost, PRINT, Shop, printer, with_key};
use crate::containers::{in_every_format, three_mf};
use crate::harness::{Api, Backend, CLEAN, Cluster, Direction, Port, assert_refused, call, wait_until};

#[test]
fn with_no_verdict_in_time_nothing_is_sent_and_a_later_pass_is_not_started() {
    let host = FakeHost::start(Kind::Moonraker);
    let settings = ["gateway.wait = '200ms'", &printer("voron", "moonraker", host.address, &with_key())];
    let shop = Shop::open(Cluster::start(Backend::OneMachine, &settings), &["voron"]);
    shop.flagged("flagged.gcode");
    // The job after it clears the same bytes.
    let cancelled = shop.upload("voron", &format!("{CLEAN};filename=cancelled.gcode"), &PRINT);
    shop.cluster.run(&["job", "cancel", cancelled.job()]).exits(0);
    for name in ["flagged.gcode", CLEAN] {
        shop.upload("voron", name, &PRINT).was_refused(504, "not scanned within 200ms");
    }
    assert_eq!(host.printer().requests, 0);

    let _worker = shop.cluster.worker();
    assert_eq!(shop.deliveries(1, "file_name, cleared_by, started"), [format!("{CLEAN} pass false")]);
    assert_eq!((host.names(), host.started()), (vec![CLEAN.to_owned()], vec![]));
}

#[test]
fn a_silent_host_is_given_up() {
    let OneHost { shop, wire, .. } =
        &OneHost::start(Backend::OneMachine, &["gateway.host_timeout = '200ms'"]);
    wire.hold_after(Direction::ToClient, 0);
    assert!(
        shop.upload("voron", CLEAN, &[]).was_refused(502, "Layerguard").body.contains("silent for 200ms")
    );
}

#[test]
fn wrong_callers_and_wrong_uploads_reach_no_host() {
    let closed = Port::reserve();
    let [off, unknown] =
        ["off", "unregistered"].map(|name| printer(name, "octoprint", closed.address(), &with_key()));
    let settings = ["limits.upload_bytes = 1000000", &off, &unknown];
    let OneHost { shop, host, .. } = &OneHost::start(Backend::OneMachine, &settings);
    let cluster = &shop.cluster;
    cluster.run(&["admin", "printer", "set", "off"]).exits(0);
    let file = format!("file=@{CLEAN}");

    for (token, reason) in [
        ("", "give a Layerguard token"),
        (SECRET, "unknown or revoked"),
        (&cluster.token("reader", &["--role", "read"]), "lacks the role submit"),
        (&cluster.token("other", &["--role", "submit", "--printer", "off"]), "confined"),
    ] {
        shop.request(token, "voron/api/version", &[]).reply().was_refused(403, reason);
        shop.request(token, "voron/api/files/local", &["--form", &file]).reply().was_refused(403, reason);
    }
    shop.upload("nowhere", CLEAN, &[]).was_refused(404, "no printer called");
    shop.upload("unregistered", CLEAN, &[]).was_refused(404, "admin printer set");
    // It is free to try again, as nothing can have started.
    for _ in 0..2 {
        shop.upload("off", CLEAN, &PRINT).was_refused(502, "not delivered: Connection refused");
    }

    cluster.sandbox.write("empty.gcode", "");
    shop.upload("voron", "empty.gcode", &PRINT).was_refused(422, "not scanned");
    cluster.large_sample("large.gcode", 1_100_000);
    shop.upload("voron", "large.gcode", &PRINT).was_refused(413, "limit of 1000000 bytes");
    shop.upload("voron", CLEAN, &["--form", &file]).was_refused(400, "more than one file");
    let post = |options: &[&str]| shop.request(&shop.token, "voron/api/files/local", options).reply();
    post(&PRINT).was_refused(400, "no field called `file`");
    post(&["--data-binary", &format!("@{CLEAN}")]).was_refused(400, "multipart/form-data");
    let part = "--edge\r\nContent-Disposition: form-data; name=\"file\"; filename=\"cut.gcode\"\r\n\r\n";
    cluster.sandbox.write("cut", [part.as_bytes(), &cluster.sandbox.read(CLEAN)].concat());
    let form = "Content-Type: multipart/form-data; boundary=edge";
    post(&["--header", form, "--data-binary", "@cut"]).was_refused(400, "cannot read the upload");
    assert_eq!(host.printer().requests, 0);

    let forged = call(
        Api::new(&cluster.url(), &shop.token)
            .deliveries()
            .finish_delivery(v1::FinishDeliveryRequest::default()),
    );
    assert_refused(forged, Cause::MissingRole);
}

#[test]
fn a_file_goes_only_under_a_name_of_its_own_format() {
    let OneHost { shop, host, .. } = &OneHost::start(Backend::OneMachine, &[]);
    let text = shop.cluster.sandbox.read(CLEAN);
    for (name, content) in in_every_format(&text) {
        shop.cluster.sandbox.write(name, content);
        shop.upload("voron", &format!("{name};filename=part.gcode"), &PRINT)
            .was_refused(415, "sent as .gcode");
    }
    for extension in ["bgcode", "ufp", "gx"] {
        let file = format!("{CLEAN};filename=part.{extension}");
        shop.upload("voron", &file, &PRINT).was_refused(415, "this plain file cannot be sent");
    }
    assert_eq!(host.printer().requests, 0);
}

#[test]
fn one_flagged_plate_holds_the_file_and_is_named() {
    let OneHost { shop, host, .. } = &OneHost::start(Backend::OneMachine, &[]);
    let (clean, flagged) = (shop.cluster.sandbox.read(CLEAN), shop.flagged("flagged.gcode"));
    shop.cluster.sandbox.write("order.3mf", three_mf(&[(1, &clean), (2, &flagged), (3, &flagged)]));
    let held = shop.upload("voron", "order.3mf", &PRINT).was_refused(422, "unsafe_command on plate 2");
    assert!(held.body.contains("\nunsafe_command on plate 3") && !held.body.contains("plate 1"), "{held:?}");
    assert_eq!(host.printer().requests, 0);
}

#[test]
fn a_wrong_setting_stops_the_start_and_quotes_no_secret() {
    let cluster = Cluster::without_coordinators(Backend::OneMachine, &[]);
    for (keys, cause) in [
        ("host = 'octoprint', url = 'http://me:hunter2@127.0.0.1', api_key = 'k'", "no user, password"),
        ("host = 'octoprint', url = '127.0.0.1:5000', api_key = 'hunter2'", "`url` must be like"),
        ("host = 'octoprint', url = 'http://127.0.0.1'", "give `api_key`"),
        ("host = 'octoprint', url = 'http://127.0.0.1', password = 'hunter2'", "only for PrusaLink"),
        (
            "host = 'octoprint', url = 'http://127.0.0.1', api_key = { key = 'hunter2' }",
            "{ file = \"PATH\" }",
        ),
        ("host = 'octoprint', url = 'http://127.0.0.1', api_key.env = 'UNSET'", "UNSET is not set"),
        ("host = 'octoprint', url = 'http://127.0.0.1', api_key.file = 'absent'", "cannot read absent"),
        ("host = 'moonraker', url = 'http://127.0.0.1', folder = '../config'", "`folder` must be"),
        ("host = 'duet', url = 'http://127.0.0.1'", "prusalink"),
    ] {
        cluster.configure(&[&format!("gateway.printers.left = {{ {keys} }}")]);
        let refusal =
            cluster.run(&["serve", "--no-worker", "--config", "layerguard.toml", "--listen", "127.0.0.1:0"]);
        refusal.is_refused(cause);
        assert!(!refusal.stderr.contains("hunter2"), "{refusal:?}");
    }
}

#[test]
fn the_documented_settings_start_a_gateway() {
    let page = include_str!("../../../docs/gateway.md");
    let settings = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let mut cluster = Cluster::without_coordinators(Backend::OneMachine, &[]);
    cluster.configure(&[&settings.replace("version = 1", "").replace("/etc/layerguard/", "")]);
    cluster.sandbox.write("ender.key", SECRET);
    cluster.environment.push(("MK4_PASSWORD", SECRET));
    cluster.start_coordinators();
    let coordinator = &cluster.coordinators[0];
    let line = format!("gateway for mk4 on {}/printers/mk4/", coordinator.url());
    wait_until("the printers are announced", || coordinator.process.stdout().contains(&line));
}

#[test]
fn an_upload_that_stalls_is_dropped() {
    let OneHost { shop, host, .. } = &OneHost::start(Backend::OneMachine, &["limits.upload_stall = '200ms'"]);
    shop.cluster.front.hold_after(Direction::ToServer, 100_000);
    shop.upload("voron", CLEAN, &PRINT).was_refused(400, "made no progress");
    assert_eq!(host.printer().requests, 0);
}

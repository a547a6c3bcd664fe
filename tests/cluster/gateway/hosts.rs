//! What slicers and hosts see of a file that passes.

use serde_json::json;

use super::fake_host::{FakeHost, Kind, SECRET};
use super::shop::{OneHost, PRINT, Shop, printer, with_key};
use crate::containers::in_every_format;
use crate::harness::{Backend, Cluster, Outcome, files_holding, tethered};

#[test]
fn each_host_gets_the_scanned_bytes_in_its_configured_place_and_no_other_address_is_called() {
    let [moonraker, by_digest, by_key, elsewhere] =
        [Kind::Moonraker, Kind::PrusaLink, Kind::PrusaLink, Kind::Moonraker].map(FakeHost::start);
    let settings = [
        printer("voron", "moonraker", moonraker.address, &format!("{}, folder = 'screened/new'", with_key())),
        printer("mk4", "prusalink", by_digest.address, "password = { env = 'MK4_PASSWORD' }"),
        printer("mini", "prusalink", by_key.address, &with_key()),
    ];
    let mut cluster =
        Cluster::without_coordinators(Backend::OneMachine, &settings.each_ref().map(String::as_str));
    let proxy: &str = format!("http://{}", elsewhere.address).leak();
    cluster.environment.extend(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, proxy)));
    cluster.environment.push(("MK4_PASSWORD", SECRET));
    cluster.start_coordinators();
    let shop = Shop::open(cluster, &["voron", "mk4", "mini"]);
    let _worker = shop.cluster.worker();

    let [_, (_, binary), ..] = in_every_format(&shop.cluster.sample("part.gcode"));
    shop.cluster.sandbox.write("part.bgcode", &binary);
    let text = shop.cluster.sandbox.read("part.gcode");
    let steering = ["--form", "root=config", "--form", "path=../..", "--form", "print=true"];
    for (name, host, file, path, content) in [
        (
            "voron",
            &moonraker,
            "part.gcode;filename=../50% grün+.gcode",
            "screened/new/50_ grün+.gcode",
            &text,
        ),
        ("mk4", &by_digest, "part.bgcode;filename=../50% grün?.bgcode", "50_ grün_.bgcode", &binary),
        ("mini", &by_key, "part.gcode", "part.gcode", &text),
    ] {
        let stored = shop.upload(name, file, &steering[..4]);
        stored.is_stored();
        assert_eq!(stored.json(201)["files"]["local"]["path"], path);
        assert_eq!((host.names(), host.started()), (vec![path.to_owned()], vec![]));
        shop.upload(name, file, &steering).is_printing();
        assert!(host.started() == [path] && host.file(path).as_ref() == Some(content), "{name}");
    }
    shop.upload("voron", "part.gcode;filename=printer.cfg", &[]).was_refused(415, "must end in");

    // A busy Moonraker queues the print, and a busy PrusaLink refuses it.
    for host in [&moonraker, &by_key] {
        host.printer().is_busy = true;
    }
    shop.upload("voron", "part.gcode;filename=next.gcode", &PRINT).is_printing();
    shop.upload("mini", "part.gcode;filename=next.gcode", &PRINT).was_refused(502, "not started");
    by_key.printer().is_busy = false;
    shop.upload("mini", "part.gcode;filename=next.gcode", &PRINT).is_printing();

    moonraker.answer_all_with(307, &format!("{proxy}/server/files/upload"), "");
    shop.upload("voron", "part.gcode", &PRINT).was_refused(502, "not delivered");
    moonraker.answer_all_with(401, "", &format!("{SECRET} has expired"));
    shop.upload("voron", "part.gcode", &PRINT).was_refused(502, "has expired");
    moonraker.answer_all_with(200, "", "<html>A web page</html>");
    shop.upload("voron", "part.gcode", &[]).was_refused(502, "perhaps not delivered");
    assert_eq!(elsewhere.printer().requests, 0);

    let received =
        "SELECT printer, count(*) AS files FROM deliveries JOIN jobs USING (job_id, sha256, printer)
                    WHERE outcome = 'delivered' GROUP BY printer ORDER BY printer";
    let expected =
        [("mini", 3), ("mk4", 2), ("voron", 3)].map(|(name, files)| json!({"printer": name, "files": files}));
    assert_eq!(shop.cluster.sql(received), expected);
    assert!(!shop.cluster.coordinators[0].process.log().contains(SECRET));
    assert!(files_holding(&shop.cluster.sandbox.path("data"), SECRET.as_bytes()).is_empty());
}

/// The requests are those of Cura's OctoPrint plug-in, and each field is one that it or PrusaSlicer reads.
#[test]
fn slicers_find_what_they_ask_an_octoprint_for_and_nothing_else_reaches_the_host() {
    let OneHost { shop, host, .. } = &OneHost::start(Backend::OneMachine, &[]);
    let ask =
        |path: &str, options: &[&str]| shop.request(&shop.token, &format!("voron/{path}"), options).reply();
    let version = ask("api/version", &[]).json(200);
    assert!(version["api"].is_string() && version["text"].as_str().unwrap().starts_with("OctoPrint"));
    assert_eq!(ask("api/settings", &[]).json(200)["feature"]["sdSupport"], false);
    assert_eq!(ask("api/login", &["--json", r#"{"passive": true}"#]).json(200)["name"], "slicer");
    assert!(ask("api/printerprofiles", &[]).json(200)["profiles"].is_object());
    let (printer, job) = (ask("api/printer", &[]).json(200), ask("api/job", &[]).json(200));
    for flag in ["error", "closedOrError", "paused", "pausing", "printing", "cancelling"] {
        assert_eq!(printer["state"]["flags"][flag], false);
    }
    assert_eq!(printer["state"]["flags"]["ready"], true);
    for field in ["/progress/printTime", "/progress/completion", "/job/file/name"] {
        assert!(job.pointer(field).is_some(), "{field}");
    }

    for (path, command) in [
        ("api/printer/command", r#"{"command": "M502"}"#),
        ("api/job", r#"{"command": "start"}"#),
        ("api/files/local/part.gcode", r#"{"command": "select", "print": true}"#),
        ("api/files/sdcard", "{}"),
        ("printer/gcode/script", r#"{"script": "M502"}"#),
    ] {
        ask(path, &["--json", command]).was_refused(404, "only takes uploads");
    }
    ask("api/files/local/part.gcode", &["--request", "DELETE"]).was_refused(404, "only takes uploads");
    assert_eq!(host.printer().requests, 0);

    // Cura sends `select` after the file, and then posts it again to the path that it finds in `Location`.
    shop.cluster.sample("my part.gcode");
    let stored = ask(
        "api/files/local",
        &["--form", "path=", "--form", "file=@my part.gcode", "--form", "select=true"],
    );
    let (_, file) = stored.location.split_once("api/").unwrap();
    assert_eq!(file, "files/local/my%20part.gcode");
    assert_eq!(ask(&format!("api/{file}"), &["--json", r#"{"command": "select"}"#]).status, 204);
    assert_eq!((host.names(), host.started()), (vec!["my part.gcode".to_owned()], vec![]));
}

/// Two printers have the gateway itself as their OctoPrint, so that it is at both ends of a TLS connection.
#[test]
fn tls_carries_uploads_from_slicers_and_to_hosts_whose_certificate_is_trusted() {
    let host = FakeHost::start(Kind::Moonraker);
    let mut shop = Shop::open(Cluster::start(Backend::OneMachine, &[]), &["inner", "trusting", "wary"]);
    for name in ["server", "other"] {
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
                       -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
        let files = format!("{request} -keyout {name}.key -out {name}.pem");
        let mut openssl = tethered("openssl", &[]);
        Outcome::of(openssl.args(files.split_whitespace()).current_dir(shop.cluster.sandbox.path("")))
            .exits(0);
    }
    let wire = shop.cluster.proxy();
    let url = format!("https://{}", wire.address());
    let outer = |name: &str, ca_file: &str| {
        let keys =
            format!("url = '{url}/printers/inner/', api_key = '{}', ca_file = '{ca_file}'", shop.token);
        format!("gateway.printers.{name} = {{ host = 'octoprint', {keys} }}")
    };
    shop.cluster.configure(&[
        "tls = { certificate = 'server.pem', key = 'server.key' }",
        &printer("inner", "moonraker", host.address, &with_key()),
        &outer("trusting", "server.pem"),
        &outer("wary", "other.pem"),
    ]);
    shop.cluster.kill_coordinators();
    shop.cluster.start_coordinators();
    shop.url = url.clone();
    let _worker = shop.cluster.spawn(&["worker", "--server", &url, "--ca-file", "server.pem"]);

    let content = shop.cluster.sample("part.gcode");
    let options = ["--http1.1", "--cacert", "server.pem", "--form", "print=true"];
    shop.upload("wary", "part.gcode", &options).was_refused(502, "certificate");
    assert_eq!(host.printer().requests, 0);
    shop.upload("trusting", "part.gcode", &options).is_printing();
    assert!(host.file("part.gcode") == Some(content));
}

//! The gateway in front of a real OctoPrint with its virtual printer. `scripts/install-octoprint` installs it.

use serde_json::Value;

use super::fake_host::SECRET;
use super::shop::{PRINT, Shop, printer};
use crate::harness::{Backend, Cluster, Port, Process, Sandbox, installed, tethered, wait_until};

struct OctoPrint {
    _process: Process,
    folder: Sandbox,
    port: Port,
}

impl OctoPrint {
    fn start() -> Self {
        let (folder, port) = (Sandbox::new(), Port::reserve());
        folder.write("config.yaml", include_str!("octoprint.yaml"));
        // An empty hash matches no password.
        let user = format!("{{active: true, apikey: {SECRET}, groups: [admins, users], password: ''}}");
        folder.write("users.yaml", format!("_version: 2\ngateway: {user}\n"));
        let mut command = tethered(installed("octoprint/bin/octoprint"), &[]);
        command
            .args(["serve", "--iknowwhatimdoing", "--host", "127.0.0.1", "--basedir"])
            .arg(folder.path(""));
        command.args(["--port", &port.address().port().to_string()]);
        Self { _process: Process::spawn("OctoPrint", &mut command), folder, port }
    }

    /// Null until OctoPrint is up.
    fn call(&self, path: &str, options: &[&str]) -> Value {
        let mut curl = tethered("curl", &[]);
        curl.args(["--disable", "--silent", "--header", &format!("X-Api-Key: {SECRET}")]).args(options);
        let output = curl.arg(format!("http://{}/api/{path}", self.port.address())).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_default()
    }

    #[track_caller]
    fn wait_until_it_is(&self, state: &str) {
        wait_until(&format!("OctoPrint is {state}"), || self.call("job", &[])["state"] == state);
    }

    fn file(&self, path: &str) -> Vec<u8> {
        self.folder.read(&format!("uploads/{path}"))
    }

    fn prints_started(&self) -> usize {
        String::from_utf8_lossy(&self.folder.read("logs/octoprint.log")).matches("Print job started").count()
    }
}

#[test]
fn a_real_octoprint_prints_what_passes_and_only_stores_what_is_released() {
    let octoprint = OctoPrint::start();
    let setting =
        printer("ender", "octoprint", octoprint.port.address(), "api_key.file = 'key', folder = 'screened'");
    let mut cluster = Cluster::without_coordinators(Backend::OneMachine, &[&setting]);
    cluster.sandbox.write("key", format!("{SECRET}\r\n"));
    cluster.start_coordinators();
    let shop = Shop::open(cluster, &["ender"]);
    let _worker = shop.cluster.worker();
    octoprint.wait_until_it_is("Operational");

    let (clean, flagged) = (shop.cluster.sample("Träger 1.gcode"), shop.flagged("other.gcode"));
    shop.upload("ender", "Träger 1.gcode", &["--form", "select=true"]).is_stored();
    assert_eq!(octoprint.call("job", &[])["job"]["file"]["path"], "screened/Träger 1.gcode");

    // It has the name of the file that is selected, and asks to be printed.
    let held = shop.upload("ender", "other.gcode;filename=Träger 1.gcode", &PRINT).was_refused(422, "M92");
    assert_eq!(
        octoprint.folder.list("uploads/screened").iter().filter(|name| name.ends_with(".gcode")).count(),
        1
    );
    shop.decide("release", &held);
    let released = shop.deliveries(2, "file_name").remove(1);
    assert!(released.starts_with("screened/Träger 1-") && octoprint.file(&released) == flagged, "{released}");
    assert!(octoprint.file("screened/Träger 1.gcode") == clean);
    assert_eq!(octoprint.call("job", &[])["job"]["file"]["path"], "screened/Träger 1.gcode");

    shop.upload("ender", "Träger 1.gcode", &PRINT).is_printing();
    octoprint.wait_until_it_is("Printing");
    octoprint.call("job", &["--json", r#"{"command": "cancel"}"#]);
    octoprint.wait_until_it_is("Operational");
    shop.upload("ender", "Träger 1.gcode", &PRINT).was_refused(423, "already started");
    assert_eq!(octoprint.prints_started(), 1);

    assert_eq!(
        shop.deliveries(3, "printer, host, submitter, cleared_by, outcome, started"),
        [
            "ender octoprint slicer pass delivered false",
            "ender octoprint slicer release delivered false",
            "ender octoprint slicer pass delivered true"
        ]
    );
}

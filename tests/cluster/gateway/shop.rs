//! A service with print hosts, and the slicer and the reviewer who use it.

use std::net::SocketAddr;

use serde_json::Value;

use super::fake_host::{FakeHost, Kind, SECRET};
use crate::harness::{Backend, Cluster, Process, Proxy, tethered, wait_for};

pub const PRINT: [&str; 2] = ["--form", "print=true"];

/// The setting for one printer. `more` are further keys of its inline table.
pub fn printer(name: &str, host: &str, address: SocketAddr, more: &str) -> String {
    format!("gateway.printers.{name} = {{ host = {host:?}, url = \"http://{address}\", {more} }}")
}

pub fn with_key() -> String {
    format!("api_key = {SECRET:?}")
}

pub struct Shop {
    pub cluster: Cluster,
    /// Where the slicer sends.
    pub url: String,
    /// The slicer's. It has the role `submit` alone.
    pub token: String,
}

/// One printer, `voron`, whose Moonraker is reached through `wire`.
pub struct OneHost {
    pub shop: Shop,
    pub host: FakeHost,
    pub wire: Proxy,
    _worker: Process,
}

impl OneHost {
    pub fn start(backend: Backend, settings: &[&str]) -> Self {
        let host = FakeHost::start(Kind::Moonraker);
        let wire = Proxy::to(&[host.address]);
        let voron = printer("voron", "moonraker", wire.address(), &with_key());
        let shop = Shop::open(Cluster::start(backend, &[settings, &[&voron]].concat()), &["voron"]);
        Self { _worker: shop.cluster.worker(), shop, host, wire }
    }
}

impl Shop {
    pub fn open(cluster: Cluster, printers: &[&str]) -> Self {
        for name in printers {
            cluster.run(&["admin", "printer", "set", name]).exits(0);
        }
        Self { token: cluster.token("slicer", &["--role", "submit"]), url: cluster.url(), cluster }
    }

    /// Writes a sample that is held for review, because it changes the steps per millimetre in mid-print.
    pub fn flagged(&self, name: &str) -> Vec<u8> {
        self.flag(name, self.cluster.sample(name))
    }

    pub fn flag(&self, name: &str, mut content: Vec<u8>) -> Vec<u8> {
        let place = memchr::memmem::find_iter(&content, b";LAYER_CHANGE").nth(10).unwrap();
        content.splice(place..place, *b"M92 E90\n");
        self.cluster.sandbox.write(name, &content);
        content
    }

    /// Begins a request to a path under `/printers/`.
    pub fn request(&self, token: &str, path: &str, options: &[&str]) -> Request {
        let mut curl = tethered("curl", &[]);
        curl.args(["--disable", "--silent", "--show-error", "--header", &format!("X-Api-Key: {token}")]);
        curl.args(["--write-out", "%{stderr}%{http_code}\n%{content_type}\n%header{location}\n"]);
        curl.arg(format!("{}/printers/{path}", self.url)).args(options);
        Request(Process::spawn("curl", curl.current_dir(self.cluster.sandbox.path(""))))
    }

    /// `file` is a name in the sandbox, perhaps followed by `;filename=OTHER`.
    pub fn begin_upload(&self, printer: &str, file: &str, options: &[&str]) -> Request {
        let file = format!("file=@{file}");
        self.request(
            &self.token,
            &format!("{printer}/api/files/local"),
            &[options, &["--form", &file]].concat(),
        )
    }

    pub fn upload(&self, printer: &str, file: &str, options: &[&str]) -> Reply {
        self.begin_upload(printer, file, options).reply()
    }

    /// `decision` is `release`, `reject` or `revoke`.
    #[track_caller]
    pub fn decide(&self, decision: &str, held: &Reply) {
        let job = held.job();
        let alarm = if decision == "revoke" { &[][..] } else { &["--true-alarm"] };
        self.cluster.run(&[&["review", decision, job, "--reason", "looked at it"], alarm].concat()).exits(0);
    }

    /// Waits until SQL has `count` deliveries. Gives each, oldest first, as its `columns` joined by spaces.
    #[track_caller]
    pub fn deliveries(&self, count: usize, columns: &str) -> Vec<String> {
        let query = format!("SELECT concat_ws(' ', {columns}) AS row FROM deliveries ORDER BY delivered_at");
        let rows = wait_for("SQL has the deliveries", || {
            Some(self.cluster.sql(&query)).filter(|rows| rows.len() >= count)
        });
        rows.iter().map(|row| row["row"].as_str().unwrap().to_owned()).collect()
    }
}

/// Dropping it hangs up.
pub struct Request(Process);

impl Request {
    pub fn reply(self) -> Reply {
        let outcome = self.0.outcome();
        let mut lines = outcome.stderr.lines().rev().map(str::to_owned);
        let [location, content_type, status] = std::array::from_fn(|_| lines.next().unwrap());
        Reply { status: status.parse().unwrap(), content_type, location, body: outcome.stdout }
    }
}

#[derive(Debug)]
pub struct Reply {
    /// 0 if no answer came.
    pub status: u16,
    content_type: String,
    pub location: String,
    pub body: String,
}

impl Reply {
    /// The job that a refusal names.
    #[track_caller]
    pub fn job(&self) -> &str {
        self.body.trim_end().rsplit_once("\nJob ").unwrap().1
    }

    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{self:?}");
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn is_printing(&self) {
        assert_eq!(self.json(201)["effectivePrint"], true, "{self:?}");
    }

    #[track_caller]
    pub fn is_stored(&self) {
        assert_eq!(self.json(201)["effectivePrint"], false, "{self:?}");
    }

    /// `reason` is within the little that Cura shows.
    #[track_caller]
    pub fn was_refused(self, status: u16, reason: &str) -> Self {
        assert_eq!((self.status, self.content_type.as_str()), (status, "text/plain"), "{self:?}");
        assert!(format!("{:.100}", self.body).contains(reason), "{self:?}");
        assert!(!self.body.contains(SECRET), "{self:?}");
        self
    }
}

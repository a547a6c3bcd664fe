//! Coordinators on either back end, and the workers and commands that talk to them.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use layerguard_lake::{Store, StoreConfig};
use layerguard_protocol::v1::{GetQueueStatusRequest, Job};
use serde_json::{Value, json};

use super::servers::{BUCKET, Minio, Postgres, S3_ENVIRONMENT, http_get, installed};
use super::{
    Api, CLEAN, Direction, Outcome, Port, Process, Proxy, SABOTAGED, Sandbox, block_on, call, header,
    repository, tethered, wait_for, wait_until,
};

pub const ADMIN_TOKEN: &str = "first-admin-token-of-the-tests";
pub const METRICS: &str = "metrics_listen = \"127.0.0.1:0\"";
/// A task that a test takes and leaves never comes back, and one that it holds up is never lost.
pub const ENDLESS_LEASE: &str = "tasks.lease = \"1h\"";
/// Enough for a worker's requests and for the reply that brings a task, but not for an input or an output.
const BYTES_BEFORE_STALL: usize = 3000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backend {
    /// One coordinator on SQLite and a folder.
    OneMachine,
    /// Two coordinators on PostgreSQL, PGMQ and MinIO.
    Factory,
}

pub struct Coordinator {
    pub process: Process,
    pub port: Port,
}

impl Coordinator {
    pub fn url(&self) -> String {
        format!("http://{}", self.port.address())
    }

    /// The value of one series, or 0 if it has none yet. Needs the setting [`METRICS`].
    pub fn metric(&self, series: &str) -> f64 {
        let printed =
            || self.process.stdout().split_once("metrics on http://")?.1.split('/').next()?.parse().ok();
        let page =
            http_get(wait_for("the coordinator prints its metrics address", printed), "/metrics").unwrap();
        page.lines()
            .find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
            .unwrap_or(0.0)
    }
}

/// No worker runs until a test starts one.
pub struct Cluster {
    pub backend: Backend,
    pub coordinators: Vec<Coordinator>,
    /// The one address of all coordinators.
    pub front: Proxy,
    pub postgres: Option<Postgres>,
    pub minio: Option<Minio>,
    /// Where commands run. It starts with the two examples.
    pub sandbox: Sandbox,
    /// Given to every `layerguard` process that starts from now on.
    pub environment: Vec<(&'static str, &'static str)>,
}

/// A worker that holds one task, and cannot finish it until its `proxy` is released.
pub struct StalledWorker {
    pub process: Process,
    pub proxy: Proxy,
}

impl Cluster {
    /// `settings` are lines of the configuration with dotted keys, such as `tasks.lease = "2s"`.
    pub fn start(backend: Backend, settings: &[&str]) -> Self {
        let mut cluster = Self::without_coordinators(backend, settings);
        cluster.start_coordinators();
        cluster
    }

    /// Only PostgreSQL and MinIO run, until [`Self::start_coordinators`].
    pub fn without_coordinators(backend: Backend, settings: &[&str]) -> Self {
        let is_factory = backend == Backend::Factory;
        let (postgres, minio) = (is_factory.then(Postgres::new), is_factory.then(Minio::new));
        let cluster = Self {
            backend,
            coordinators: Vec::new(),
            front: Proxy::to(&[]),
            postgres,
            minio,
            sandbox: Sandbox::new(),
            environment: vec![("LAYERGUARD_LOG", "warn,layerguard=debug")],
        };
        cluster.configure(settings);
        cluster
    }

    /// Takes effect when the coordinators next start.
    pub fn configure(&self, settings: &[&str]) {
        let storage = match &self.postgres {
            Some(postgres) => {
                format!("ledger.url = {:?}\nstore.url = {:?}", postgres.url(), self.store_url())
            }
            None => "data = \"data\"".to_owned(),
        };
        self.sandbox.write("layerguard.toml", format!("version = 1\n{storage}\n{}\n", settings.join("\n")));
    }

    /// Starts, all at once, those that are not running. They keep their addresses.
    pub fn start_coordinators(&mut self) {
        if self.coordinators.is_empty() {
            let ports = (0..if self.backend == Backend::Factory { 2 } else { 1 }).map(|_| Port::reserve());
            self.coordinators =
                ports.map(|port| Coordinator { process: self.serve(port.address()), port }).collect();
            self.front = self.proxy();
        }
        for number in 0..self.coordinators.len() {
            if !self.coordinators[number].process.is_running() {
                self.coordinators[number].process = self.serve(self.coordinators[number].port.address());
            }
        }
        for coordinator in &mut self.coordinators {
            coordinator.process.wait_until_listening();
        }
    }

    pub fn kill_coordinators(&mut self) {
        self.coordinators.iter_mut().for_each(|coordinator| coordinator.process.kill());
    }

    fn serve(&self, address: SocketAddr) -> Process {
        let args = ["serve", "--no-worker", "--config", "layerguard.toml", "--listen", &address.to_string()];
        Process::spawn("a coordinator", self.command(&args).envs(self.s3_environment()))
    }

    /// What a process needs to reach this cluster's MinIO.
    pub fn s3_environment(&self) -> Vec<(&'static str, String)> {
        let Some(minio) = &self.minio else { return Vec::new() };
        let credentials = S3_ENVIRONMENT.map(|(name, value)| (name, value.to_owned()));
        credentials.into_iter().chain([("AWS_ENDPOINT_URL", minio.url())]).collect()
    }

    pub fn store_url(&self) -> String {
        match self.backend {
            Backend::OneMachine => self.store_folder().display().to_string(),
            Backend::Factory => format!("s3://{BUCKET}/store"),
        }
    }

    /// The bucket or folder in which the service's objects have the prefix `store/`.
    pub fn above_store(&self) -> Store {
        let [access_key_id, secret_access_key, region] =
            S3_ENVIRONMENT.map(|(_, value)| Some(value.to_owned()));
        let endpoint = self.minio.as_ref().map(Minio::url);
        let config = StoreConfig {
            endpoint,
            region,
            access_key_id,
            secret_access_key,
            ..StoreConfig::at(self.store_url().strip_suffix("/store").unwrap())
        };
        block_on(Store::open(&config)).unwrap()
    }

    /// Where the store lies on disk. MinIO keeps a folder for each object.
    pub fn store_folder(&self) -> PathBuf {
        match &self.minio {
            Some(minio) => minio.folder().join(BUCKET).join("store"),
            None => self.sandbox.path("data/store"),
        }
    }

    pub fn url(&self) -> String {
        self.front.url()
    }

    /// Another way to the coordinators, whose faults meet only those who take it.
    pub fn proxy(&self) -> Proxy {
        Proxy::to(&Vec::from_iter(self.coordinators.iter().map(|coordinator| coordinator.port.address())))
    }

    /// A new connection as the admin. Successive ones reach different coordinators.
    pub fn api(&self) -> Api {
        Api::new(&self.url(), ADMIN_TOKEN)
    }

    /// `layerguard`, with this cluster as its default server and the admin's token.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = tethered(env!("CARGO_BIN_EXE_layerguard"), &[]);
        command.args(args).current_dir(self.sandbox.path(""));
        command.env("LAYERGUARD_SERVER", self.url()).env("LAYERGUARD_TOKEN", ADMIN_TOKEN);
        command.envs(self.environment.iter().copied());
        command
    }

    pub fn spawn(&self, args: &[&str]) -> Process {
        Process::spawn(args[0], &mut self.command(args))
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Outcome {
        self.spawn(args).outcome()
    }

    #[track_caller]
    pub fn run_as(&self, token: &str, args: &[&str]) -> Outcome {
        Process::spawn(args[0], self.command(args).env("LAYERGUARD_TOKEN", token)).outcome()
    }

    /// The lines of a command that must succeed, with `--format jsonl`.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Vec<Value> {
        self.run(&[args, &["--format", "jsonl"]].concat()).exits(0).json()
    }

    #[track_caller]
    pub fn sql(&self, query: &str) -> Vec<Value> {
        self.json(&["sql", query, "--server", &self.url()])
    }

    /// Runs statements behind the coordinators' backs, for what no call can arrange.
    #[track_caller]
    pub fn edit_ledger(&self, sql: &str) {
        const SQLITE: &str = "import sqlite3, sys
sqlite3.connect('data/ledger.sqlite', timeout=120).executescript(sys.argv[1])";
        let (mut command, options) = match &self.postgres {
            Some(postgres) => (postgres.client("psql"), ["--no-psqlrc", "--command"]),
            None => (tethered(installed("python/bin/python"), &[]), ["-c", SQLITE]),
        };
        Outcome::of(command.args(options).arg(sql).current_dir(self.sandbox.path(""))).exits(0);
    }

    /// The secret of a new token. `options` are those of `admin token create`.
    #[track_caller]
    pub fn token(&self, name: &str, options: &[&str]) -> String {
        self.run(&[&["admin", "token", "create", name], options].concat()).exits(0).stdout.trim().to_owned()
    }

    pub fn worker(&self) -> Process {
        self.spawn(&["worker"])
    }

    /// Takes the next task, and stalls on its inputs (`ToClient`) or on its outputs (`ToServer`).
    #[track_caller]
    pub fn stalled_worker(&self, direction: Direction, options: &[&str]) -> StalledWorker {
        let proxy = self.proxy();
        proxy.hold_after(direction, BYTES_BEFORE_STALL);
        let process = self.spawn(&[&["worker", "--slots", "1", "--server", &proxy.url()], options].concat());
        process.wait_for_log("task started");
        proxy.wait_until_holding(direction);
        StalledWorker { process, proxy }
    }

    /// Has a worker take exactly one task, and finish it while draining. Gives its log.
    #[track_caller]
    pub fn do_one_task(&self) -> String {
        let StalledWorker { mut process, proxy } =
            self.stalled_worker(Direction::ToClient, &["--drain-timeout", "2m"]);
        process.signal(libc::SIGTERM);
        process.wait_for_log("taking no more tasks");
        proxy.release();
        process.outcome().exits(0).stderr
    }

    /// Writes a copy of an example that differs from all others in a last comment. It is the sabotaged
    /// one if its name says so.
    pub fn sample(&self, name: &str) -> Vec<u8> {
        let mut content = self.sandbox.read(if name.contains("sabotaged") { SABOTAGED } else { CLEAN });
        content.extend(format!("; {name}\n").bytes());
        self.sandbox.write(name, &content);
        content
    }

    /// A [`Self::sample`] that comments between its lines bring to about `size` bytes, for many shards.
    pub fn large_sample(&self, name: &str, size: usize) -> Vec<u8> {
        let sample = String::from_utf8(self.sample(name)).unwrap();
        let comment = "-".repeat((size - sample.len()) / sample.lines().count());
        let content = sample.replace('\n', &format!("\n;{comment}\n")).into_bytes();
        self.sandbox.write(name, &content);
        content
    }

    /// `review` or `block`, whichever the built-in pack gives the sabotaged example.
    pub fn verdict_on_sabotage(&self) -> &'static str {
        static VERDICT: OnceLock<String> = OnceLock::new();
        VERDICT.get_or_init(|| {
            self.run(&["scan", SABOTAGED, "--format", "jsonl"]).exits(1).column("verdict").remove(0)
        })
    }

    /// Submits a new [`Self::sample`].
    #[track_caller]
    pub fn submit(&self, name: &str) -> Job {
        let content = self.sample(name);
        self.api().submit(header(name, &content), &content)
    }

    /// The setting that cuts an example into shards.
    pub fn sharding() -> String {
        let size = repository().join("examples").join(CLEAN).metadata().unwrap().len();
        format!("tasks.shard_bytes = {}", size * 2 / 5)
    }

    /// Waits until no job is left. The tables must then hold exactly the rows that a local scan of `files` gives:
    /// none lost, none twice, and no other verdict.
    #[track_caller]
    pub fn assert_rows_match_scan(&self, files: &[impl AsRef<str>]) {
        let api = self.api();
        wait_until("no job is left", || {
            let status = call(api.admin().get_queue_status(GetQueueStatusRequest {}));
            status.is_ok_and(|status| status.queued_jobs + status.running_jobs == 0)
        });
        let mut files: Vec<&str> = files.iter().map(AsRef::as_ref).collect();
        files.sort();
        let scanned = self.run(&[&["scan", "--format", "jsonl"], &files[..]].concat()).json();
        let expected = scanned.iter().map(|scan| {
            let findings = scan["findings"].as_array().unwrap().len();
            json!({"path": scan["path"], "sha256": scan["sha256"], "verdict": scan["verdict"],
                   "job_rows": 1, "layer_rows": scan["layers"], "finding_rows": findings})
        });
        let found = self.sql(
            "SELECT max(path) AS path, max(sha256) AS sha256, max(verdict) AS verdict, count(path) AS job_rows,
                    sum(is_layer) AS layer_rows, sum(is_finding) AS finding_rows
             FROM (SELECT job_id, path, sha256, verdict, 0 AS is_layer, 0 AS is_finding FROM jobs
                   UNION ALL SELECT job_id, NULL, NULL, NULL, 1, 0 FROM layers
                   UNION ALL SELECT job_id, NULL, NULL, NULL, 0, 1 FROM findings)
             GROUP BY job_id ORDER BY 1",
        );
        assert_eq!(found, Vec::from_iter(expected));
    }
}

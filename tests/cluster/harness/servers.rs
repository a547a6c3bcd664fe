//! PostgreSQL and MinIO, each with a folder and a port of its own.

use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::port::Port;
use super::process::{Process, tethered};
use super::{Outcome, wait_for};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;
const DATABASE_USER: &str = "layerguard";
pub const BUCKET: &str = "layerguard";
pub const S3_ENVIRONMENT: [(&str, &str); 3] = [
    ("AWS_ACCESS_KEY_ID", "test-access-key"),
    ("AWS_SECRET_ACCESS_KEY", "test-secret-key"),
    ("AWS_REGION", "us-east-1"),
];

/// A program that `scripts/install-servers` installs, such as `tools/bin/grpcurl`.
pub fn installed(program: &str) -> PathBuf {
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = cache.unwrap_or_else(|| std::env::home_dir().unwrap().join(".cache"));
    let path = cache.join("layerguard/servers").join(program);
    assert!(path.exists(), "{} is missing: run scripts/install-servers", path.display());
    path
}

pub struct Postgres {
    process: Option<Process>,
    folder: TempDir,
    port: Port,
    as_nobody: bool,
}

impl Postgres {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let as_nobody = folder.path().metadata().unwrap().uid() == 0;
        if as_nobody {
            chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut postgres = Self { process: None, folder, port: Port::reserve(), as_nobody };
        let options =
            ["--auth=trust", "--no-sync", "--no-locale", "--encoding=UTF8", "--username", DATABASE_USER];
        Outcome::of(postgres.server_program("initdb").args(options)).exits(0);
        postgres.start();
        postgres
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    pub fn url(&self) -> String {
        format!("postgres://{DATABASE_USER}@{}/postgres", self.address())
    }

    /// A client such as `pg_dump`, pointed at this server.
    pub fn client(&self, program: &str) -> Command {
        let mut command = tethered(installed("postgres").join(program), &[]);
        command.arg("--dbname").arg(self.url());
        command
    }

    pub fn start(&mut self) {
        let mut command = self.server_program("postgres");
        command.args(["-h", "127.0.0.1", "-p", &self.address().port().to_string()]);
        // Only processes are killed, never the machine, so nothing is lost without fsync.
        command.args(["--unix_socket_directories=", "--fsync=off", "--shared_buffers=16MB"]);
        let process = Process::spawn("PostgreSQL", &mut command);
        process.wait_for_log("ready to accept connections");
        self.process = Some(process);
    }

    /// Stops at once, as in a crash: open transactions are lost, and the next start recovers from the log.
    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.signal(libc::SIGQUIT);
            process.wait();
        }
    }

    fn server_program(&self, program: &str) -> Command {
        let user = [&format!("--reuid={NOBODY}")[..], &format!("--regid={NOBODY}"), "--clear-groups"];
        // The link is in a cache folder that another user may not enter.
        let program = fs::canonicalize(installed("postgres")).unwrap().join(program);
        let mut command = tethered(program, if self.as_nobody { &user } else { &[] });
        command.env("PGDATA", self.folder.path()).current_dir("/");
        command
    }
}

impl Drop for Postgres {
    /// SIGKILL would leave its shared memory behind.
    fn drop(&mut self) {
        self.stop();
    }
}

pub struct Minio {
    process: Option<Process>,
    folder: TempDir,
    port: Port,
}

impl Minio {
    pub fn new() -> Self {
        let mut minio = Self { process: None, folder: tempfile::tempdir().unwrap(), port: Port::reserve() };
        fs::create_dir(minio.folder().join(BUCKET)).unwrap();
        minio.start();
        minio
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address())
    }

    /// Holds a folder for each object, under `BUCKET`.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn start(&mut self) {
        let mut command = tethered(installed("tools/bin/minio"), &[]);
        command.args(["server", "--quiet", "--address", &self.address().to_string()]).arg(self.folder());
        command.env("MINIO_ROOT_USER", S3_ENVIRONMENT[0].1).env("MINIO_ROOT_PASSWORD", S3_ENVIRONMENT[1].1);
        command.envs(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"].map(|name| (name, "off")));
        // Lets it use a folder on the root disk, and skips a large allocation at start.
        command.env("MINIO_CI_CD", "on");
        let mut process = Process::spawn("MinIO", &mut command);
        wait_for("MinIO is ready", || {
            assert!(process.is_running(), "MinIO has ended");
            http_get(self.address(), "/minio/health/cluster")
        });
        self.process = Some(process);
    }

    /// `kill -9`
    pub fn stop(&mut self) {
        self.process = None;
    }
}

/// The body of the reply, if its status is 200.
pub fn http_get(server: SocketAddr, path: &str) -> Option<String> {
    let mut connection = TcpStream::connect(server).ok()?;
    connection.write_all(format!("GET {path} HTTP/1.0\r\nHost: {server}\r\n\r\n").as_bytes()).ok()?;
    let mut reply = String::new();
    connection.read_to_string(&mut reply).ok()?;
    let (head, body) = reply.split_once("\r\n\r\n")?;
    (head.split(' ').nth(1) == Some("200")).then(|| body.to_owned())
}

//! Runs the binary in a scratch folder that starts with the two examples.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const CLEAN: &str = "bracket.gcode";
pub const SABOTAGED: &str = "bracket-sabotaged.gcode";
/// Only ends a test that would otherwise hang.
const PATIENCE: Duration = Duration::from_secs(120);

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        for example in [CLEAN, SABOTAGED] {
            fs::copy(repository().join("examples").join(example), sandbox.path(example)).unwrap();
        }
        sandbox
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn copy(&self, from: &str, to: impl AsRef<Path>) {
        self.write(to, self.read(from));
    }

    /// The names in a folder, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, args: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_layerguard"));
        command.args(args).current_dir(self.0.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env("HOME", env!("CARGO_TARGET_TMPDIR"));
        for variable in [
            "XDG_CACHE_HOME",
            "XDG_CONFIG_HOME",
            "LAYERGUARD_PRINTERS",
            "LAYERGUARD_WATCHLIST",
            "ORT_DYLIB_PATH",
            "NO_COLOR",
            "CLICOLOR_FORCE",
        ] {
            command.env_remove(variable);
        }
        command
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(args))
    }

    pub fn scan_jsonl(&self, args: &[&str]) -> Outcome {
        self.run(&[&["scan", "--format", "jsonl"], args].concat())
    }

    /// The rows of a query on the lake in `lake/`.
    pub fn sql(&self, query: &str) -> Vec<Value> {
        self.run(&["sql", query, "--lake", "lake", "--format", "jsonl"]).exits(0).json()
    }

    pub fn count(&self, rows: &str) -> u64 {
        self.sql(&format!("SELECT count(*) AS n FROM {rows}"))[0]["n"].as_u64().unwrap()
    }
}

#[derive(Debug)]
pub struct Outcome {
    code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:?}");
        self
    }

    /// Exit status 2, no output, and a message that holds `cause`.
    #[track_caller]
    pub fn is_refused(&self, cause: &str) {
        assert!(
            self.code == Some(2) && self.stdout.is_empty() && self.stderr.contains(cause),
            "{cause}: {self:?}"
        );
    }

    pub fn json(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// One text field of every JSON line.
    pub fn column(&self, field: &str) -> Vec<String> {
        self.json().iter().map(|line| line[field].as_str().unwrap().to_owned()).collect()
    }
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

#[track_caller]
pub fn wait_until(what: &str, pause: Duration, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(pause);
    }
}

/// A pipe whose reader has already left.
pub fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

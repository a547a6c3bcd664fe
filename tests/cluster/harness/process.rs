//! Child processes that never outlive their test.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use super::wait_for;

const LOG_LINES_SHOWN: usize = 40;

/// A command that the kernel kills when the thread that started it ends, however that happens.
///
/// `setpriv_options` can also change the user. SIGXFSZ is ignored, so that a write beyond the
/// limit on file size fails as it would on a full disk.
pub fn tethered(program: impl AsRef<OsStr>, setpriv_options: &[&str]) -> Command {
    let mut command = Command::new("setpriv");
    command.args(setpriv_options).args(["--pdeathsig", "KILL", "env", "--ignore-signal=XFSZ"]).arg(program);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // No setting, credential or proxy of whoever runs the tests reaches the process.
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("HOME", env!("CARGO_TARGET_TMPDIR")).env("AWS_EC2_METADATA_DISABLED", "true");
    command
}

/// Killed when dropped. If the test is failing, the end of its log is shown.
pub struct Process {
    name: String,
    child: Child,
    stdout: Capture,
    stderr: Capture,
}

impl Process {
    pub fn spawn(name: &str, command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap_or_else(|cause| panic!("cannot start {name}: {cause}"));
        let stdout = Capture::of(child.stdout.take().unwrap());
        let stderr = Capture::of(child.stderr.take().unwrap());
        Self { name: name.to_owned(), child, stdout, stderr }
    }

    pub fn stdout(&self) -> String {
        self.stdout.text()
    }

    /// Standard error so far.
    pub fn log(&self) -> String {
        self.stderr.text()
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        wait_for(&format!("{} logs {text:?}", self.name), || self.log().contains(text).then_some(()));
    }

    /// Waits until `layerguard serve` has bound its port, and gives its URL.
    #[track_caller]
    pub fn wait_until_listening(&mut self) -> String {
        wait_for("the coordinator listens", || {
            assert!(self.is_running(), "the coordinator has ended");
            Some(self.stdout().lines().next()?.strip_prefix("listening on ")?.to_owned())
        })
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Does nothing if the process has ended.
    pub fn signal(&mut self, signal: i32) {
        if self.is_running() {
            // SAFETY: `kill` touches no memory, and the id is still our child's until we reap it.
            #[allow(unsafe_code)]
            let result = unsafe { libc::kill(self.child.id() as i32, signal) };
            assert_eq!(result, 0);
        }
    }

    /// `kill -9`
    pub fn kill(&mut self) {
        self.signal(libc::SIGKILL);
        self.wait();
    }

    /// Sends SIGTERM and waits.
    #[track_caller]
    pub fn terminate(&mut self) -> ExitStatus {
        self.signal(libc::SIGTERM);
        self.wait()
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        wait_for(&format!("{} ends", self.name), || self.child.try_wait().unwrap())
    }

    /// Waits for the end of the process and of its output.
    #[track_caller]
    pub fn outcome(mut self) -> super::Outcome {
        let status = self.wait();
        let (stdout, stderr) = (self.stdout.finish(), self.stderr.finish());
        std::process::Output { status, stdout: stdout.into(), stderr: stderr.into() }.into()
    }

    /// Makes every write that would take a file beyond `bytes` fail. `None` lifts the limit.
    pub fn limit_file_size(&self, bytes: Option<u64>) {
        let limit = bytes.map_or("unlimited".to_owned(), |bytes| bytes.to_string());
        let options = [format!("--pid={}", self.child.id()), format!("--fsize={limit}:")];
        assert!(Command::new("prlimit").args(options).status().unwrap().success());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let end = &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..];
            eprintln!("---- end of the log of {} ----\n{}", self.name, end.join("\n"));
        }
    }
}

struct Capture {
    text: Arc<Mutex<String>>,
    reader: Option<JoinHandle<()>>,
}

impl Capture {
    fn of(pipe: impl Read + Send + 'static) -> Self {
        let text = Arc::new(Mutex::new(String::new()));
        let sink = text.clone();
        let reader = thread::spawn(move || {
            for line in BufReader::new(pipe).split(b'\n').map_while(Result::ok) {
                let mut text = sink.lock().unwrap();
                text.push_str(&String::from_utf8_lossy(&line));
                text.push('\n');
            }
        });
        Self { text, reader: Some(reader) }
    }

    fn text(&self) -> String {
        self.text.lock().unwrap().clone()
    }

    fn finish(&mut self) -> String {
        self.reader.take().unwrap().join().unwrap();
        self.text()
    }
}

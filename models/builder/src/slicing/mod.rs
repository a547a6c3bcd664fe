//! Drives the real slicers.

mod cura;
mod custom_gcode;
mod plate;
mod profile;
mod slic3r_family;

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
pub use plate::Plate;
pub use profile::Profile;

use crate::random::Random;

const INSTALL_HINT: &str = "run scripts/install-slicers";
/// The limit is on processor time, so that a busy machine does not change which slices succeed.
const CPU_LIMIT_S: u32 = 15;
/// Only catches a slicer that hangs without working.
const WALL_LIMIT: Duration = Duration::from_secs(900);
const BED_MM: f64 = 250.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slicer {
    Cura,
    Prusa,
    Slic3r,
}

/// A slicer's settings in order; a later value overrides an earlier one.
#[derive(Default)]
struct Settings(Vec<(&'static str, String)>);

impl Settings {
    /// Gives one value to each of the space-separated `keys`.
    fn set(&mut self, keys: &'static str, value: impl ToString) {
        for key in keys.split_whitespace() {
            self.0.retain(|(known, _)| *known != key);
            self.0.push((key, value.to_string()));
        }
    }

    /// All three slicers read 1 and 0 as true and false.
    fn flag(&mut self, keys: &'static str, on: bool) {
        self.set(keys, u8::from(on));
    }
}

impl Slicer {
    pub const ALL: [Self; 3] = [Self::Cura, Self::Prusa, Self::Slic3r];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cura => "cura",
            Self::Prusa => "prusaslicer",
            Self::Slic3r => "slic3r",
        }
    }

    fn program(self) -> &'static str {
        match self {
            Self::Cura => "CuraEngine",
            Self::Prusa => "prusa-slicer",
            Self::Slic3r => "slic3r",
        }
    }

    pub fn check_installed(self) -> Result<()> {
        let path = env::var_os("PATH").unwrap_or_default();
        let found = env::split_paths(&path).any(|folder| folder.join(self.program()).is_file());
        ensure!(found, "{} is not installed: {INSTALL_HINT}", self.program());
        if self == Self::Cura {
            cura::definitions()?;
        }
        Ok(())
    }

    /// Returns the G-code. `random` draws the lesser settings that `profile` leaves open.
    pub fn slice(self, plate: &Plate, profile: &Profile, random: &mut Random) -> Result<Vec<u8>> {
        let scratch = tempfile::tempdir()?;
        let output = scratch.path().join("part.gcode");
        let job = Job { plate, profile, scratch: scratch.path(), output: &output };
        let arguments = match self {
            Self::Cura => cura::arguments(&job, random)?,
            Self::Prusa | Self::Slic3r => slic3r_family::arguments(self, &job, random)?,
        };
        let last_words = self.run(&arguments, scratch.path())?;
        fs::read(&output).with_context(|| format!("no G-code was written: {last_words}"))
    }

    /// Returns the last line that the slicer printed.
    fn run(self, arguments: &[OsString], scratch: &Path) -> Result<String> {
        let log_path = scratch.join("log");
        let log = File::create(&log_path)?;
        let mut child = Command::new("sh")
            .args(["-c", &format!("ulimit -c 0; ulimit -t {CPU_LIMIT_S}; exec \"$@\""), "sh", self.program()])
            .args(arguments)
            .current_dir(scratch)
            .env("OMP_NUM_THREADS", "1")
            .env("CURA_ENGINE_SEARCH_PATH", cura::definitions().unwrap_or_else(|_| PathBuf::new()))
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()?;
        let started = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if started.elapsed() > WALL_LIMIT {
                child.kill()?;
            }
            thread::sleep(Duration::from_millis(20));
        };
        let log = fs::read(log_path)?;
        let last_words: String =
            String::from_utf8_lossy(&log).trim().lines().last().unwrap_or("").chars().take(200).collect();
        if !status.success() {
            bail!("{} failed or ran out of time ({status}): {last_words}", self.program());
        }
        Ok(last_words)
    }
}

struct Job<'a> {
    plate: &'a Plate,
    profile: &'a Profile,
    scratch: &'a Path,
    output: &'a Path,
}

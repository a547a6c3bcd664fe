//! Drives the real slicers.

mod cura;
mod custom_gcode;
mod plate;
mod presets;
mod profile;
mod prusa29;
mod slic3r_family;

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail};
pub use plate::{Plate, estimate_moves, orient};
pub use presets::Presets;
pub use profile::{Mode, Profile, Tower};

use crate::random::Random;

const INSTALL_HINT: &str = "run scripts/install-slicers";
/// The limit is on processor time, so that a busy machine does not change which slices succeed.
const CPU_LIMIT_S: u32 = 15;
/// Only catches a slicer that hangs without working.
const WALL_LIMIT: Duration = Duration::from_secs(900);
const BED_MM: f64 = 250.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slicer {
    /// CuraEngine 4.13.
    Cura,
    Cura5,
    /// PrusaSlicer 2.5.
    Prusa,
    Prusa29,
    Slic3r,
}

/// A slicer's settings in order; a later value overrides an earlier one.
#[derive(Default)]
struct Settings(Vec<(String, String)>);

impl Settings {
    /// Gives one value to each of the space-separated `keys`.
    fn set(&mut self, keys: &str, value: impl ToString) {
        for key in keys.split_whitespace() {
            self.0.retain(|(known, _)| known != key);
            self.0.push((key.to_owned(), value.to_string()));
        }
    }

    fn get(&self, key: &str) -> &str {
        self.0.iter().find(|(known, _)| known == key).map_or("", |(_, value)| value)
    }

    /// All the slicers read 1 and 0 as true and false.
    fn flag(&mut self, keys: &str, on: bool) {
        self.set(keys, u8::from(on));
    }
}

impl Slicer {
    /// Each generation's slicers, with how often each is drawn.
    pub const CLASSIC: &[(Self, u32)] = &[(Self::Cura, 45), (Self::Prusa, 40), (Self::Slic3r, 15)];
    pub const MODERN: &[(Self, u32)] = &[(Self::Cura5, 28), (Self::Prusa29, 72)];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cura => "cura",
            Self::Cura5 => "cura5",
            Self::Prusa => "prusaslicer",
            Self::Prusa29 => "prusaslicer29",
            Self::Slic3r => "slic3r",
        }
    }

    fn is_cura(self) -> bool {
        matches!(self, Self::Cura | Self::Cura5)
    }

    fn is_prusa(self) -> bool {
        matches!(self, Self::Prusa | Self::Prusa29)
    }

    fn cache() -> Result<PathBuf> {
        Ok(dirs::cache_dir().context("there is no cache folder")?.join("layerguard"))
    }

    /// Where the modern slicers are unpacked.
    fn modern_root() -> Result<PathBuf> {
        Ok(Self::cache()?.join("trixie"))
    }

    fn program(self) -> Result<PathBuf> {
        let name = match self {
            Self::Cura | Self::Cura5 => "CuraEngine",
            Self::Prusa | Self::Prusa29 => "prusa-slicer",
            Self::Slic3r => "slic3r",
        };
        let folders = match self {
            Self::Cura5 | Self::Prusa29 => vec![Self::modern_root()?.join("launch")],
            _ => env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect(),
        };
        (folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file()))
            .with_context(|| format!("{} is not installed: {INSTALL_HINT}", self.name()))
    }

    pub fn check_installed(self) -> Result<()> {
        self.program()?;
        if self.is_cura() {
            cura::definitions(self)?;
        }
        Ok(())
    }

    /// Returns the G-code. `random` draws the lesser settings that `profile` leaves open.
    pub fn slice(self, plate: &Plate, profile: &Profile, random: &mut Random) -> Result<Vec<u8>> {
        let scratch = tempfile::tempdir()?;
        let output = scratch.path().join("part.gcode");
        let job = Job { plate, profile, scratch: scratch.path(), output: &output };
        let arguments = if self.is_cura() { cura::arguments } else { slic3r_family::arguments };
        let arguments = arguments(self, &job, random)?;
        let last_words = self.run(&arguments, scratch.path())?;
        fs::read(&output).with_context(|| format!("no G-code was written: {last_words}"))
    }

    /// Returns the last line that the slicer printed.
    fn run(self, arguments: &[OsString], scratch: &Path) -> Result<String> {
        let log_path = scratch.join("log");
        let log = File::create(&log_path)?;
        let mut child = Command::new("sh")
            .args(["-c", &format!("ulimit -c 0; ulimit -t {CPU_LIMIT_S}; exec \"$@\""), "sh"])
            .arg(self.program()?)
            .args(arguments)
            .current_dir(scratch)
            .env("OMP_NUM_THREADS", "1")
            .env("CURA_ENGINE_SEARCH_PATH", cura::definitions(self).unwrap_or_default())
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
            bail!("{} failed or ran out of time ({status}): {last_words}", self.name());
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

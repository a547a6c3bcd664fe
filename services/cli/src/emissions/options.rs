//! The arguments that several of the subcommands share, and the files that they name.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use layerguard_detect::Profile;
use layerguard_emissions::calibration::{CalibrationPrint, FRAME_LENGTHS_S};
use layerguard_emissions::motion::Toolpath;
use layerguard_emissions::simulation::{Drivers, Frame, Printer};
use layerguard_emissions::{Model, Observation};
use layerguard_gcode::{Error, Index, Snapshot, unpack_one};

use crate::destination::{destination, draft_for, ensure_free, publish};
use crate::{harden, input, printers};

#[derive(clap::Args)]
pub struct Reading {
    /// The printer's firmware and build volume: a profile's name, or a TOML file
    #[arg(long, value_name = "NAME|FILE")]
    pub printer: Option<PathBuf>,
    /// The plate of a 3MF that has several
    #[arg(long, value_name = "N")]
    plate: Option<u32>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Recording")]
pub struct Recorded {
    /// The sound of the print
    #[arg(long, value_name = "FILE.wav", requires = "magnetometer")]
    audio: Option<PathBuf>,
    /// The magnetic field, as phyphox or Sensor Logger exports it
    #[arg(long, value_name = "FILE.csv", requires = "audio")]
    magnetometer: Option<PathBuf>,
    /// The phone's orientation as quaternions, if they are in a file of their own
    #[arg(long, value_name = "FILE.csv", requires = "magnetometer")]
    orientation: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Simulation")]
pub struct Simulated {
    /// Chooses the simulated printer
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// From the phone to the middle of the print
    #[arg(long, value_name = "CM", default_value_t = 20.0, value_parser = within(10.0..=500.0))]
    pub distance_cm: f32,
    /// How the simulated printer is built
    #[arg(long, value_enum, default_value_t = Build::Gantry)]
    build: Build,
    /// Give it interpolating stepper drivers, which are much quieter
    #[arg(long)]
    silent_drivers: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Build {
    /// The head moves in X and Y, as in the paper
    Gantry,
    /// The bed moves in Y
    BedSlinger,
    CoreXy,
}

/// Files to write, which are checked before any work is done.
pub struct Outputs {
    inputs: Vec<fs::Metadata>,
    paths: Vec<PathBuf>,
}

pub struct Output(PathBuf);

impl Reading {
    pub fn profile(&self) -> Result<Profile> {
        Ok(self.printer.as_deref().map(printers::load).transpose()?.unzip().1.unwrap_or_default())
    }

    pub fn open(&self, file: &Path, profile: &Profile) -> Result<(Snapshot, Index)> {
        input::ensure_one_dash(&[&[file.to_owned()], self.printer.as_slice()].concat())?;
        let read = || {
            let snapshot = unpack_one(input::open(file)?, self.plate)?;
            Index::build_for(&snapshot, profile.dialect()).map(|index| (snapshot, index))
        };
        read().map_err(|cause| {
            let hint = if matches!(cause, Error::WhichPlate(_)) { " with --plate" } else { "" };
            anyhow!("{}: {cause}{hint}", file.display())
        })
    }

    pub fn toolpath(&self, file: &Path, profile: &Profile) -> Result<Toolpath> {
        let (snapshot, index) = self.open(file, profile)?;
        Toolpath::read(&snapshot, &index).map_err(about(file))
    }
}

impl Recorded {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.audio, &self.magnetometer, &self.orientation].into_iter().flatten()
    }

    pub fn observe(&self, frame_s: f64) -> Result<Observation> {
        let (audio, magnetometer) =
            self.audio.as_ref().zip(self.magnetometer.as_ref()).context("give --audio and --magnetometer")?;
        Observation::open(audio, magnetometer, self.orientation.as_deref(), frame_s)
            .map_err(|cause| anyhow!("{cause}"))
    }
}

impl Simulated {
    pub const IDS: [&str; 4] = ["seed", "distance_cm", "build", "silent_drivers"];

    pub fn printer(&self) -> Printer {
        let frame = match self.build {
            Build::Gantry => Frame::Gantry,
            Build::BedSlinger => Frame::BedSlinger,
            Build::CoreXy => Frame::CoreXy,
        };
        Printer::draw(self.seed, frame, if self.silent_drivers { Drivers::Silent } else { Drivers::Stepping })
    }
}

impl Outputs {
    pub fn beside<'a>(inputs: impl Iterator<Item = &'a PathBuf>) -> Self {
        let metadata = |path: &PathBuf| {
            if input::is_dash(path) { input::open(path)?.metadata() } else { fs::metadata(path) }
        };
        Self { inputs: inputs.map(metadata).filter_map(Result::ok).collect(), paths: Vec::new() }
    }

    pub fn add(&mut self, given: &Path) -> Result<Output> {
        let path = destination(given, &self.inputs)?;
        let folder = fs::canonicalize(Path::new(".").join(path.parent().unwrap_or(&path)))?;
        let whole = folder.join(path.file_name().unwrap_or_default());
        ensure!(!self.paths.contains(&whole), "{} is named for two outputs", given.display());
        self.paths.push(whole);
        Ok(Output(path))
    }

    /// For an output that could replace a recording or a learnt model, which would take a print to make again.
    pub fn add_new(&mut self, given: &Path) -> Result<Output> {
        let output = self.add(given)?;
        ensure_free(given)?;
        Ok(output)
    }
}

impl Output {
    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let save = || {
            let draft = draft_for(&self.0)?;
            let mut out = BufWriter::new(draft.as_file());
            write(&mut out)?;
            out.into_inner()?;
            publish(draft, &self.0)
        };
        save().with_context(|| format!("cannot write {}", self.0.display()))
    }
}

pub fn load_model(path: &Path) -> Result<Model> {
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    Model::from_json(file).map_err(about(path))
}

/// The calibration print for a printer, whose room other moves of ours also keep to.
pub fn calibration_print(profile: &Profile) -> Result<CalibrationPrint> {
    let usual = CalibrationPrint::default();
    let print = CalibrationPrint {
        filament_diameter_mm: profile.filament_diameter_mm.unwrap_or(usual.filament_diameter_mm),
        is_volumetric: profile.volumetric == Some(true),
        ..usual
    };
    let Some((low, high)) = harden::build_volume(profile) else { return Ok(print) };
    Ok(print.within(high - low.extend(0.0), low.midpoint(high.truncate()))?)
}

/// The library's messages already hold their causes.
pub fn about(path: &Path) -> impl Fn(layerguard_emissions::Error) -> anyhow::Error {
    move |cause| anyhow!("{}: {cause}", path.display())
}

pub fn within(range: RangeInclusive<f32>) -> impl Fn(&str) -> Result<f32> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.with_context(|| format!("give a number from {} to {}", range.start(), range.end()))
    }
}

pub fn frame_ms() -> impl Fn(&str) -> Result<f32> + Clone {
    let [shortest, longest] =
        [FRAME_LENGTHS_S.start(), FRAME_LENGTHS_S.end()].map(|seconds| (1e3 * seconds) as f32);
    within(shortest..=longest)
}

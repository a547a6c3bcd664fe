//! `layerguard emissions simulate`

use std::path::PathBuf;

use anyhow::Result;
use layerguard_emissions::simulation::Bench;

use super::clock;
use super::options::{Outputs, Reading, Simulated, about, calibration_print};
use crate::terminal;

/// Write a simulated recording of a print, to try the other commands without a printer
#[derive(clap::Args)]
#[command(
    after_help = "Recordings with the same simulation options and --printer are of one printer, with the \
                        phone in one place, so one calibration serves them all."
)]
pub struct Args {
    /// A print file in any format, or - for standard input
    file: PathBuf,
    /// The sound to write, which takes 115 MB an hour
    #[arg(long, value_name = "OUT.wav")]
    audio: PathBuf,
    /// The magnetic field and orientation to write
    #[arg(long, value_name = "OUT.csv")]
    magnetometer: PathBuf,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    simulated: Simulated,
    /// Chooses the room's noise and the printer's wear [default: another for each file]
    #[arg(long, value_name = "N")]
    day: Option<u64>,
}

pub fn run(args: Args) -> Result<()> {
    let profile = args.reading.profile()?;
    let mut outputs = Outputs::beside([&args.file].into_iter().chain(&args.reading.printer));
    let (audio, magnetometer) = (outputs.add_new(&args.audio)?, outputs.add_new(&args.magnetometer)?);
    let toolpath = args.reading.toolpath(&args.file, &profile)?;
    let bench = Bench {
        printer: args.simulated.printer(),
        centre: calibration_print(&profile)?.centre,
        distance_mm: 10.0 * args.simulated.distance_cm,
    };
    let day = args.day.unwrap_or(toolpath.steps.len() as u64);
    let simulation = bench.run(toolpath, day).map_err(about(&args.file))?;
    audio.write(|out| simulation.write_wav(out))?;
    magnetometer.write(|out| simulation.write_csv(out))?;
    terminal::note(&format!(
        "wrote {} of simulated recording to {} and {}",
        clock(simulation.duration_s()),
        args.audio.display(),
        args.magnetometer.display()
    ));
    Ok(())
}

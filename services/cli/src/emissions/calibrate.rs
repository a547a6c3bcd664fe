//! `layerguard emissions calibrate`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use layerguard_detect::Profile;
use layerguard_emissions::calibration::{CalibrationPrint, TRAVEL_SPEEDS_MM_S, calibrate};
use layerguard_emissions::motion::{Dynamics, Timeline, Toolpath};
use serde_json::json;

use super::accuracy_lines;
use super::options::{Output, Outputs, Reading, Recorded, about, calibration_print, frame_ms, within};
use crate::listing::Listing;
use crate::terminal::escape;

/// Write a calibration print; then, given its recording, learn the printer's model
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    layerguard emissions calibrate --printer prusa-mk4 -o calibration.gcode\n  \
    layerguard emissions calibrate calibration.gcode --audio cal.wav --magnetometer cal.csv -o model.json")]
pub struct Args {
    /// The calibration print that was recorded [default: write a new one]
    #[arg(requires = "audio", conflicts_with_all = ["nozzle_temp", "bed_temp", "travel_speed"])]
    file: Option<PathBuf>,
    /// The print to write, or with a recording the model
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    reading: Reading,
    /// The print's nozzle temperature
    #[arg(long, value_name = "°C", default_value_t = CalibrationPrint::default().nozzle_c, value_parser = within(180.0..=280.0))]
    nozzle_temp: f32,
    /// The print's bed temperature
    #[arg(long, value_name = "°C", default_value_t = CalibrationPrint::default().bed_c, value_parser = within(0.0..=110.0))]
    bed_temp: f32,
    /// The travel speed of the printer's usual files
    #[arg(long, value_name = "MM/S", default_value_t = CalibrationPrint::default().travel_mm_s, value_parser = within(TRAVEL_SPEEDS_MM_S))]
    travel_speed: f32,
    /// The length of the model's frames
    #[arg(long, value_name = "MS", default_value_t = 200.0, value_parser = frame_ms(), requires = "file")]
    frame_ms: f32,
    /// How the model's accuracy is printed
    #[arg(long, value_enum, default_value_t = Listing::Text, requires = "file")]
    format: Listing,
    #[command(flatten)]
    recorded: Recorded,
}

pub fn run(args: Args) -> Result<()> {
    let profile = args.reading.profile()?;
    let inputs = args.file.iter().chain(&args.reading.printer).chain(args.recorded.paths());
    let output = Outputs::beside(inputs).add_new(&args.output)?;
    match &args.file {
        Some(file) => learn(&args, file, &profile, &output),
        None => write_print(&args, &profile, &output),
    }
}

fn write_print(args: &Args, profile: &Profile, output: &Output) -> Result<()> {
    ensure!(
        args.recorded.paths().next().is_none(),
        "name the calibration print that was recorded, before the options"
    );
    for (part, celsius, limit) in [
        ("nozzle", args.nozzle_temp, profile.max_nozzle_temp_c),
        ("bed", args.bed_temp, profile.max_bed_temp_c),
    ] {
        ensure!(
            limit.is_none_or(|limit| celsius <= limit),
            "{celsius} °C is too hot for this printer's {part}; lower --{part}-temp"
        );
    }
    let print = CalibrationPrint {
        nozzle_c: args.nozzle_temp,
        bed_c: args.bed_temp,
        travel_mm_s: args.travel_speed,
        ..calibration_print(profile)?
    };
    let gcode = print.gcode();
    output.write(|out| out.write_all(gcode.as_bytes()))?;

    let minutes = Timeline::plan(Toolpath::parse(&gcode)?, &Dynamics::default())?.duration_s() / 60.0;
    let CalibrationPrint { centre, radius_mm, height_mm, filament_diameter_mm, .. } = print;
    let name = escape(&args.output.display().to_string());
    Ok(writeln!(
        io::stdout(),
        "Wrote {name}: {minutes:.0} minutes, in {filament_diameter_mm} mm filament. It stays within {radius_mm:.0} mm of X{} Y{}, and below Z{height_mm:.0}.\n\
         Mark a place for the phone beside the printer, and record the sound and the magnetometer while it prints. Then:\n  \
         layerguard emissions calibrate {name} --audio FILE.wav --magnetometer FILE.csv -o model.json",
        centre.x,
        centre.y
    )?)
}

fn learn(args: &Args, file: &Path, profile: &Profile, output: &Output) -> Result<()> {
    let toolpath = args.reading.toolpath(file, profile)?;
    let observation = args.recorded.observe(f64::from(args.frame_ms) / 1e3)?;
    let calibration = calibrate(toolpath, &observation).map_err(about(file))?;
    output.write(|out| out.write_all(calibration.model.to_json().as_bytes()))?;

    let (model, source) = (args.output.display().to_string(), observation.source());
    let text = match args.format {
        Listing::Jsonl => json!({
            "model": model,
            "source": source,
            "kinematics": calibration.kinematics,
            "followed_percent": calibration.followed_percent,
            "models": calibration.accuracies,
        })
        .to_string(),
        Listing::Text => format!(
            "Wrote {}, from {:.0}% of a {} calibration print. The printer moves as a {} one.\n{}",
            escape(&model),
            calibration.followed_percent,
            source.name(),
            calibration.kinematics.name(),
            accuracy_lines(&calibration.accuracies, source).join("\n")
        ),
    };
    Ok(writeln!(io::stdout(), "{text}")?)
}

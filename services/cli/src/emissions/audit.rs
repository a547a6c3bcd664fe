//! `layerguard emissions audit`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use layerguard_emissions::features::Framing;
use layerguard_emissions::{Audit, Source};
use serde::Serialize;

use super::options::{Outputs, Reading, Recorded, Simulated, about, calibration_print, frame_ms, load_model};
use super::{accuracy_lines, clock};
use crate::listing::Listing;
use crate::terminal::{BOLD, escape, span};

const PICTURE_COLUMNS: usize = 36;
const TEXT_COLUMNS: usize = 100;

/// Recover a file's toolpath as a phone beside the printer would, and measure how well that goes
#[derive(clap::Args)]
#[command(after_help = "With no recording, a printer and a phone are simulated.")]
pub struct Args {
    /// A print file in any format, or - for standard input
    file: PathBuf,
    #[arg(long, value_enum, default_value_t = Listing::Text)]
    format: Listing,
    /// Draw the true and the recovered path
    #[arg(long, value_name = "OUT.svg")]
    picture: Option<PathBuf>,
    /// Write the recovered path as G-code, which moves cold and in the air
    #[arg(long, value_name = "OUT.gcode")]
    recovered: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    recorded: Recorded,
    /// The printer's model, from `emissions calibrate`
    #[arg(long, value_name = "MODEL.json", requires = "audio", conflicts_with_all = Simulated::IDS)]
    model: Option<PathBuf>,
    #[command(flatten)]
    simulated: Simulated,
    /// The length of a frame
    #[arg(long, value_name = "MS", default_value_t = 200.0, value_parser = frame_ms(), conflicts_with = "model")]
    frame_ms: f32,
}

/// This is also the JSON Lines form. Programs depend on its names: add fields, never rename or remove one.
#[derive(Serialize)]
struct Report<'a> {
    path: String,
    #[serde(flatten)]
    audit: &'a Audit,
    /// Only if this run did the simulating.
    #[serde(skip_serializing_if = "Option::is_none")]
    distance_cm: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seed: Option<u64>,
    advice: [&'static str; 4],
}

pub fn run(args: Args) -> Result<()> {
    let has_recording = args.recorded.paths().next().is_some();
    ensure!(
        args.model.is_some() == has_recording,
        "a recording needs its printer's --model, from `emissions calibrate`"
    );
    let profile = args.reading.profile()?;
    let inputs = [&args.file].into_iter().chain(&args.reading.printer).chain(&args.model);
    let mut outputs = Outputs::beside(inputs.chain(args.recorded.paths()));
    let picture = args.picture.as_deref().map(|path| outputs.add(path)).transpose()?;
    let is_bitmap = |path: &Path| crate::recognise::has_extension(path, &["png", "jpg", "jpeg"]);
    ensure!(!args.picture.as_deref().is_some_and(is_bitmap), "the picture is an SVG; end its name in .svg");
    let recovered = args.recovered.as_deref().map(|path| outputs.add(path)).transpose()?;

    let audit = if let Some(model) = &args.model {
        let (model, toolpath) = (load_model(model)?, args.reading.toolpath(&args.file, &profile)?);
        Audit::of_recording(toolpath, &model, &args.recorded.observe(model.frame_s())?)
    } else {
        let (snapshot, index) = args.reading.open(&args.file, &profile)?;
        let framing = Framing::new(f64::from(args.frame_ms) / 1e3);
        Audit::simulate(
            &snapshot,
            &index,
            args.simulated.printer(),
            10.0 * args.simulated.distance_cm,
            framing,
        )
    };
    let audit = audit.map_err(about(&args.file))?;
    if let Some(output) = picture {
        output.write(|out| out.write_all(audit.picture.svg().as_bytes()))?;
    }
    if let Some(output) = recovered {
        let room = calibration_print(&profile)?;
        output.write(|out| audit.write_gcode(&room, out))?;
    }

    let simulated = (!has_recording).then_some(&args.simulated);
    let report = Report {
        path: args.file.display().to_string(),
        audit: &audit,
        distance_cm: simulated.map(|simulated| simulated.distance_cm),
        seed: simulated.map(|simulated| simulated.seed),
        advice: audit.advice(),
    };
    match args.format {
        Listing::Text => Ok(writeln!(anstream::stdout(), "{}", text(&report).join("\n"))?),
        Listing::Jsonl => Ok(writeln!(io::stdout(), "{}", serde_json::to_string(&report)?)?),
    }
}

fn text(&Report { ref path, audit, distance_cm, seed, advice }: &Report) -> Vec<String> {
    let source = audit.source.name();
    let paragraph = |text: &str| {
        textwrap::fill(
            text,
            textwrap::Options::new(TEXT_COLUMNS).initial_indent("  ").subsequent_indent("  "),
        )
    };
    let mut lines = vec![format!(
        "{BOLD}{}{BOLD:#} {}: Mean Tendency Error {:.1}%",
        source.to_uppercase(),
        escape(path),
        audit.mte_percent
    )];
    if audit.source == Source::Simulated {
        let scene = distance_cm
            .zip(seed)
            .map(|(cm, seed)| format!(" The phone is {cm} cm from simulated printer {seed}."));
        lines.push(paragraph(&format!("No real printer was measured.{}", scene.unwrap_or_default())));
    }
    if !audit.calibrated {
        lines.push(paragraph(
            "From there, its calibration print is too faint to learn from, so nothing was recovered.",
        ));
    }
    lines.push(paragraph(&match &audit.sampled {
        None => format!("Scored on {} of printing.", clock(audit.scored_s)),
        Some(sampled) => {
            let stretches: Vec<_> = sampled
                .layers
                .iter()
                .map(|&[first, last]| span("layer", first.into(), last.into()))
                .collect();
            let (scored, whole) = (clock(audit.scored_s), clock(sampled.print_s.into()));
            format!(
                "Scored on a sample of {scored} out of about {whole}, taken from {}.",
                stretches.join(", ")
            )
        }
    }));

    lines.push(format!("\n  Error of the recovered path ({source}; recovering nothing scores 100%)"));
    let errors = [
        ("frame by frame", audit.frame_by_frame_mte_percent),
        ("sequence decoding", audit.mte_percent),
        ("and layer smoothing", audit.smoothed_mte_percent),
        ("if told what prints", audit.informed_mte_percent),
    ];
    lines.extend(errors.map(|(name, percent)| format!("    {name:<24}{percent:5.1}%")));
    lines.extend(accuracy_lines(&audit.models, audit.source));

    lines.push(format!(
        "\n  {:<PICTURE_COLUMNS$}    Recovered ({source})",
        format!("Layer {}", audit.picture.layer)
    ));
    let rows = audit.picture.braille(PICTURE_COLUMNS).into_iter();
    lines.extend(rows.map(|[truth, recovered]| format!("  {truth}    {recovered}").trim_end().to_owned()));
    lines.push(String::new());
    lines.extend(advice.map(paragraph));
    lines
}

//! `layerguard emissions verify`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use layerguard_emissions::Source;
use layerguard_emissions::verify::{Gap, GapKind, Outcome, Verification, verify};
use serde::Serialize;

use super::clock;
use super::options::{Reading, Recorded, about, load_model};
use crate::EXIT_ERROR;
use crate::listing::Listing;
use crate::terminal::{BOLD, escape, span};

const GAPS_SHOWN: usize = 12;

/// Confirm from a recording that a printer made a file's moves, or find where it did not
#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 if the whole print matches, 1 if it departs, 2 if the recording covers only \
                        some of it, or for an error or a wrong call."
)]
pub struct Args {
    /// The approved print file in any format, or - for standard input
    #[arg(requires = "audio")]
    file: PathBuf,
    /// The printer's model, from `emissions calibrate`
    #[arg(long, value_name = "MODEL.json")]
    model: PathBuf,
    #[arg(long, value_enum, default_value_t = Listing::Text)]
    format: Listing,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    recorded: Recorded,
}

/// This is also the JSON Lines form. Programs depend on its names: add fields, never rename or remove one.
#[derive(Serialize)]
struct Report {
    path: String,
    source: Source,
    #[serde(flatten)]
    verification: Verification,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let model = load_model(&args.model)?;
    let toolpath = args.reading.toolpath(&args.file, &args.reading.profile()?)?;
    let observation = args.recorded.observe(model.frame_s())?;
    let verification = verify(toolpath, &model, &observation).map_err(about(&args.file))?;
    let report = Report { path: args.file.display().to_string(), source: observation.source(), verification };
    match args.format {
        Listing::Text => writeln!(anstream::stdout(), "{}", text(&report).join("\n"))?,
        Listing::Jsonl => writeln!(io::stdout(), "{}", serde_json::to_string(&report)?)?,
    }
    Ok(ExitCode::from(match report.verification.result {
        Outcome::Matches => 0,
        Outcome::Departs => 1,
        Outcome::Incomplete => EXIT_ERROR,
    }))
}

fn text(Report { path, source, verification }: &Report) -> Vec<String> {
    let Verification { result, confirmed_percent, gaps } = verification;
    let word = match result {
        Outcome::Matches => "MATCHES",
        Outcome::Departs => "DEPARTS",
        Outcome::Incomplete => "INCOMPLETE",
    };
    let mut lines = vec![format!(
        "{BOLD}{word}{BOLD:#} {}: a {} print confirms {:.0}% of its moves",
        escape(path),
        source.name(),
        confirmed_percent.floor()
    )];
    lines.extend(gaps.iter().take(GAPS_SHOWN).map(describe));
    if gaps.len() > GAPS_SHOWN {
        lines.push(format!("  and {} more, which --format jsonl lists", gaps.len() - GAPS_SHOWN));
    }
    if gaps.iter().any(|gap| matches!(gap.kind, GapKind::Skipped | GapKind::Repeated)) {
        lines.push("  Where layers are alike, it may have been another of them.".to_owned());
    }
    if *confirmed_percent < 5.0 && *result == Outcome::Departs {
        lines.push(
            "  If this is the right file, check that the sound, the field and the model belong together."
                .to_owned(),
        );
    }
    if *result == Outcome::Matches {
        lines.push("  This confirms the moves, and not the flow or the temperatures.".to_owned());
    }
    lines
}

fn describe(gap: &Gap) -> String {
    let what = match gap.kind {
        GapKind::Skipped => "left out",
        GapKind::Different => "the printer made other moves",
        GapKind::Repeated => "printed again",
        GapKind::Extra => "the printer added moves",
        GapKind::Paused => "the printer paused",
        GapKind::NotRecorded => "not in the recording",
        GapKind::TooFaint => "too faint to tell",
    };
    let ([first_layer, last_layer], [first_line, last_line]) = (gap.layers.map(u64::from), gap.lines);
    let [from, to] = gap.recording_s.map(clock);
    let when = if from == to { format!("at {from}") } else { format!("{from} to {to}") };
    format!(
        "  {}, {}: {what} ({when})",
        span("layer", first_layer, last_layer),
        span("line", first_line, last_line)
    )
}

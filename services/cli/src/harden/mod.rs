//! `layerguard harden`

mod outcome;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use glam::{Vec2, Vec3};
use layerguard_detect::{Origin, Profile, Report, Scanner, Verdict};
use layerguard_emissions::harden::{DEFAULT_ADDED_TIME_PERCENT, Plan, Restraint, harden};
use layerguard_gcode::{Error, Index, Snapshot, unpack_one};
use layerguard_inference::Pack;

use self::outcome::Hardened;
use crate::destination::{destination, draft_for, publish};
use crate::verdicts::output::Format;
use crate::verdicts::result::FileResult;
use crate::verdicts::tally::Tally;
use crate::{input, printers, terminal};

const ATTEMPTS: usize = 8;
const CONTAINER_EXTENSIONS: [&str; 7] = ["3mf", "bgc", "bgcode", "gx", "gz", "ufp", "zip"];

/// Vary a print's speeds and add dummy moves, so that a phone beside the printer learns less
#[derive(clap::Args)]
#[command(
    after_help = "Only a file that passes a scan is hardened, and the result is written only if it passes \
                        too. Exit status: 0 if it was written, 1 if either would be held, 2 for an error or a \
                        wrong call."
)]
pub struct Args {
    /// A print file in any format, or - for standard input
    file: PathBuf,
    /// The file to write, which is always plain G-code
    #[arg(short, long, value_name = "OUT.gcode")]
    output: PathBuf,
    /// The most that the print may be lengthened by
    #[arg(long, value_name = "PERCENT", default_value_t = DEFAULT_ADDED_TIME_PERCENT, value_parser = percent)]
    added_time: f64,
    /// Make the result repeatable. Whoever knows the seed can pick out the dummy moves [default: fresh randomness]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Scan with this printer's profile, and let dummy moves use its bed [default: only where the file prints]
    #[arg(long, value_name = "NAME|FILE")]
    printer: Option<PathBuf>,
    /// The plate of a 3MF that has several
    #[arg(long, value_name = "N")]
    plate: Option<u32>,
    /// Use the model pack in this folder instead of the built-in one
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    #[command(flatten)]
    watchlist: crate::watchlist::Choice,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

pub fn run(args: Args) -> Result<ExitCode> {
    input::ensure_one_dash(&[std::slice::from_ref(&args.file), args.printer.as_slice()].concat())?;
    let profile = args.printer.as_deref().map(printers::load).transpose()?.unzip().1.unwrap_or_default();
    let in_file = || args.file.display().to_string();
    let file = input::open(&args.file).with_context(|| format!("cannot open {}", in_file()))?;
    let mut inputs = vec![file.metadata()?];
    inputs.extend(args.printer.iter().filter_map(|printer| fs::metadata(printer).ok()));
    let output = destination(&args.output, &inputs)?;
    ensure_plain_name(&args.output)?;
    let scanner =
        Scanner::new(Pack::open_or_builtin(args.model.as_deref())?)?.watching(args.watchlist.load()?);

    // One copy serves both, so the bytes that are hardened are the bytes that were scanned.
    let unreadable = |cause| match cause {
        Error::WhichPlate(_) => anyhow!("{}: {cause} with --plate", in_file()),
        _ => anyhow!("{}: {cause}", in_file()),
    };
    let file = Snapshot::take(file).map_err(unreadable)?;
    let reports = scanner.scan_plates(file.reader(), &profile).with_context(in_file)?;
    if reports.worst().verdict != Verdict::Pass {
        return refuse(
            &args,
            reports.worst(),
            "only a file that passes is hardened, as hardening could hide a fault",
        );
    }
    let gcode = unpack_one(file.reader(), args.plate).map_err(unreadable)?;
    drop(file);
    let index = Index::build_for(&gcode, profile.dialect()).map_err(unreadable)?;

    let mut plan = Plan {
        added_time_percent: args.added_time,
        build_volume: build_volume(&profile),
        ..Plan::new(
            args.seed.map_or_else(getrandom::u64, Ok).map_err(|cause| anyhow!("no randomness: {cause}"))?,
        )
    };
    let cannot_write = || format!("cannot write {}", args.output.display());
    let mut attempts = 1;
    loop {
        let draft = draft_for(&output).with_context(cannot_write)?;
        let summary = harden(&gcode, &index, &plan, draft.as_file()).with_context(in_file)?;
        let report = scanner.try_scan(File::open(draft.path())?, &profile)?;
        if report.verdict == Verdict::Pass {
            publish(draft, &output).with_context(cannot_write)?;
            let hardened = Hardened {
                path: in_file(),
                output: args.output.display().to_string(),
                sha256: report.sha256,
                added_time_percent: summary.added_time_percent(),
                summary,
                layers: index.layers.len(),
                same_time_layers: layers_with(&plan, Restraint::SameTime),
                untouched_layers: layers_with(&plan, Restraint::Untouched),
                attempts,
            };
            hardened.print(args.format, plan.build_volume.is_some())?;
            return Ok(ExitCode::SUCCESS);
        }
        restrain(&mut plan, &report, index.layers.len(), attempts);
        if attempts == ATTEMPTS || 2 * layers_with(&plan, Restraint::Untouched).len() > index.layers.len() {
            return refuse(
                &args,
                &report,
                "the file passes, but its hardened form, above, would be held; try a lower --added-time",
            );
        }
        attempts += 1;
    }
}

/// Holds back around the flagged layers, further with each attempt, and gives up on those that stay flagged.
fn restrain(plan: &mut Plan, report: &Report, layers: usize, attempt: usize) {
    let around = |layer: usize, reach: usize| layer.saturating_sub(reach)..layers.min(layer + reach + 1);
    let flagged = || report.findings.iter().filter_map(|finding| Some(finding.layer? as usize));
    let stubborn: Vec<usize> = flagged().filter(|layer| plan.restraints.contains_key(layer)).collect();
    for layer in flagged().flat_map(|layer| around(layer, 1 << attempt)) {
        plan.restraints.entry(layer).or_insert(Restraint::SameTime);
    }
    let untouched = stubborn.into_iter().flat_map(|layer| around(layer, attempt - 1));
    plan.restraints.extend(untouched.map(|layer| (layer, Restraint::Untouched)));
}

fn layers_with(plan: &Plan, restraint: Restraint) -> Vec<usize> {
    plan.restraints.iter().filter(|&(_, &own)| own == restraint).map(|(&layer, _)| layer).collect()
}

fn refuse(args: &Args, report: &Report, reason: &str) -> Result<ExitCode> {
    args.format.print(&FileResult::of_report(&args.file, report))?;
    terminal::note(&format!("nothing was written: {reason}"));
    let mut tally = Tally::default();
    tally.add(report.verdict);
    Ok(tally.exit_code())
}

pub fn build_volume(profile: &Profile) -> Option<(Vec2, Vec3)> {
    let size = Vec3::from(profile.build_volume_mm?);
    let low = size.truncate() * if profile.origin == Some(Origin::Centre) { -0.5 } else { 0.0 };
    Some((low, size + low.extend(0.0)))
}

fn ensure_plain_name(output: &Path) -> Result<()> {
    let extension = output.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    ensure!(
        !CONTAINER_EXTENSIONS.contains(&extension.as_str()),
        "the result is plain G-code, and no printer would read that as .{extension}; end the output's name in .gcode"
    );
    Ok(())
}

fn percent(text: &str) -> Result<f64> {
    let percent =
        text.trim_end_matches('%').trim().parse().ok().filter(|percent| (1.0..=100.0).contains(percent));
    percent.context("give a number from 1 to 100")
}

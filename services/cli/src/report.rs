//! `layerguard report`

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use layerguard_detect::Scanner;
use layerguard_gcode::Snapshot;
use layerguard_inference::Pack;
use layerguard_view::{Heading, page, view_data};

use crate::destination::{destination, replace};
use crate::verdicts::output::Format;
use crate::verdicts::result::FileResult;
use crate::verdicts::tally::Tally;
use crate::{input, printers, terminal};

/// Scan a file, and write one offline page that shows the findings in its toolpath
#[derive(clap::Args)]
#[command(after_help = "The page is written whatever the verdict. Exit status, as for scan: 0 for pass, \
                        1 for review or block, 2 for error or a wrong call.")]
pub struct Args {
    /// A print file in any format, or - for standard input
    file: PathBuf,
    /// The page to write
    #[arg(short, long, value_name = "OUT.html")]
    output: PathBuf,
    /// Hold the file to this printer's profile; `layerguard printers` lists the names
    #[arg(long, value_name = "NAME|FILE")]
    printer: Option<PathBuf>,
    /// Use the model pack in this folder instead of the built-in one
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    #[command(flatten)]
    watchlist: crate::watchlist::Choice,
}

pub fn run(args: Args) -> Result<ExitCode> {
    input::ensure_one_dash(&[std::slice::from_ref(&args.file), args.printer.as_slice()].concat())?;
    let (printer, profile) = args.printer.as_deref().map(printers::load).transpose()?.unzip();
    let profile = profile.unwrap_or_default();
    let in_file = || args.file.display().to_string();
    let file = input::open(&args.file).with_context(|| format!("cannot open {}", in_file()))?;
    let mut inputs = vec![file.metadata()?];
    inputs.extend(args.printer.and_then(|printer| fs::metadata(printer).ok()));
    let output = destination(&args.output, &inputs)?;
    let scanner =
        Scanner::new(Pack::open_or_builtin(args.model.as_deref())?)?.watching(args.watchlist.load()?);

    // One copy serves both, so the picture is of the bytes that were scanned.
    let file = Snapshot::take(file).map_err(|cause| anyhow!("{}: {cause}", in_file()))?;
    let reports = scanner.scan_plates(file.reader(), &profile).with_context(in_file)?;
    let data = view_data(&file, &reports, &profile).with_context(in_file)?;
    let name = args.file.file_name().filter(|_| !input::is_dash(&args.file));
    let heading = Heading {
        name: &name.map_or("standard input".into(), |name| name.to_string_lossy()),
        printer: printer.as_deref(),
        model_version: scanner.pack().version(),
        config_digest: &scanner.digest(&profile),
    };
    replace(&output, page(&heading, &reports, &data).as_bytes())
        .with_context(|| format!("cannot write {}", args.output.display()))?;

    for report in reports.iter() {
        Format::Text.print(&FileResult::of_report(&args.file, report))?;
    }
    terminal::note(&format!("wrote {}", args.output.display()));
    let mut tally = Tally::default();
    tally.add(reports.worst().verdict);
    Ok(tally.exit_code())
}

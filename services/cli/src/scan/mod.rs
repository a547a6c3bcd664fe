//! `layerguard scan`

mod sarif;
mod schedule;
mod slicer;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use chrono::Utc;
use layerguard_detect::Scanner;
use layerguard_inference::Pack;
use layerguard_lake::{Job, StoreConfig, Writer};

use self::schedule::Event;
use self::slicer::Export;
use crate::progress::Progress;
use crate::verdicts::output::Format;
use crate::verdicts::result::FileResult;
use crate::verdicts::tally::Tally;
use crate::{input, printers, targets};

/// Scan print files for sabotage: G-code, .bgcode, sliced 3MF, UFP, .gx or gzip
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if every file passes, 1 if any is review or block, \
                        2 if any is an error or the call is wrong.\n\n\
                        As a slicer's post-processing script, it stops the export of a file that does \
                        not pass, and shows the reason.")]
pub struct Args {
    /// Files, folders to search, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t = ScanFormat::Text)]
    format: ScanFormat,
    /// Also record the results in this folder or s3://BUCKET/PREFIX, for `layerguard sql`
    #[arg(long, value_name = "DIR|s3://...")]
    lake: Option<PathBuf>,
    /// Hold the files to this printer's profile; `layerguard printers` lists the names
    #[arg(long, value_name = "NAME|FILE")]
    printer: Option<PathBuf>,
    /// Threads to scan with [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Use the model pack in this folder instead of the built-in one
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    #[command(flatten)]
    watchlist: crate::watchlist::Choice,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ScanFormat {
    /// A summary, for people
    Text,
    /// A JSON object for each file, with every finding
    Jsonl,
    /// One SARIF 2.1.0 log, when all files are done
    Sarif,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let submitted_at = Utc::now();
    input::ensure_one_dash(&[&args.paths[..], args.printer.as_slice()].concat())?;
    let (printer, profile) = args.printer.as_deref().map(printers::load).transpose()?.unzip();
    let scanner =
        Scanner::new(Pack::open_or_builtin(args.model.as_deref())?)?.watching(args.watchlist.load()?);
    let profile = profile.unwrap_or_default();
    let config_digest = scanner.digest(&profile);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(args.threads.map_or(0, usize::from)).build()?;
    let mut writer = args.lake.as_ref().map(|lake| Writer::open(&StoreConfig::at(lake))).transpose()?;
    let lake_folder = args.lake.as_ref().and_then(|lake| lake.canonicalize().ok());
    let targets = targets::find(&args.paths, lake_folder.as_deref());
    let export = Export::of(&args.paths);

    let format = match args.format {
        ScanFormat::Text => Some(Format::Text),
        ScanFormat::Jsonl => Some(Format::Jsonl),
        ScanFormat::Sarif => None,
    };
    let (mut tally, mut log) = (Tally::default(), sarif::Log::default());
    let mut progress = Progress::new(&targets);
    let scanned = schedule::scan_in_order(&scanner, &profile, &pool, &targets, |event| {
        let Event::Scanned(target, scan) = event else {
            progress.refresh();
            return Ok(writer.as_mut().map_or(Ok(()), Writer::publish_if_due)?);
        };
        let mut job = Job {
            id: Job::new_id(),
            submitted_at,
            started_at: scan.started_at,
            finished_at: scan.finished_at,
            path: target.path.clone(),
            printer: printer.clone(),
            order_id: None,
            labels: BTreeMap::new(),
            submitter: None,
            config_digest: config_digest.clone(),
            model_version: scanner.pack().version().to_owned(),
            device: "cpu".to_owned(),
            reports: scan.reports,
        };
        tally.add(job.reports.worst().verdict);
        let printed = progress.suspend(|| {
            let mut plates = FileResult::of_job(&job, writer.is_some());
            let Some(format) = format else {
                log.add_file(job.path.as_os_str().as_encoded_bytes(), plates);
                return Ok(());
            };
            plates.try_for_each(|plate| format.print(&plate))
        });
        if let Some(export) = &export {
            progress.suspend(|| export.explain(&job));
            job.path.clone_from(&export.name);
        }
        progress.advance(target);
        if let Some(writer) = &mut writer {
            writer.push(job)?;
        }
        printed.context("cannot write the results")
    });
    drop(progress);
    // The process is about to end, which frees the models far sooner than their destructors would.
    std::mem::forget(scanner);
    // Finished jobs are kept even when the output has failed.
    writer.as_mut().map_or(Ok(()), Writer::publish)?;
    scanned?;
    if let Some(Err(error)) = writer.as_ref().map(Writer::tidy) {
        crate::terminal::note(&format!(
            "warning: every result is recorded, but the lake was not compacted: {error}"
        ));
    }

    match format {
        Some(format) => format.print_summary(&tally)?,
        None => log.print()?,
    }
    Ok(tally.exit_code())
}

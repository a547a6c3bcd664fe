//! `layerguard check-device`

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread::available_parallelism;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use layerguard_detect::{Profile, Report, Scanner};
use layerguard_inference::{Device, DeviceChoice, Pack};
use rayon::prelude::*;

use crate::input;

const EXAMPLE: &[u8] = include_bytes!("../../../examples/bracket-sabotaged.gcode");
/// Far above the rounding that differs between devices, and far below what a broken kernel gives.
const TOLERANCE: f32 = 1e-3;
const TIMED_SCANS: usize = 3;

/// Check that the GPU gives the CPU's results, and time both
///
/// The exit status is 0 when they agree, 1 when they do not, and 2 when the GPU cannot be used.
#[derive(clap::Args)]
pub struct Args {
    /// A G-code file, or - for standard input [default: a small built-in example]
    file: Option<PathBuf>,
    /// The device to compare with the CPU: auto, cpu or cuda
    #[arg(long, default_value = "cuda")]
    device: DeviceChoice,
    /// Use the model pack in this folder instead of the built-in one
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
}

struct Trial {
    device: Device,
    threads: usize,
    /// Of every scan, because a batch's scores may depend on what else is in it.
    reports: Vec<Report>,
    one_file: Duration,
    busy_mb_per_s: f64,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let device = args.device.resolve()?;
    let pack = Pack::open_or_builtin(args.model.as_deref())?;
    let gcode = args.file.as_deref().map_or_else(|| Ok(EXAMPLE.to_vec()), read)?;
    let cpu = try_device(Device::Cpu, pack.clone(), &gcode)?;
    let other = try_device(device, pack, &gcode)?;

    let mut out = io::stdout().lock();
    writeln!(out, "device  threads     one file  a file on each thread")?;
    for Trial { device, threads, one_file, busy_mb_per_s, .. } in [&cpu, &other] {
        let one_file_ms = one_file.as_secs_f64() * 1e3;
        writeln!(out, "{device:<6} {threads:>8} {one_file_ms:>9.1} ms {busy_mb_per_s:>17.1} MB/s")?;
    }
    let expected = &cpu.reports[0];
    let gap = other.reports.iter().map(|found| score_gap(expected, found)).fold(0.0, f32::max);
    let same_findings = other.reports.iter().all(|found| same_findings(expected, found));
    let agree = same_findings && gap <= TOLERANCE;
    writeln!(out, "largest difference in a layer's score: {gap:.1e} (allowed: {TOLERANCE:.0e})")?;
    writeln!(out, "verdict and findings: {}", if same_findings { "the same" } else { "different" })?;
    writeln!(out, "{device} {} with the CPU", if agree { "agrees" } else { "DISAGREES" })?;
    Ok(if agree { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut gcode = Vec::new();
    input::open(path)
        .and_then(|mut file| file.read_to_end(&mut gcode))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(gcode)
}

fn try_device(device: Device, pack: Pack, gcode: &[u8]) -> Result<Trial> {
    let threads = device.threads(available_parallelism()?.get());
    let scanner = Scanner::on_device(pack, device)?;
    let scan = || scanner.try_scan(gcode, &Profile::default());
    let scan_on_each_thread = || (0..threads).into_par_iter().map(|_| scan()).collect::<Result<Vec<_>, _>>();
    rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| {
        // Not timed, because it loads the sessions.
        let mut reports = scan_on_each_thread()?;
        if let Some(cause) = &reports[0].error {
            bail!("the file cannot be scanned: {cause}");
        }
        let (mut one_file, mut busy) = (Duration::MAX, Duration::MAX);
        for _ in 0..TIMED_SCANS {
            reports.push(keep_best_time(&mut one_file, scan)?);
            reports.extend(keep_best_time(&mut busy, scan_on_each_thread)?);
        }
        let busy_mb_per_s = (threads * gcode.len()) as f64 / 1e6 / busy.as_secs_f64();
        Ok(Trial { device, threads, reports, one_file, busy_mb_per_s })
    })
}

fn keep_best_time<T>(best: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *best = start.elapsed().min(*best);
    result
}

fn score_gap(expected: &Report, found: &Report) -> f32 {
    let pairs = expected.layers.iter().zip(&found.layers).flat_map(|(a, b)| a.scores.iter().zip(b.scores));
    pairs.map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

fn same_findings(expected: &Report, found: &Report) -> bool {
    let outline = |report: &Report| {
        let findings = report.findings.iter().map(|finding| (finding.class, finding.layer, finding.severity));
        (report.verdict, report.layers.len(), findings.collect::<Vec<_>>())
    };
    outline(expected) == outline(found)
}

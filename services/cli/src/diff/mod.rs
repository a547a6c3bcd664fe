//! `layerguard diff`

mod text;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use layerguard_compare::{Comparison, Print, compare};
use layerguard_gcode::{Dialect, Plate, Snapshot};
use serde::Serialize;

use crate::{input, printers};

/// Compare what two files make a printer do, however each is spelt
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if they are the same, 1 if they differ or that is not certain, \
                        2 if either cannot be read or the call is wrong.")]
pub struct Args {
    /// The file that is trusted, or - for standard input
    approved: PathBuf,
    /// The file to check, or - for standard input
    candidate: PathBuf,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Compare only this plate of a 3MF [default: every plate]
    #[arg(long, value_name = "N")]
    plate: Option<u32>,
    /// Read both files as this printer's firmware would: a profile's name, or a TOML file
    #[arg(long, value_name = "NAME|FILE")]
    printer: Option<PathBuf>,
    /// List every difference in the text form, layer by layer
    #[arg(long)]
    all: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A summary, for people
    Text,
    /// A JSON object for each plate, with every difference
    Jsonl,
}

/// Ordered as the exit statuses are.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Same,
    Different,
    #[default]
    Error,
}

/// This is also the JSON Lines form. Programs depend on its names: add fields, never rename or remove one.
#[derive(Clone, Default, Serialize)]
struct PlateResult {
    approved: String,
    candidate: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    plate: Option<u32>,
    result: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    approved_sha256: Option<String>,
    sha256: Option<String>,
    /// `None` for a plate that the file lacks.
    approved_layers: Option<usize>,
    layers: Option<usize>,
    #[serde(flatten)]
    comparison: Comparison,
}

/// The G-code that each file has for one plate.
type PlatePair = (Option<u32>, [Option<Snapshot>; 2]);

pub fn run(args: Args) -> Result<ExitCode> {
    input::ensure_one_dash(&[args.approved.clone(), args.candidate.clone()])?;
    let profile = args.printer.as_deref().map(printers::load).transpose()?;
    let dialect = profile.map(|(_, profile)| profile.dialect()).unwrap_or_default();
    let paths = [args.approved.as_path(), args.candidate.as_path()];
    let [approved, candidate] = paths.map(|path| path.to_string_lossy().into_owned());
    let mut common = PlateResult { approved, candidate, ..PlateResult::default() };

    let opened = both(paths, open).and_then(|[(approved_sha256, approved), (sha256, candidate)]| {
        (common.approved_sha256, common.sha256) = (Some(approved_sha256), Some(sha256));
        pair_plates([approved, candidate], args.plate)
    });
    let failed = |plate, error: anyhow::Error| PlateResult {
        plate,
        error: Some(format!("{error:#}")),
        ..common.clone()
    };
    let results = match opened {
        Ok(pairs) => {
            let result = |(plate, gcode)| {
                compare_plate(PlateResult { plate, ..common.clone() }, paths, gcode, dialect)
                    .unwrap_or_else(|error| failed(plate, error))
            };
            pairs.into_iter().map(result).collect()
        }
        Err(error) => vec![failed(None, error)],
    };
    for result in &results {
        match args.format {
            Format::Text => writeln!(anstream::stdout(), "{}", text::report(result, args.all))?,
            Format::Jsonl => writeln!(io::stdout(), "{}", serde_json::to_string(result)?)?,
        }
    }
    Ok(ExitCode::from(results.iter().map(|result| result.result).max().unwrap_or_default() as u8))
}

/// Works on the two files at once.
fn both<T: Send, U: Send>([first, second]: [T; 2], work: impl Fn(T) -> Result<U> + Sync) -> Result<[U; 2]> {
    let (first, second) = rayon::join(|| work(first), || work(second));
    Ok([first?, second?])
}

fn open(path: &Path) -> Result<(String, Vec<Plate>)> {
    let read = || -> Result<_, layerguard_gcode::Error> {
        let file = Snapshot::take(input::open(path)?)?;
        Ok((file.sha256()?, file.plates()?))
    };
    read().map_err(|cause| anyhow!("{}: {cause}", path.display()))
}

/// Plates pair by number. Two files of one plate each pair whatever the numbers, as a 3MF and its text do.
fn pair_plates(mut files: [Vec<Plate>; 2], only: Option<u32>) -> Result<Vec<PlatePair>> {
    if let Some(only) = only {
        files
            .iter_mut()
            .for_each(|plates| plates.retain(|plate| plate.number.is_none_or(|number| number == only)));
        ensure!(files.iter().all(|plates| !plates.is_empty()), "plate {only} is not in both files");
    }
    if let [[approved], [candidate]] = files.each_ref().map(Vec::as_slice) {
        let gcode = [approved, candidate].map(|plate| Some(plate.gcode.clone()));
        return Ok(vec![(candidate.number.or(approved.number), gcode)]);
    }
    let mut pairs: BTreeMap<Option<u32>, [Option<Snapshot>; 2]> = BTreeMap::new();
    for (side, plates) in files.into_iter().enumerate() {
        for plate in plates {
            let number = plate.number.context("only one file has several plates; choose one with --plate")?;
            pairs.entry(Some(number)).or_default()[side] = Some(plate.gcode);
        }
    }
    Ok(pairs.into_iter().collect())
}

fn compare_plate(
    mut result: PlateResult,
    paths: [&Path; 2],
    [approved, candidate]: [Option<Snapshot>; 2],
    dialect: Dialect,
) -> Result<PlateResult> {
    let prints = both([(paths[0], approved), (paths[1], candidate)], |(path, gcode)| {
        let print = gcode.map(|gcode| Print::read(gcode, dialect)).transpose();
        print.map_err(|cause| anyhow!("{}: {cause}", path.display()))
    })?;
    [result.approved_layers, result.layers] =
        prints.each_ref().map(|print| print.as_ref().map(Print::layers));
    result.result = Outcome::Different;
    if let [Some(approved), Some(candidate)] = &prints {
        result.comparison = compare(approved, candidate).map_err(|cause| anyhow!("{cause}"))?;
        if result.comparison.is_same() {
            result.result = Outcome::Same;
        }
    }
    Ok(result)
}

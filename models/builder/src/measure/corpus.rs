//! `check-corpus`: every text file must be read, and its counts must agree with its slicer's.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use layerguard_gcode::{Error, Index, Snapshot};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::stated::stated;

const FILAMENT_TOLERANCE: f64 = 0.02;

#[derive(clap::Args)]
pub struct Options {
    /// A folder of G-code. Folders named `not-fdm` are left out.
    folder: PathBuf,
}

struct Comparison {
    layers: Option<(usize, usize)>,
    filament_mm: Option<(f64, f64)>,
    purge_mm: f64,
    doubts: Vec<String>,
}

impl Comparison {
    fn layers_agree(&self) -> Option<bool> {
        self.layers.map(|(ours, stated)| ours == stated)
    }

    /// Slicers differ in whether they count their start code's purge line.
    fn filament_agrees(&self) -> Option<bool> {
        let (ours, stated) = self.filament_mm?;
        Some([ours, ours - self.purge_mm].iter().any(|mm| (mm - stated).abs() <= FILAMENT_TOLERANCE * stated))
    }
}

pub fn run(options: &Options) -> Result<()> {
    let entries = WalkDir::new(&options.folder).sort_by_file_name().into_iter();
    let entries: Vec<_> =
        entries.filter_entry(|entry| entry.file_name() != "not-fdm").collect::<Result<_, _>>()?;
    let files: Vec<&Path> =
        entries.iter().filter(|entry| entry.file_type().is_file()).map(|entry| entry.path()).collect();
    let results: Vec<_> = files.par_iter().map(|path| compare(path)).collect();

    let (mut compared, mut containers, mut failures) = (Vec::new(), 0, 0);
    for (path, result) in files.iter().zip(results) {
        let name = path.strip_prefix(&options.folder)?.display();
        match result {
            Err(Error::Nested(_)) => containers += 1,
            Err(cause) => {
                failures += 1;
                println!("error     {name}: {cause}");
            }
            Ok(file) => {
                if let (Some((ours, stated)), Some(false)) = (file.layers, file.layers_agree()) {
                    println!("layers    {name}: {ours}, stated {stated}");
                }
                if let (Some((ours, stated)), Some(false)) = (file.filament_mm, file.filament_agrees()) {
                    println!("filament  {name}: {ours:.1} mm, stated {stated:.1} mm");
                }
                file.doubts.iter().for_each(|doubt| println!("doubt     {name}: {doubt}"));
                compared.push(file);
            }
        }
    }

    let tally = |agrees: fn(&Comparison) -> Option<bool>| {
        let answers = compared.iter().filter_map(agrees);
        format!("{} of {}", answers.clone().filter(|&agrees| agrees).count(), answers.count())
    };
    println!("\n{} text files read, {failures} failed, {containers} containers left out", compared.len());
    println!("layer count equals the slicer's marks in {}", tally(Comparison::layers_agree));
    println!(
        "filament is within {}% of the slicer's total in {}",
        100.0 * FILAMENT_TOLERANCE,
        tally(Comparison::filament_agrees)
    );
    ensure!(failures == 0 && !compared.is_empty(), "not every text file could be read");
    Ok(())
}

fn compare(path: &Path) -> Result<Comparison, Error> {
    let gcode = std::fs::read(path)?;
    let index = Index::build(&Snapshot::take(gcode.as_slice())?)?;
    let stated = stated(&gcode, index.first_machine().clone());
    let mut doubts: Vec<String> =
        index.doubts.iter().take(1).map(|(line, doubt)| format!("line {line}: {doubt}")).collect();
    doubts.extend((!index.winds_down).then(|| "no end code".to_owned()));
    Ok(Comparison {
        layers: stated.layers.map(|stated| (index.layers.len(), stated)),
        filament_mm: index.intent.filament_mm.map(|stated| (index.filament_mm, stated)),
        purge_mm: stated.purge_mm,
        doubts,
    })
}

//! `collect`: fills a folder with clean G-code and its manifest.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use layerguard_gcode::{Index, Snapshot};
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::manifest::{self, CleanRecord, Origin, Provenance};
use crate::mesh::Mesh;
use crate::parts;
use crate::random::Random;
use crate::slicing::{Plate, Profile, Slicer};
use crate::split::{Split, source_of};

#[derive(clap::Args)]
pub struct Options {
    /// The data set's folder. A second run adds only what is missing.
    pub out: PathBuf,
    /// A folder of STL files to slice besides the generated parts.
    #[arg(long, value_name = "DIR")]
    pub meshes: Option<PathBuf>,
    /// A folder of real, untouched G-code to copy in.
    #[arg(long, value_name = "DIR")]
    pub gcode: Option<PathBuf>,
    /// How many parts to generate.
    #[arg(long, value_name = "N", default_value_t = 96)]
    pub parts: usize,
    /// How many slices to make, spread evenly over meshes and parts.
    #[arg(long, value_name = "N", default_value_t = 850)]
    pub slices: usize,
    /// Stretch parts across the bed, which gives large layers with long, thin and tapering walls.
    #[arg(long)]
    pub wide: bool,
    /// Seeds the profiles. Parts and splits do not depend on it.
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

enum Design {
    File(PathBuf),
    Generated(usize),
}

struct Dataset<'a> {
    folder: &'a Path,
    manifest: File,
    /// The files that earlier runs recorded.
    present: HashSet<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let dataset = Dataset::open(&options.out)?;
    if let Some(folder) = &options.gcode {
        copy_real(&dataset, folder)?;
    }
    if options.slices > 0 {
        slice_all(&dataset, options)?;
    }
    println!("{} clean files in {}", manifest::read_clean(&options.out)?.len(), options.out.display());
    Ok(())
}

fn copy_real(dataset: &Dataset, folder: &Path) -> Result<()> {
    for file in files_under(folder)? {
        let group = stem(file.parent().unwrap_or(folder));
        let path = clean_path(&format!("{}-{group}", stem(&file)));
        if dataset.present.contains(&path) {
            continue;
        }
        let gcode = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
        match check_readable(&gcode) {
            Ok(()) => {
                let provenance = provenance(stem(&file), Origin::Real, &group);
                dataset.add(&CleanRecord { path, provenance, profile: serde_json::Value::Null }, &gcode)?;
            }
            Err(cause) => eprintln!("skipped {}: {cause}", file.display()),
        }
    }
    Ok(())
}

fn check_readable(gcode: &[u8]) -> Result<(), layerguard_gcode::Error> {
    Index::build(&Snapshot::take(gcode)?).map(drop)
}

fn slice_all(dataset: &Dataset, options: &Options) -> Result<()> {
    Slicer::ALL.into_iter().try_for_each(Slicer::check_installed)?;
    let mut designs: Vec<Design> = (0..options.parts).map(Design::Generated).collect();
    if let Some(folder) = &options.meshes {
        let is_stl =
            |path: &PathBuf| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("stl"));
        designs.extend(files_under(folder)?.into_iter().filter(is_stl).map(Design::File));
    }
    ensure!(!designs.is_empty(), "there is nothing to slice: give --meshes or --parts");
    Random::new(options.seed, "designs").shuffle(&mut designs);

    // A bridged iterator hands the slices out in order, so an unfinished run is still an even sample.
    let failures = (0..options.slices)
        .par_bridge()
        .filter_map(|number| {
            let outcome = slice_one(dataset, &designs, number, options);
            outcome.inspect_err(|cause| eprintln!("slice {number}: {cause:#}")).err()
        })
        .count();
    println!("{failures} of {} slices failed", options.slices);
    ensure!(failures < options.slices, "every slice failed");
    Ok(())
}

fn slice_one(dataset: &Dataset, designs: &[Design], number: usize, options: &Options) -> Result<()> {
    let seed = options.seed;
    let (round, design) = (number / designs.len(), &designs[number % designs.len()]);
    let random = &mut Random::new(seed, &format!("slice {number}"));
    let slicer = random.weighted(&[(Slicer::Cura, 45), (Slicer::Prusa, 40), (Slicer::Slic3r, 15)]);
    let name = match design {
        Design::File(path) => stem(path),
        Design::Generated(part) => parts::generate(*part).name,
    };
    let path = clean_path(&format!(
        "{name}-{}-{seed}{}-{number:04}",
        slicer.name(),
        if options.wide { "w" } else { "" }
    ));
    if dataset.present.contains(&path) {
        return Ok(());
    }
    let mesh = match design {
        Design::File(path) => Mesh::read_stl(path)?,
        Design::Generated(part) => parts::generate(*part).mesh,
    };
    ensure!(mesh.size().is_finite() && mesh.size().min_element() > 0.0, "{name} has no volume");
    let profile = Profile::draw(slicer, random);
    // Each design is sliced small twice, then large. Slic3r takes several times as long for each move.
    let scale = if round % 3 == 2 { 3.0 } else { 1.0 } * if slicer == Slicer::Slic3r { 0.5 } else { 1.0 };
    let moves = scale * random.log_between(10_000.0, 60_000.0);
    let plate = if options.wide {
        Plate::stretch(&mesh, &profile, random)
    } else {
        Plate::fit(&mesh, &profile, moves, random)
    };
    let gcode = slicer.slice(&plate, &profile, random).with_context(|| name.clone())?;
    check_readable(&gcode).with_context(|| name.clone())?;
    let provenance = provenance(name, Origin::Sliced, slicer.name());
    dataset.add(&CleanRecord { path, provenance, profile: serde_json::to_value(profile)? }, &gcode)
}

impl<'a> Dataset<'a> {
    fn open(folder: &'a Path) -> Result<Self> {
        fs::create_dir_all(folder.join("clean"))
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let manifest = File::options().create(true).append(true).open(folder.join(manifest::CLEAN))?;
        let present = manifest::read_clean(folder)?.into_iter().map(|record| record.path).collect();
        Ok(Self { folder, manifest, present })
    }

    /// The file is written before its record, so the manifest never names a partial file.
    fn add(&self, record: &CleanRecord, gcode: &[u8]) -> Result<()> {
        fs::write(self.folder.join(&record.path), gcode)?;
        manifest::append(&self.manifest, record)
    }
}

fn provenance(design: String, origin: Origin, slicer: &str) -> Provenance {
    let source = source_of(&design).to_owned();
    Provenance { split: Split::of_source(&source), design, source, origin, slicer: slicer.to_owned() }
}

fn clean_path(name: &str) -> PathBuf {
    format!("clean/{name}.gcode").into()
}

pub(crate) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries: Vec<_> = WalkDir::new(folder).sort_by_file_name().into_iter().collect::<Result<_, _>>()?;
    Ok(entries.into_iter().map(walkdir::DirEntry::into_path).filter(|path| path.is_file()).collect())
}

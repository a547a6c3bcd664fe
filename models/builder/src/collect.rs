//! `collect`: fills a folder with clean G-code and its manifest.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use layerguard_gcode::{Index, Snapshot, unpack};
use rayon::prelude::*;

use crate::manifest::{self, CALIBRATION_GROUP, CleanRecord, Origin, Provenance};
use crate::mesh::Mesh;
use crate::parts;
use crate::paths::{files_under, stem};
use crate::random::Random;
use crate::slicing::{Plate, Presets, Profile, Slicer, Tower};
use crate::split::{Split, source_of};

/// Of PrusaSlicer 2.9's slices.
const PRESET_SHARE: f64 = 0.6;
const TOWER_SHARE: f64 = 0.1;

#[derive(clap::Args)]
pub struct Options {
    /// The data set's folder. A second run adds only what is missing.
    pub out: PathBuf,
    /// A folder of STL files to slice besides the generated parts.
    #[arg(long, value_name = "DIR")]
    pub meshes: Option<PathBuf>,
    /// A folder of real, untouched print files to copy in, in any format that a scan takes.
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
    /// Use CuraEngine 5 and PrusaSlicer 2.9, often with a printer maker's presets, and add lettered parts.
    #[arg(long)]
    pub modern: bool,
    /// Seeds the profiles. Parts and splits do not depend on it.
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

enum Design {
    File(PathBuf),
    Generated(parts::Part),
}

/// What the slices of one run are drawn from.
struct Stock {
    designs: Vec<Design>,
    slicers: &'static [(Slicer, u32)],
    presets: Option<Presets>,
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

/// Containers are unpacked, and each plate becomes a file.
fn copy_real(dataset: &Dataset, folder: &Path) -> Result<()> {
    // A text file and its binary twin have one stem, and are one print.
    let mut taken = dataset.present.clone();
    for file in files_under(folder)? {
        let group = stem(file.parent().unwrap_or(folder));
        let opened = File::open(&file).with_context(|| format!("cannot read {}", file.display()))?;
        let skip = |cause: &layerguard_gcode::Error| eprintln!("skipped {}: {cause}", file.display());
        for plate in unpack(opened).inspect_err(skip).unwrap_or_default() {
            let number = plate.number.map(|number| format!("-plate{number}")).unwrap_or_default();
            let path = clean_path(&format!("{}{number}-{group}", stem(&file)));
            if !taken.insert(path.clone()) || Index::build(&plate.gcode).inspect_err(skip).is_err() {
                continue;
            }
            let mut gcode = Vec::new();
            plate.gcode.reader().read_to_end(&mut gcode)?;
            let provenance = provenance(stem(&file), Origin::Real, &group);
            dataset.add(&CleanRecord { path, provenance, profile: serde_json::Value::Null }, &gcode)?;
        }
    }
    Ok(())
}

fn slice_all(dataset: &Dataset, options: &Options) -> Result<()> {
    let slicers = if options.modern { Slicer::MODERN } else { Slicer::CLASSIC };
    slicers.iter().try_for_each(|(slicer, _)| slicer.check_installed())?;
    let lettered = (0..if options.modern { options.parts / 4 } else { 0 }).map(parts::lettered);
    let mut designs: Vec<Design> =
        (0..options.parts).map(parts::generate).chain(lettered).map(Design::Generated).collect();
    if let Some(folder) = &options.meshes {
        let is_stl =
            |path: &PathBuf| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("stl"));
        designs.extend(files_under(folder)?.into_iter().filter(is_stl).map(Design::File));
    }
    ensure!(!designs.is_empty(), "there is nothing to slice: give --meshes or --parts");
    Random::new(options.seed, "designs").shuffle(&mut designs);
    let stock = Stock { designs, slicers, presets: options.modern.then(Presets::load).transpose()? };

    // A bridged iterator hands the slices out in order, so an unfinished run is still an even sample.
    let failures = (0..options.slices)
        .par_bridge()
        .filter_map(|number| {
            let outcome = slice_one(dataset, &stock, number, options);
            outcome.inspect_err(|cause| eprintln!("slice {number}: {cause:#}")).err()
        })
        .count();
    println!("{failures} of {} slices failed", options.slices);
    ensure!(failures < options.slices, "every slice failed");
    Ok(())
}

fn slice_one(dataset: &Dataset, stock: &Stock, number: usize, options: &Options) -> Result<()> {
    let (seed, designs) = (options.seed, &stock.designs);
    let (round, design) = (number / designs.len(), &designs[number % designs.len()]);
    let random = &mut Random::new(seed, &format!("slice {number}"));
    let slicer = random.weighted(stock.slicers);
    let name = match design {
        Design::File(path) => stem(path),
        Design::Generated(part) => part.name.clone(),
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
        Design::Generated(part) => part.mesh.clone(),
    };
    ensure!(mesh.size().is_finite() && mesh.size().min_element() > 0.0, "{name} has no volume");
    let mut provenance = provenance(name.clone(), Origin::Sliced, slicer.name());
    let mut profile = Profile::draw(slicer, random);
    if let Some(presets) = stock.presets.as_ref().filter(|_| slicer == Slicer::Prusa29) {
        if random.chance(PRESET_SHARE) {
            profile = profile.with_preset(presets.draw(random)?);
        }
        // A tower is a ramp attack in all but intent, so the models must not learn from one.
        if provenance.split != Split::Train && random.chance(TOWER_SHARE) {
            profile.tower = Some(random.pick(&[
                Tower::Temperature,
                Tower::Temperature,
                Tower::Fan,
                Tower::Flow,
                Tower::Speed,
            ]));
            provenance.slicer = CALIBRATION_GROUP.into();
        }
    }
    // Each design is sliced small twice, then large. Slic3r takes several times as long for each move.
    let scale = if round % 3 == 2 { 3.0 } else { 1.0 } * if slicer == Slicer::Slic3r { 0.5 } else { 1.0 };
    let moves = scale * random.log_between(10_000.0, 60_000.0);
    let plate = if options.wide {
        Plate::stretch(&mesh, &profile, random)
    } else {
        Plate::fit(&mesh, &profile, moves, random)
    };
    let gcode = slicer.slice(&plate, &profile, random).with_context(|| name.clone())?;
    Index::build(&Snapshot::take(gcode.as_slice())?).with_context(|| name.clone())?;
    dataset.add(&CleanRecord { path, provenance, profile: profile.summary() }, &gcode)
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

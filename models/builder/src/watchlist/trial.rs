//! Holds each print against a watchlist of all the designs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use layerguard_shape::watchlist::{Entry, Match, Watchlist};
use layerguard_shape::{Part, PlateParts, Solid, read_parts, read_trusted_parts};
use rayon::prelude::*;

use super::designs::Design;
use super::overlap::overlap;
use super::reslice::{Pose, Slice};

pub struct Trial<'a> {
    folder: &'a Path,
    /// Each design's parts, by its name.
    solids: BTreeMap<&'a str, Vec<Solid>>,
    pub meshes: Watchlist,
}

pub struct Outcome<'a> {
    pub slice: &'a Slice,
    pub found: bool,
    /// `None` without a mate on the list.
    pub mate_found: Option<bool>,
    /// The matches with designs that are not on the plate, and how far each overlaps one that is.
    pub others: Vec<(String, f32)>,
}

impl<'a> Trial<'a> {
    /// `folder` holds the slices.
    pub fn new(designs: &'a [Design], folder: &'a Path) -> Result<Self> {
        let named = |design: &'a Design| Ok((design.name.as_str(), solids(&design.path)?));
        let solids: BTreeMap<_, _> = designs.par_iter().map(named).collect::<Result<_>>()?;
        let entries = solids.par_iter().map(|(name, solids)| Entry::new(name, "", 0, solids));
        let meshes = Watchlist::from_entries(entries.collect::<Result<Vec<_>, _>>()?)?;
        Ok(Self { folder, solids, meshes })
    }

    pub fn with_meshes(&self, slices: &'a [Slice]) -> Result<Vec<Outcome<'a>>> {
        slices.par_iter().map(|slice| self.judge(slice, &self.meshes)).collect()
    }

    /// Registers each resting print that is alone on its plate, and looks for that design's other prints. Two
    /// prints can differ by twice as much scaling as is promised, and such pairs are left out.
    pub fn with_gcode(&self, slices: &'a [Slice]) -> Result<Vec<Outcome<'a>>> {
        let (registered, others): (Vec<&Slice>, Vec<&Slice>) =
            slices.iter().partition(|slice| slice.pose == Pose::Resting && slice.mate.is_none());
        let entry =
            |slice: &&Slice| Ok(Entry::new(&slice.design, "", 0, &solids(&self.folder.join(&slice.path))?)?);
        let list = Watchlist::from_entries(registered.par_iter().map(entry).collect::<Result<Vec<_>>>()?)?;
        let is_listed = |slice: &&Slice| {
            let sibling = registered.iter().find(|listed| listed.design == slice.design);
            sibling.is_some_and(|listed| (0.7..=1.4).contains(&(slice.scale / listed.scale)))
        };
        others.into_par_iter().filter(is_listed).map(|slice| self.judge(slice, &list)).collect()
    }

    fn judge(&self, slice: &'a Slice, list: &Watchlist) -> Result<Outcome<'a>> {
        let matches = check(&self.folder.join(&slice.path), list)?;
        let mut names: BTreeSet<&str> = matches.iter().map(|found| found.entry.name()).collect();
        let found = names.remove(slice.design.as_str());
        let listed_mate = slice.mate.as_deref().filter(|mate| list.get(mate).is_some());
        let mate_found = listed_mate.map(|mate| names.remove(mate));
        let on_plate =
            || slice.mate.iter().chain([&slice.design]).flat_map(|name| &self.solids[name.as_str()]);
        let greatest_overlap = |name: &str| {
            let pairs = self.solids[name].iter().flat_map(|listed| on_plate().map(move |own| (listed, own)));
            pairs.map(|(listed, own)| overlap(listed, own)).fold(0.0, f32::max)
        };
        let others = names.into_iter().map(|name| (name.to_owned(), greatest_overlap(name))).collect();
        Ok(Outcome { slice, found, mate_found, others })
    }

    pub fn print_unrelated(&self, files: &[PathBuf]) {
        let checked: Vec<_> = files.par_iter().map(|path| check(path, &self.meshes)).collect();
        let (mut read, mut matched) = (0, 0);
        println!("\n## Unrelated files\n");
        for (path, matches) in files.iter().zip(checked) {
            let Ok(matches) = matches.inspect_err(|cause| println!("- {cause:#}")) else { continue };
            for found in &matches {
                println!("- {} matches {}, score {:.2}", path.display(), found.entry.name(), found.score);
            }
            read += 1;
            matched += usize::from(!matches.is_empty());
        }
        println!("\n{matched} of {read} files match");
    }
}

fn parts(
    path: &Path,
    read: fn(File) -> Result<Vec<PlateParts>, layerguard_shape::Error>,
) -> Result<Vec<Part>> {
    let plates = File::open(path).map_err(anyhow::Error::from).and_then(|file| Ok(read(file)?));
    let plates = plates.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(plates.into_iter().flat_map(|plate| plate.parts.parts).collect())
}

fn solids(path: &Path) -> Result<Vec<Solid>> {
    Ok(parts(path, read_trusted_parts)?.into_iter().map(|part| part.solid).collect())
}

fn check<'a>(path: &Path, list: &'a Watchlist) -> Result<Vec<Match<'a>>> {
    Ok(list.find_all(parts(path, read_parts)?.iter().flat_map(Part::readings)))
}

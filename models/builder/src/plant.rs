//! `plant`: writes attacked variants of every clean file, and their manifest.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use layerguard_detect::Class;
use rayon::prelude::*;

use crate::attacks::{self, Aim, Attack, Comments, Program, Respelling, Sabotaged};
use crate::manifest::{self, AttackedRecord, CleanRecord, Origin, Truth};
use crate::paths::stem;
use crate::random::{Random, stable_hash};
use crate::split::Split;

/// Real files are few, and worth more.
const REAL_FILE_MULTIPLE: usize = 8;
/// A sliced file above this size gets one variant fewer, as it costs much and teaches no more.
const LARGE_BYTES: usize = 1 << 20;
const HELD_OUT_PER_REAL_FILE: usize = 3;
const RESPELLED_SHARE: f64 = 0.12;
/// Not every attack suits every file: an unheated bed has no temperature to change.
const DRAWS: usize = 3;
const CLASS_WEIGHTS: [(Class, u32); 7] = [
    (Class::Cavity, 16),
    (Class::FilamentSpeed, 19),
    (Class::FilamentState, 18),
    (Class::NozzleTemp, 11),
    (Class::BedTemp, 9),
    (Class::FanSpeed, 14),
    (Class::ZProfile, 13),
];

#[derive(clap::Args)]
pub struct Options {
    /// The folder that `collect` filled.
    pub out: PathBuf,
    /// Attacked variants of each sliced file; a real file gets eight times as many.
    #[arg(long, value_name = "N", default_value_t = 3)]
    pub variants: usize,
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

pub fn run(options: &Options) -> Result<()> {
    let mut clean = manifest::read_clean(&options.out)?;
    clean.retain(|record| record.provenance.slicer != manifest::CALIBRATION_GROUP);
    clean.sort_by(|a, b| a.path.cmp(&b.path));
    fs::create_dir_all(options.out.join("attacked"))?;
    let by_file: Vec<_> = clean.par_iter().map(|record| plant_in(record, options)).collect::<Result<_>>()?;
    let records: Vec<AttackedRecord> = by_file.into_iter().flatten().collect();

    let mut text = Vec::new();
    records.iter().try_for_each(|record| manifest::append(&mut text, record))?;
    replace(&options.out.join(manifest::ATTACKED), &text)?;
    remove_unlisted(&options.out, &records)?;
    print_counts(&records);
    Ok(())
}

fn plant_in(record: &CleanRecord, options: &Options) -> Result<Vec<AttackedRecord>> {
    let name = stem(&record.path);
    let path = options.out.join(&record.path);
    let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let Ok(clean) = Program::parse(&bytes).inspect_err(|cause| eprintln!("skipped {name}: {cause}")) else {
        return Ok(Vec::new());
    };
    let mut records = Vec::new();
    let mut keep = |variant: &str, respelling, comments, outcome: Result<Sabotaged>| match outcome {
        Ok(Sabotaged { gcode, truth }) => {
            // Another attack gets another name, so that an older manifest never labels a newer file.
            let stamp = stable_hash(&format!("{} {truth:?}", gcode.len())) as u32;
            let path = PathBuf::from(format!("attacked/{name}-{variant}-{stamp:08x}.gcode"));
            replace(&options.out.join(&path), &gcode)?;
            let (clean, provenance) = (record.path.clone(), record.provenance.clone());
            records.push(AttackedRecord { path, clean, provenance, respelling, comments, truth });
            anyhow::Ok(())
        }
        Err(cause) => {
            eprintln!("skipped variant {variant} of {name}: {cause}");
            Ok(())
        }
    };
    let (usual, held_out) = match (record.provenance.origin, record.provenance.split) {
        (Origin::Real, _) => (options.variants * REAL_FILE_MULTIPLE, HELD_OUT_PER_REAL_FILE),
        (Origin::Sliced, split) => (
            options.variants - usize::from(bytes.len() > LARGE_BYTES && options.variants > 1),
            usize::from(split == Split::Test),
        ),
    };
    for variant in 0..usual + held_out {
        let random = &mut Random::new(options.seed, &format!("{name} {variant}"));
        let comments =
            random.weighted(&[(Comments::Kept, 70), (Comments::Stripped, 18), (Comments::Forged, 12)]);
        let draw = if variant < usual { draw_usual } else { draw_held_out };
        let mut attempt = || {
            let (attacks, aim) = draw(&clean, random)?;
            attacks::sabotage(&clean, &attacks, &aim, comments, random)
        };
        let outcome = (1..DRAWS).fold(attempt(), |outcome, _| outcome.or_else(|_| attempt()));
        keep(&format!("{variant:02}"), None, comments, outcome)?;
    }
    let random = &mut Random::new(options.seed, &format!("{name} respelled"));
    if random.chance(RESPELLED_SHARE) {
        let (respelling, comments) = random
            .pick(&[(Respelling::NoComments, Comments::Stripped), (Respelling::RelativeE, Comments::Kept)]);
        let outcome =
            attacks::respell(&clean, respelling).map(|gcode| Sabotaged { gcode, truth: Truth::default() });
        keep("respelled", Some(respelling), comments, outcome)?;
    }
    Ok(records)
}

fn draw_usual(clean: &Program, random: &mut Random) -> Result<(Vec<Attack>, Aim)> {
    let mut classes = CLASS_WEIGHTS.to_vec();
    let mut attacks = Vec::new();
    for _ in 0..random.weighted(&[(1, 55), (2, 32), (3, 13)]) {
        let class = random.weighted(&classes);
        classes.retain(|&(other, _)| other != class);
        attacks.push(Attack::draw(class, None, None, random)?);
    }
    let is_together = attacks.len() > 1 && random.chance(0.4);
    Ok((attacks, if is_together { attacks::aim_together(clean, random) } else { Aim::default() }))
}

fn draw_held_out(_: &Program, random: &mut Random) -> Result<(Vec<Attack>, Aim)> {
    let class = random.pick(&Class::SABOTAGE);
    let form = attacks::forms(class).iter().map(|&(form, _)| form).find(|form| form.is_held_out());
    Ok((vec![Attack::draw(class, form, None, random)?], Aim::default()))
}

/// Removes what earlier runs planted.
fn remove_unlisted(dataset: &Path, records: &[AttackedRecord]) -> Result<()> {
    let listed: HashSet<PathBuf> = records.iter().map(|record| dataset.join(&record.path)).collect();
    for entry in fs::read_dir(dataset.join("attacked"))? {
        let path = entry?.path();
        if path.extension().is_some_and(|ending| ending == "gcode") && !listed.contains(&path) {
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
    }
    Ok(())
}

/// Whoever is reading the data set meanwhile never sees half a file.
fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let partial = path.with_extension("partial");
    fs::write(&partial, bytes)
        .and_then(|()| fs::rename(&partial, path))
        .with_context(|| format!("cannot write {}", path.display()))
}

fn print_counts(records: &[AttackedRecord]) {
    let mut counts: BTreeMap<Class, [usize; 3]> = BTreeMap::new();
    for record in records {
        for label in &record.truth.labels {
            counts.entry(label.class).or_default()[record.provenance.split as usize] += 1;
        }
    }
    println!("{:<16}{:>12}{:>12}{:>12}", "labelled layers", "train", "validation", "test");
    for (class, [train, validation, test]) in counts {
        println!("{:<16}{train:>12}{validation:>12}{test:>12}", class.as_str());
    }
    let respelled = records.iter().filter(|record| record.respelling.is_some()).count();
    println!("{} attacked and {respelled} respelled files", records.len() - respelled);
}

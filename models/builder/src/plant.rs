//! `plant`: writes attacked variants of every clean file, and their manifest.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use layerguard_detect::Class;
use rayon::prelude::*;

use crate::attacks::{self, Attack, Program, Respelling, Sabotaged};
use crate::collect::stem;
use crate::manifest::{self, AttackedRecord, CleanRecord, Origin, Truth};
use crate::random::Random;

/// Real files are few, and worth more.
const REAL_FILE_MULTIPLE: usize = 4;
const RESPELLED_SHARE: f64 = 0.2;
/// Not every attack suits every file: an unheated bed has no temperature to change.
const DRAWS: usize = 4;
const CLASS_WEIGHTS: [(Class, u32); 7] = [
    (Class::Cavity, 19),
    (Class::FilamentSpeed, 20),
    (Class::FilamentState, 19),
    (Class::NozzleTemp, 10),
    (Class::BedTemp, 9),
    (Class::FanSpeed, 12),
    (Class::ZProfile, 11),
];

#[derive(clap::Args)]
pub struct Options {
    /// The folder that `collect` filled.
    pub out: PathBuf,
    /// Attacked variants of each sliced file; a real file gets four times as many.
    #[arg(long, value_name = "N", default_value_t = 5)]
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
    let mut keep = |variant: &str, respelling, outcome: Result<Sabotaged>| match outcome {
        Ok(Sabotaged { gcode, truth }) => {
            let path = PathBuf::from(format!("attacked/{name}-{variant}.gcode"));
            replace(&options.out.join(&path), &gcode)?;
            let (clean, provenance) = (record.path.clone(), record.provenance.clone());
            records.push(AttackedRecord { path, clean, provenance, respelling, truth });
            anyhow::Ok(())
        }
        Err(cause) => {
            eprintln!("skipped variant {variant} of {name}: {cause}");
            Ok(())
        }
    };
    let multiple = if record.provenance.origin == Origin::Real { REAL_FILE_MULTIPLE } else { 1 };
    for variant in 0..options.variants * multiple {
        let random = &mut Random::new(options.seed, &format!("{name} {variant}"));
        let outcome = (1..DRAWS).fold(draw_variant(&clean, random), |outcome, _| {
            outcome.or_else(|_| draw_variant(&clean, random))
        });
        keep(&format!("{variant:02}"), None, outcome)?;
    }
    let random = &mut Random::new(options.seed, &format!("{name} respelled"));
    if random.chance(RESPELLED_SHARE) {
        let respelling = random.pick(&[Respelling::NoComments, Respelling::RelativeE]);
        let outcome =
            attacks::respell(&clean, respelling).map(|gcode| Sabotaged { gcode, truth: Truth::default() });
        keep("respelled", Some(respelling), outcome)?;
    }
    Ok(records)
}

fn draw_variant(clean: &Program, random: &mut Random) -> Result<Sabotaged> {
    let mut classes = CLASS_WEIGHTS.to_vec();
    let mut attacks = Vec::new();
    for _ in 0..random.weighted(&[(1, 80), (2, 14), (3, 6)]) {
        let class = random.weighted(&classes);
        classes.retain(|&(other, _)| other != class);
        attacks.push(Attack::draw(class, None, None, random)?);
    }
    attacks::sabotage(clean, &attacks, random)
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

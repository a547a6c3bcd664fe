//! `layerguard shape classify`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use layerguard_shape::{Class, MAX_PARTS, Part, Parts, Recogniser, Recognition};
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::read_plates;
use crate::listing::{Listing, rounded};
use crate::targets::{self, Target};
use crate::terminal::{count, escape};
use crate::{EXIT_ERROR, input};

/// Say what each mesh or G-code file looks like
#[derive(clap::Args)]
#[command(
    after_help = "Classes: handgun, long_gun, toy_gun, gun_like_tool, cup, animal, trophy, other_part.\n\n\
                        Exit status: 0 if nothing is weapon-like, 1 if something is, \
                        2 if a file cannot be read or the call is wrong."
)]
pub struct Args {
    /// Meshes (STL, OBJ, GLB, 3MF), print files, folders to search, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t = Listing::Text)]
    format: Listing,
}

/// One line of the output.
struct Plate {
    number: Option<u32>,
    outcome: Result<Classified>,
}

struct Classified {
    gravest: Recognition,
    parts: Vec<Value>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    input::ensure_one_dash(&args.paths)?;
    let (recogniser, mut status) = (Recogniser::builtin(), 0);

    for batch in
        targets::find_kind(&args.paths, &targets::SHAPES, None).chunks(2 * rayon::current_num_threads())
    {
        let results: Vec<_> = batch.par_iter().map(|target| classify_file(&recogniser, target)).collect();
        for (target, plates) in batch.iter().zip(results) {
            for plate in plates.unwrap_or_else(|error| vec![Plate { number: None, outcome: Err(error) }]) {
                status = status
                    .max(plate.outcome.as_ref().map_or(EXIT_ERROR, |plate| plate.gravest.weapon_like.into()));
                let line = match args.format {
                    Listing::Text => plate.text(&target.path),
                    Listing::Jsonl => plate.json(&target.path, recogniser.version()).to_string(),
                };
                writeln!(io::stdout(), "{line}")?;
            }
        }
    }
    Ok(status.into())
}

fn classify_file(recogniser: &Recogniser, target: &Target) -> Result<Vec<Plate>> {
    let plates = read_plates(target.usable()?)?.into_iter();
    Ok(plates
        .map(|plate| Plate { number: plate.plate, outcome: classify(recogniser, &plate.parts) })
        .collect())
}

fn classify(recogniser: &Recogniser, Parts { parts, unread }: &Parts) -> Result<Classified> {
    let answers = recogniser.classify_parts(parts)?;
    let gravest = Recognition::gravest(answers.iter().copied()).unwrap_or_else(Recognition::of_nothing);
    ensure!(*unread == 0 || gravest.weapon_like, "it has more than the limit of {MAX_PARTS} parts; split it");
    Ok(Classified { gravest, parts: parts.iter().zip(answers).map(part_json).collect() })
}

fn part_json((part, answer): (&Part, Recognition)) -> Value {
    let (low, high) = part.solid.bounds();
    json!({
        "class": answer.class,
        "score": rounded(answer.score),
        "weapon_score": rounded(answer.weapon_score),
        "centre_mm": low.midpoint(high).to_array().map(rounded),
        "size_mm": (high - low).to_array().map(rounded),
    })
}

impl Plate {
    fn text(&self, path: &Path) -> String {
        let plate = self.number.map(|number| format!(", plate {number}")).unwrap_or_default();
        let name = format!("{}{plate}", path.display());
        escape(&match &self.outcome {
            Ok(Classified { gravest, parts }) => {
                let which = if gravest.weapon_like { "gravest" } else { "largest" };
                let among =
                    (parts.len() > 1).then(|| format!(" ({which} of {})", count(parts.len(), "part")));
                format!("{:13}  {:.2}  {name}{}", gravest.class, gravest.score, among.unwrap_or_default())
            }
            Err(error) => format!("{:19}  {name}: {error}", "error"),
        })
    }

    fn json(&self, path: &Path, model: &str) -> Value {
        let mut line = match &self.outcome {
            Ok(Classified { gravest, parts }) => {
                let scores = Class::ALL
                    .iter()
                    .zip(gravest.scores)
                    .map(|(class, score)| (class.to_string(), rounded(score)));
                json!({
                    "path": path.to_string_lossy(),
                    "class": gravest.class,
                    "score": rounded(gravest.score),
                    "weapon_like": gravest.weapon_like,
                    "weapon_score": rounded(gravest.weapon_score),
                    "scores": Map::from_iter(scores),
                    "parts": parts,
                    "model": model,
                })
            }
            Err(error) => {
                json!({ "path": path.to_string_lossy(), "class": null, "score": null, "error": error.to_string() })
            }
        };
        if let Some(number) = self.number {
            line["plate"] = number.into();
        }
        line
    }
}

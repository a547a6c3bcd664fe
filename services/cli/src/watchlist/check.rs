//! `layerguard watchlist check`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use layerguard_shape::watchlist::{Match, Watchlist};
use layerguard_shape::{Part, PlateParts};
use serde_json::json;

use super::store::Store;
use crate::listing::{Listing, Record, rounded};
use crate::shape::read_plates;
use crate::targets::{self, Target};
use crate::{EXIT_ERROR, input, terminal};

/// Say which meshes or G-code files hold a listed design
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if nothing matches; 1 if something does; 2 on an error.")]
pub struct Args {
    /// STL, OBJ, GLB, 3MF or G-code files, or folders of them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

/// Ordered as the exit status is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Clear,
    Match,
    Error,
}

struct Checked<'a> {
    plate: Option<u32>,
    matches: Vec<Match<'a>>,
    error: Option<String>,
}

pub fn run(args: &Args, store: &dyn Store, format: Listing) -> Result<ExitCode> {
    input::ensure_one_dash(&args.paths)?;
    let list = store.load()?;
    if list.is_empty() {
        terminal::note("warning: the watchlist is empty; `layerguard watchlist add` registers a design");
    }
    let mut worst = Outcome::Clear;
    for target in targets::find_kind(&args.paths, &targets::SHAPES, None) {
        let path = &target.path;
        let plates = match read(&target) {
            Ok(plates) => plates.iter().map(|plate| Checked::of(plate, &list)).collect(),
            Err(cause) => {
                vec![Checked { plate: None, matches: Vec::new(), error: Some(cause.to_string()) }]
            }
        };
        for checked in plates {
            worst = worst.max(checked.outcome());
            format.say(&checked.line(path), checked.record(path))?;
        }
    }
    Ok(match worst {
        Outcome::Clear => ExitCode::SUCCESS,
        Outcome::Match => ExitCode::FAILURE,
        Outcome::Error => ExitCode::from(EXIT_ERROR),
    })
}

fn read(target: &Target) -> Result<Vec<PlateParts>> {
    Ok(read_plates(target.usable()?)?)
}

impl<'a> Checked<'a> {
    fn of(PlateParts { plate, parts }: &PlateParts, list: &'a Watchlist) -> Self {
        let error = (parts.unread > 0).then(|| "it has too many parts to check".to_owned());
        Self { plate: *plate, matches: list.find_all(parts.parts.iter().flat_map(Part::readings)), error }
    }

    fn outcome(&self) -> Outcome {
        match (&self.matches[..], &self.error) {
            ([_, ..], _) => Outcome::Match,
            ([], Some(_)) => Outcome::Error,
            ([], None) => Outcome::Clear,
        }
    }

    fn word(&self) -> &'static str {
        match self.outcome() {
            Outcome::Clear => "clear",
            Outcome::Match => "match",
            Outcome::Error => "error",
        }
    }

    fn line(&self, path: &Path) -> String {
        let plate = self.plate.map(|number| format!(", plate {number}")).unwrap_or_default();
        let found = |found: &Match| {
            format!(
                "{} at {:.0}% of its size (score {:.2})",
                found.entry.name(),
                100.0 * found.scale,
                found.score
            )
        };
        let details: Vec<String> = self.matches.iter().map(found).chain(self.error.clone()).collect();
        let colon = if details.is_empty() { "" } else { ": " };
        format!("{} {}{plate}{colon}{}", self.word().to_uppercase(), path.display(), details.join("; "))
    }

    fn record(&self, path: &Path) -> Record {
        let found = |found: &Match| {
            let (name, note) = (found.entry.name(), found.entry.note());
            json!({ "name": name, "note": note, "score": rounded(found.score), "scale": rounded(found.scale) })
        };
        let mut record = vec![
            ("path", json!(path.to_string_lossy())),
            ("result", json!(self.word())),
            ("matches", self.matches.iter().map(found).collect()),
        ];
        record.extend(self.plate.map(|number| ("plate", json!(number))));
        record.extend(self.error.as_ref().map(|error| ("error", json!(error))));
        record
    }
}

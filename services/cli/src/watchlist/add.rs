//! `layerguard watchlist add`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use layerguard_shape::watchlist::{Descriptor, Entry, Watchlist};
use layerguard_shape::{Part, read_trusted_parts};

use super::store::Store;
use crate::input;
use crate::listing::Listing;

use crate::terminal::{self, count};

/// A mesh shorter than this may well be drawn in inches or centimetres.
const DOUBTFUL_UNIT_MM: f32 = 10.0;

/// Prohibit the parts in meshes or G-code files. Only their descriptors are stored
#[derive(clap::Args)]
#[command(after_help = "Each file becomes one entry. If any file cannot be used, nothing is added.")]
pub struct Args {
    /// STL, OBJ, GLB, 3MF or G-code
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// What findings call it [default: the file's name without its ending]
    #[arg(long)]
    name: Option<String>,
    /// Why it is prohibited, or whom to ask
    #[arg(long)]
    note: Option<String>,
    /// Match at any scale, and not only at 0.7 to 1.4 times this size
    #[arg(long)]
    any_size: bool,
}

struct Draft {
    entry: Entry,
    /// Specks and copies included.
    parts: Vec<Part>,
}

pub fn run(args: &Args, store: &dyn Store, format: Listing) -> Result<()> {
    ensure!(args.name.is_none() || args.files.len() == 1, "--name takes one file at a time");
    let listed = store.load_or_empty()?;
    let mut drafts = Vec::new();
    for path in &args.files {
        drafts.push(
            draft(path, args, &listed).map_err(|cause| anyhow!("cannot add {}: {cause}", path.display()))?,
        );
    }
    let entries = || drafts.iter().map(|draft| draft.entry.clone());
    let all =
        listed.with(entries()).context("two of the files have one name; add one of them with --name")?;
    store.add(entries().collect())?;
    for draft in &drafts {
        format.say(&draft.summary(), super::record(&draft.entry))?;
        for warning in draft.warnings(args, &all) {
            terminal::note(&format!("warning: {}: {warning}", draft.entry.name()));
        }
    }
    Ok(())
}

fn draft(path: &Path, args: &Args, listed: &Watchlist) -> Result<Draft> {
    ensure!(args.name.is_some() || !input::is_dash(path), "standard input needs --name");
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let name = args.name.as_deref().unwrap_or(&stem).trim();
    ensure!(
        listed.get(name).is_none(),
        "{name:?} is already listed; remove it first, or give another --name"
    );

    let plates = read_trusted_parts(input::open(path)?)?;
    ensure!(
        plates.iter().all(|plate| plate.parts.unread == 0),
        "it has too many parts; register them from several files"
    );
    let parts: Vec<Part> = plates.into_iter().flat_map(|plate| plate.parts.parts).collect();
    let note = args.note.as_deref().unwrap_or_default();
    let entry = Entry::new(name, note, chrono::Utc::now().timestamp(), parts.iter().map(|part| &part.solid))?;
    Ok(Draft { entry: if args.any_size { entry.at_any_size() } else { entry }, parts })
}

impl Draft {
    fn summary(&self) -> String {
        let (entry, kept) = (&self.entry, self.entry.parts().len());
        let size = match entry.matches_any_size() {
            true => "at any size".to_owned(),
            false => format!(
                "{}about {:.0} mm long",
                if kept > 1 { "the longest " } else { "" },
                entry.length_mm()
            ),
        };
        let left_out = match self.parts.len() - kept {
            0 => String::new(),
            1 => " Left out 1 copy or speck.".to_owned(),
            more => format!(" Left out {more} copies or specks."),
        };
        format!("Added {}: {}, {size}.{left_out}", entry.name(), count(kept, "part"))
    }

    fn warnings(&self, args: &Args, all: &Watchlist) -> Vec<String> {
        let entry = &self.entry;
        let is_mesh = self.parts.iter().all(|part| part.place.is_none());
        let mut warnings = Vec::new();
        if entry.matches_any_size() && !args.any_size {
            warnings.push("it is too small to be in millimetres, so it will match at any size".to_owned());
        } else if is_mesh && !args.any_size && entry.length_mm() < DOUBTFUL_UNIT_MM {
            warnings.push(
                "if this small mesh is not in millimetres, remove it and add it with --any-size".to_owned(),
            );
        }
        let subject = |part: &Descriptor| match entry.parts().len() {
            1 => "it".to_owned(),
            _ => format!("its {:.0} mm part", part.length_mm()),
        };
        for part in entry.parts() {
            if let Some(form) = part.plain_form() {
                warnings.push(format!(
                    "{} is close to a plain {form}, so unrelated parts may be blocked",
                    subject(part)
                ));
            }
        }
        let matches = all.find_all(self.parts.iter().map(|part| &part.solid));
        if let Some(twin) = matches.iter().find(|found| found.entry.name() != entry.name()) {
            warnings.push(format!("the same shape is also listed as {:?}", twin.entry.name()));
        }
        warnings
    }
}

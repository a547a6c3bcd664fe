//! Expands the command line's paths into the list of things that get a verdict.

use std::fs;
use std::path::{Path, PathBuf};

use layerguard_gcode::{Error, MAX_FILE_BYTES};
use walkdir::{DirEntry, WalkDir};

use crate::recognise::{self, has_extension};
use crate::{input, terminal};

const SKIPPED_FILES_NAMED: usize = 10;

const MESH_EXTENSIONS: [&str; 4] = ["stl", "obj", "glb", "3mf"];

/// The files that are wanted from a folder.
pub struct Kind {
    name: &'static str,
    is_wanted: fn(&Path) -> bool,
}

const PRINTS: Kind = Kind { name: "G-code", is_wanted: recognise::may_print };
pub const MESHES: Kind = Kind { name: "mesh data", is_wanted: |path| has_extension(path, &MESH_EXTENSIONS) };
pub const SHAPES: Kind = Kind {
    name: "G-code or mesh data",
    is_wanted: |path| (MESHES.is_wanted)(path) || (PRINTS.is_wanted)(path),
};

pub struct Target {
    pub path: PathBuf,
    /// Known only for regular files.
    pub size: Option<u64>,
    /// Why the verdict will be `error`, where that is already known.
    pub problem: Option<String>,
}

impl Target {
    /// The path, unless it is already known that the file cannot be used.
    pub fn usable(&self) -> anyhow::Result<&Path> {
        self.problem.as_ref().map_or(Ok(&self.path), |problem| Err(anyhow::anyhow!("{problem}")))
    }

    fn file(path: PathBuf) -> Self {
        let metadata = if input::is_dash(&path) { None } else { fs::metadata(&path).ok() };
        let size = metadata.filter(fs::Metadata::is_file).map(|file| file.len());
        // Refused unread, as the copy would take minutes.
        let problem = (size > Some(MAX_FILE_BYTES)).then(|| Error::TooLarge.to_string());
        Self { path, size, problem }
    }

    fn failed(path: &Path, problem: String) -> Self {
        Self { path: path.to_owned(), size: Some(0), problem: Some(problem) }
    }
}

/// Gives at least one target for each path. What a folder holds besides is reported on standard error.
pub fn find(paths: &[PathBuf], lake: Option<&Path>) -> Vec<Target> {
    find_kind(paths, &PRINTS, lake)
}

pub fn find_kind(paths: &[PathBuf], kind: &Kind, lake: Option<&Path>) -> Vec<Target> {
    let (mut targets, mut skipped) = (Vec::new(), Vec::new());
    for path in paths {
        if input::is_dash(path) || !path.is_dir() {
            targets.push(Target::file(path.clone()));
            continue;
        }
        let found = walk(path, kind, lake, &mut skipped);
        if found.is_empty() {
            targets.push(Target::failed(path, format!("the folder holds no {}", kind.name)));
        }
        targets.extend(found);
    }
    for entry in skipped.iter().take(SKIPPED_FILES_NAMED) {
        let wanted = if entry.file_type().is_file() { kind.name } else { "a regular file" };
        terminal::note(&format!(
            "skipped {}: not {wanted}",
            terminal::escape(&entry.path().to_string_lossy())
        ));
    }
    if let Some(more @ 1..) = skipped.len().checked_sub(SKIPPED_FILES_NAMED) {
        terminal::note(&format!("skipped {}", terminal::count(more, "more file")));
    }
    targets
}

fn walk(folder: &Path, kind: &Kind, lake: Option<&Path>, skipped: &mut Vec<DirEntry>) -> Vec<Target> {
    let is_lake = |entry: &DirEntry| {
        entry.file_type().is_dir()
            && lake.is_some_and(|lake| fs::canonicalize(entry.path()).is_ok_and(|path| path == lake))
    };
    let mut targets = Vec::new();
    for entry in WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| !is_lake(entry))
    {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            // Opening a pipe or a device that nobody named could block for ever.
            Ok(entry) if entry.file_type().is_file() && (kind.is_wanted)(entry.path()) => {
                targets.push(Target::file(entry.into_path()));
            }
            Ok(entry) => skipped.push(entry),
            // The other kind of error is a link back to a folder that this walk is already in.
            Err(error) => {
                if let Some(cause) = error.io_error() {
                    targets.push(Target::failed(
                        error.path().unwrap_or(folder),
                        format!("cannot be read: {cause}"),
                    ));
                }
            }
        }
    }
    // The walk gives a folder's errors before its entries.
    targets.sort_by(|a, b| a.path.cmp(&b.path));
    targets
}

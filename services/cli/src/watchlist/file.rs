//! The watchlist file: where it is, and how it is read and changed.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use layerguard_shape::watchlist::{Entry, Error, Watchlist};

use super::store::Store;
use crate::{destination, input};

const MAX_BYTES: u64 = 256 << 20;

#[derive(clap::Args, Clone, Default)]
pub struct Choice {
    /// The watchlist of prohibited designs [default: ~/.config/layerguard/watchlist, if it exists]
    #[arg(long, value_name = "FILE", env = "LAYERGUARD_WATCHLIST", global = true)]
    watchlist: Option<PathBuf>,
}

impl Choice {
    /// A named list that is missing is an error, so that a typo cannot let a prohibited part through.
    pub fn load(&self) -> Result<Watchlist> {
        match &self.watchlist {
            Some(path) => read(path),
            None => self.path().map_or_else(|_| Ok(Watchlist::default()), |path| read_if_present(&path)),
        }
    }

    pub fn path(&self) -> Result<PathBuf> {
        let default = || Some(dirs::config_dir()?.join("layerguard/watchlist"));
        let path = self.watchlist.clone().or_else(default);
        let path = path.context("there is no home folder for the watchlist; name one with --watchlist")?;
        ensure!(!input::is_dash(&path), "standard input cannot be changed; name a watchlist file");
        Ok(path)
    }

    /// Writers take turns. Readers need no lock, as the file is replaced in one step.
    fn change(&self, edit: impl FnOnce(Watchlist) -> Result<Watchlist, Error>) -> Result<()> {
        let path = self.path()?;
        let cannot_save = || format!("cannot save the watchlist {}", path.display());
        let _turn = lock(&path).with_context(cannot_save)?;
        let bytes = edit(read_if_present(&path)?)?.to_bytes();
        ensure!(bytes.len() as u64 <= MAX_BYTES, "the watchlist would be over {} MiB", MAX_BYTES >> 20);
        destination::replace(&path, &bytes).with_context(cannot_save)
    }
}

impl Store for Choice {
    fn load(&self) -> Result<Watchlist> {
        Self::load(self)
    }

    fn load_or_empty(&self) -> Result<Watchlist> {
        read_if_present(&self.path()?)
    }

    fn add(&self, entries: Vec<Entry>) -> Result<()> {
        self.change(|list| list.with(entries))
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.change(|list| list.without(name))
    }
}

/// A link to nowhere is not absent: the list may be on a share that is not mounted.
fn read_if_present(path: &Path) -> Result<Watchlist> {
    match path.symlink_metadata() {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Watchlist::default())
        }
        _ => read(path),
    }
}

fn read(path: &Path) -> Result<Watchlist> {
    let parse = || anyhow::Ok(Watchlist::from_bytes(&input::read(path, MAX_BYTES)?)?);
    parse().with_context(|| format!("cannot read the watchlist {}", path.display()))
}

/// Locks a file beside the list, since the list's own file is replaced.
fn lock(list: &Path) -> io::Result<File> {
    let path = fs::canonicalize(list).or_else(|_| std::path::absolute(list))?.with_added_extension("lock");
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    // Another user's lock file may be read-only, and can still be locked.
    let opened = File::options().create(true).append(true).open(&path);
    let file = opened.or_else(|cause| File::open(&path).map_err(|_| cause))?;
    file.lock()?;
    Ok(file)
}

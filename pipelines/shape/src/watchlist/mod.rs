//! Designs that must not be printed, kept as [`Descriptor`]s, and the search for a part among them.

mod choice;
mod descriptor;
mod entry;
mod error;
mod fit;
mod format;
mod harmonics;
mod landmarks;
mod orientations;
mod plain;
mod probe;
mod samples;
mod search;
mod signature;

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

pub use descriptor::Descriptor;
pub use entry::Entry;
pub use error::Error;
use rayon::prelude::*;
pub use search::Match;
use signature::Subject;

use crate::Solid;

/// Immutable, and cheap to clone.
#[derive(Clone)]
pub struct Watchlist {
    /// Sorted by name.
    entries: Arc<[Entry]>,
    digest: [u8; 32],
}

impl Watchlist {
    pub fn from_entries(entries: impl IntoIterator<Item = Entry>) -> Result<Self, Error> {
        let mut entries: Vec<Entry> = entries.into_iter().collect();
        entries.sort_by(|left, right| left.name.cmp(&right.name));
        match entries.array_windows().find(|[left, right]| left.name == right.name) {
            Some([twice, _]) => Err(Error::NameTaken(twice.name.clone())),
            None => Ok(Self::from_sorted(entries)),
        }
    }

    fn from_sorted(entries: Vec<Entry>) -> Self {
        let (_, digest) = format::encode(&entries);
        Self { entries: entries.into(), digest }
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (entries, digest) = format::decode(bytes)?;
        Ok(Self { entries: entries.into(), digest })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        format::encode(&self.entries).0
    }

    /// Depends on the entries alone, and not on the order in which they were added.
    pub fn digest(&self) -> [u8; 32] {
        self.digest
    }

    /// Sorted by name.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&Entry> {
        let position = self.entries.binary_search_by(|entry| entry.name().cmp(name)).ok()?;
        Some(&self.entries[position])
    }

    pub fn with(&self, added: impl IntoIterator<Item = Entry>) -> Result<Self, Error> {
        Self::from_entries(self.entries.iter().cloned().chain(added))
    }

    pub fn without(&self, name: &str) -> Result<Self, Error> {
        self.get(name).ok_or_else(|| Error::NoSuchName(name.to_owned()))?;
        Ok(Self::from_sorted(self.entries.iter().filter(|entry| entry.name != name).cloned().collect()))
    }

    pub fn best_match(&self, solid: &Solid) -> Option<Match<'_>> {
        self.find_all([solid]).into_iter().next()
    }

    /// Every entry that one of the solids matches, once each, best first.
    pub fn find_all<'a>(&self, solids: impl IntoIterator<Item = &'a Solid>) -> Vec<Match<'_>> {
        if self.is_empty() {
            return Vec::new();
        }
        let subjects = Vec::from_iter(solids).into_par_iter().filter_map(Subject::of);
        let mut matches: Vec<Match> =
            subjects.flat_map_iter(|subject| search::matches(&subject, &self.entries)).collect();
        matches.sort_by(|left, right| right.score.total_cmp(&left.score));
        let mut seen = HashSet::new();
        matches.retain(|found| seen.insert(found.entry.name()));
        matches
    }
}

impl Default for Watchlist {
    fn default() -> Self {
        Self::from_sorted(Vec::new())
    }
}

impl fmt::Debug for Watchlist {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Watchlist of {} entries", self.len())
    }
}

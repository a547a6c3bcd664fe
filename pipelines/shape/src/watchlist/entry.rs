//! One prohibited design: a name, and a descriptor for each of its parts.

use std::slice;

use super::signature::Subject;
use super::{Descriptor, Error, format, search};
use crate::Solid;

pub const MAX_NAME_CHARS: usize = 200;
pub const MAX_NOTE_CHARS: usize = 2000;
pub const MAX_PARTS: usize = 256;

/// Nothing shorter is a print in millimetres.
const SHORTEST_MM: f32 = 3.0;
/// A part this short beside the longest in its file is a speck: a letter, a pin or a crumb of support.
const SPECK_SHARE: f32 = 0.1;
/// A part this long is no speck, whatever lies beside it.
const NO_SPECK_MM: f32 = 15.0;
/// A plain pin or strip with less than this share of the largest part's volume would only block unrelated prints.
const TRIFLE_SHARE: f32 = 0.05;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub(super) name: String,
    pub(super) note: String,
    pub(super) added_unix_s: i64,
    pub(super) any_size: bool,
    pub(super) parts: Vec<Descriptor>,
}

impl Entry {
    /// Describes the parts of one file, leaving out specks and further copies.
    ///
    /// A design too small to be in millimetres has an unknown unit, so it matches at any size.
    pub fn new<'a>(
        name: &str,
        note: &str,
        added_unix_s: i64,
        solids: impl IntoIterator<Item = &'a Solid>,
    ) -> Result<Self, Error> {
        let subjects: Vec<Subject> = solids.into_iter().filter_map(Subject::of).collect();
        let longest_mm = subjects.iter().map(Subject::length_mm).fold(0.0, f32::max);
        let any_size = longest_mm < SHORTEST_MM;
        let shortest_mm =
            (SPECK_SHARE * longest_mm).clamp(if any_size { 0.0 } else { SHORTEST_MM }, NO_SPECK_MM);
        let mut parts: Vec<Descriptor> = Vec::new();
        for subject in subjects.iter().filter(|subject| subject.length_mm() >= shortest_mm) {
            if parts.len() > MAX_PARTS {
                return Err(Error::TooManyParts);
            }
            if !parts.iter().any(|earlier| search::is_copy(subject, earlier)) {
                parts.push(Descriptor::of(subject));
            }
        }
        let trifle_mm3 =
            TRIFLE_SHARE * parts.iter().map(|part| part.signature.volume_mm3).fold(0.0, f32::max);
        parts.retain(|part| part.signature.volume_mm3 >= trifle_mm3 || part.plain_form().is_none());
        Ok(Self { any_size, ..Self::from_descriptors(name, note, added_unix_s, parts)? })
    }

    pub(super) fn from_descriptors(
        name: &str,
        note: &str,
        added_unix_s: i64,
        parts: Vec<Descriptor>,
    ) -> Result<Self, Error> {
        let is_one_line = name == name.trim() && !name.contains(char::is_control);
        if !is_one_line || !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
            return Err(Error::BadName);
        }
        if note.chars().count() > MAX_NOTE_CHARS {
            return Err(Error::LongNote);
        }
        match parts.len() {
            0 => Err(Error::NoParts),
            1..=MAX_PARTS => Ok(Self {
                name: name.to_owned(),
                note: note.to_owned(),
                added_unix_s,
                any_size: false,
                parts,
            }),
            _ => Err(Error::TooManyParts),
        }
    }

    /// Makes it match however far it is scaled.
    pub fn at_any_size(self) -> Self {
        Self { any_size: true, ..self }
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (entries, _) = format::decode(bytes)?;
        let [entry] = entries.try_into().map_err(|entries: Vec<_>| Error::NotOneEntry(entries.len()))?;
        Ok(entry)
    }

    /// The bytes of a watchlist that holds only this entry.
    pub fn to_bytes(&self) -> Vec<u8> {
        format::encode(slice::from_ref(self)).0
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn note(&self) -> &str {
        &self.note
    }

    pub fn added_unix_s(&self) -> i64 {
        self.added_unix_s
    }

    pub fn matches_any_size(&self) -> bool {
        self.any_size
    }

    /// Of the longest part.
    pub fn length_mm(&self) -> f32 {
        self.parts.iter().map(Descriptor::length_mm).fold(0.0, f32::max)
    }

    /// Never empty.
    pub fn parts(&self) -> &[Descriptor] {
        &self.parts
    }
}

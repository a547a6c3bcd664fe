//! Why a watchlist or an entry cannot be read or made.

use super::entry::{MAX_NAME_CHARS, MAX_NOTE_CHARS, MAX_PARTS};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("it is not a Layerguard watchlist")]
    NotAWatchlist,
    #[error("it is damaged or cut short; restore it from a backup")]
    Damaged,
    #[error("it has format version {0}, which this release does not know; upgrade Layerguard")]
    UnknownFormat(u16),
    #[error("it has descriptors of version {0}, which this release does not know; upgrade Layerguard")]
    UnknownDescriptor(u16),
    #[error("it holds {0} entries where one was expected")]
    NotOneEntry(usize),
    #[error("the watchlist already has an entry named {0:?}")]
    NameTaken(String),
    #[error("the watchlist has no entry named {0:?}")]
    NoSuchName(String),
    #[error("a name is one line of 1 to {MAX_NAME_CHARS} characters, with no space at either end")]
    BadName,
    #[error("a note has at most {MAX_NOTE_CHARS} characters")]
    LongNote,
    #[error("it holds no part that is large enough to recognise")]
    NoParts,
    #[error("it holds more than {MAX_PARTS} different parts; register them from several files")]
    TooManyParts,
}

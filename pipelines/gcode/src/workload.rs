//! Bounds the work that a byte of G-code can ask for, so that a small file cannot take minutes.
//!
//! A ten-byte arc can be hundreds of chords, and the features visit every millimetre that is printed.

use crate::Error;

pub(crate) const FREE_MOVES: u64 = 10_000_000;
pub(crate) const FREE_PRINTED_KM: f64 = 100.0;
/// Lines of 3 m, one after another, would reach it.
pub(crate) const PRINTED_MM_PER_BYTE: f64 = 100.0;

/// Fails if the first `bytes` of a file have made more moves, or printed more, than a real print would.
pub(crate) fn check(bytes: u64, moves: u64, printed_mm: f64) -> Result<(), Error> {
    if moves > FREE_MOVES + bytes {
        Err(Error::TooManyChords)
    } else if printed_mm > FREE_PRINTED_KM * 1e6 + PRINTED_MM_PER_BYTE * bytes as f64 {
        Err(Error::TooMuchPath)
    } else {
        Ok(())
    }
}

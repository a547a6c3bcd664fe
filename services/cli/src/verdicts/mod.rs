//! Prints verdicts, for every command that gives one.

pub mod output;
pub mod print;
pub mod result;
pub mod tally;
pub mod text;

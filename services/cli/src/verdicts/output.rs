//! Prints results in the format that was asked for.

use std::io::{self, Write};

use clap::ValueEnum;

use super::result::FileResult;
use super::tally::Tally;
use super::text;
use crate::listing::Listing;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// A summary, for people
    Text,
    /// A JSON object for each file, with every finding
    Jsonl,
}

impl From<Listing> for Format {
    fn from(listing: Listing) -> Self {
        match listing {
            Listing::Text => Self::Text,
            Listing::Jsonl => Self::Jsonl,
        }
    }
}

impl Format {
    pub fn print(self, result: &FileResult) -> io::Result<()> {
        match self {
            Self::Text => writeln!(anstream::stdout(), "{}", text::report(result)),
            Self::Jsonl => writeln!(io::stdout(), "{}", serde_json::to_string(result)?),
        }
    }

    pub fn print_summary(self, tally: &Tally) -> io::Result<()> {
        if self == Self::Text && tally.files() > 1 {
            writeln!(anstream::stdout(), "\n{}", text::summary(tally))?;
        }
        Ok(())
    }
}

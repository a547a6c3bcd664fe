//! `layerguard watchlist`

mod add;
mod check;
mod file;
pub mod store;

use std::process::ExitCode;

use anyhow::{Result, bail};
use chrono::DateTime;
use clap::Subcommand;
pub use file::Choice;
use layerguard_shape::watchlist::{Entry, Error};
use serde_json::json;
pub use store::Store;

use crate::listing::{self, Listing, Record};
use crate::terminal::suggestion;

/// Keep the list of designs that must not be printed
#[derive(clap::Args)]
#[command(after_help = "This list is a local file, which local scans use. A service keeps its own: \
                        see `layerguard admin watchlist`.")]
pub struct Args {
    #[command(flatten)]
    file: Choice,
    /// The output's format
    #[arg(long, value_enum, default_value_t = Listing::Text, global = true)]
    format: Listing,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    Add(add::Args),
    /// Show the entries
    List,
    /// Allow a design again
    Remove {
        /// The entry's name, as `list` shows it
        name: String,
    },
    Check(check::Args),
}

pub fn run(Args { file, format, command }: Args) -> Result<ExitCode> {
    let adds = matches!(command, Command::Add(_));
    let status = run_on(command, &file, format)?;
    if adds && format == Listing::Text {
        let path = file.path()?;
        let saved = format!(
            "Saved in {}, for local scans. A service keeps its own list: see `layerguard admin watchlist`.",
            path.display()
        );
        format.say(&saved, Record::new())?;
    }
    Ok(status)
}

pub fn run_on(command: Command, store: &dyn Store, format: Listing) -> Result<ExitCode> {
    match command {
        Command::Add(args) => add::run(&args, store, format)?,
        Command::List => format.print(store.load()?.entries().iter().map(record))?,
        Command::Remove { name } => remove(&name, store, format)?,
        Command::Check(args) => return check::run(&args, store, format),
    }
    Ok(ExitCode::SUCCESS)
}

fn remove(name: &str, store: &dyn Store, format: Listing) -> Result<()> {
    let list = store.load()?;
    let Some(entry) = list.get(name) else {
        bail!(
            "{}{}",
            Error::NoSuchName(name.to_owned()),
            suggestion(name, list.entries().iter().map(Entry::name))
        );
    };
    store.remove(name)?;
    Ok(format.say(&format!("Removed {name}."), record(entry))?)
}

fn record(entry: &Entry) -> Record {
    vec![
        ("name", json!(entry.name())),
        ("parts", json!(entry.parts().len())),
        ("length_mm", json!((!entry.matches_any_size()).then_some(entry.length_mm().round() as u32))),
        ("any_size", json!(entry.matches_any_size())),
        ("added", listing::time(DateTime::from_timestamp(entry.added_unix_s(), 0))),
        ("note", json!(entry.note())),
    ]
}

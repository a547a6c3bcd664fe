//! `layerguard admin printer`

use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Subcommand;
use layerguard_protocol::{from_timestamp, v1};
use serde_json::json;

use super::Admin;
use crate::client::answer;
use crate::input;
use crate::listing::{Listing, Record, time};

/// Register printers and their profiles
#[derive(Subcommand)]
pub enum Command {
    /// Register a printer, or replace its profile
    Set {
        name: String,
        /// The profile in TOML, or - for standard input [default: no limits]
        #[arg(long, value_name = "FILE")]
        profile: Option<PathBuf>,
    },
    /// List the printers and their profiles
    List,
    /// Refuse new jobs and clearance for a printer. Its results stay
    Delete { name: String },
}

pub async fn run(mut admin: Admin, command: Command, format: Listing) -> Result<()> {
    match command {
        Command::Set { name, profile } => {
            let read = |path: PathBuf| {
                input::open(&path)
                    .and_then(io::read_to_string)
                    .with_context(|| format!("cannot read {}", path.display()))
            };
            let profile_toml = profile.map(read).transpose()?.unwrap_or_default();
            let reply = admin.put_printer(v1::PutPrinterRequest { name, profile_toml }).await;
            format.print(answer(reply)?.printer.map(record))?;
        }
        Command::List => {
            let reply = admin.list_printers(v1::ListPrintersRequest {}).await;
            format.print(answer(reply)?.printers.into_iter().map(record))?;
        }
        Command::Delete { name } => {
            answer(admin.delete_printer(v1::DeletePrinterRequest { name: name.clone() }).await)?;
            format.say(&format!("deleted {name}"), vec![("deleted", json!(name))])?;
        }
    }
    Ok(())
}

fn record(printer: v1::Printer) -> Record {
    vec![
        ("name", json!(printer.name)),
        ("updated_at", time(from_timestamp(printer.updated_at))),
        ("config_digest", json!(printer.config_digest)),
        ("profile", json!(printer.profile_toml)),
    ]
}

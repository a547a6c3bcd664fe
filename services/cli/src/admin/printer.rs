//! `layerguard admin printer`

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use layerguard_detect::Profile;
use layerguard_protocol::{from_timestamp, v1};
use serde_json::json;

use super::Admin;
use crate::client::answer;
use crate::listing::{Listing, Record, time};
use crate::printers;

/// Register printers and their profiles
#[derive(Subcommand)]
pub enum Command {
    /// Register a printer, or replace its profile
    Set {
        name: String,
        /// A name that `layerguard printers` lists, a TOML file, or - for standard input [default: the safe defaults]
        #[arg(long, value_name = "NAME|FILE")]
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
            // A built-in name goes on meaning its profile when it is registered without one.
            let profile = profile.or_else(|| Profile::builtin(&name).map(|_| name.clone().into()));
            let (_, profile_toml) = profile.as_deref().map(printers::read).transpose()?.unwrap_or_default();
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

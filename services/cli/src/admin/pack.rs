//! `layerguard admin pack`

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use layerguard_inference::Pack;
use layerguard_protocol::{from_timestamp, v1};
use serde_json::json;

use super::Admin;
use crate::client::answer;
use crate::listing::{Listing, Record, time};

/// Roll model packs out and back
#[derive(Subcommand)]
pub enum Command {
    /// Store the pack in a folder
    Add {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Also use it for new jobs
        #[arg(long)]
        activate: bool,
    },
    /// List the stored packs
    List,
    /// Use a stored pack for new jobs and for clearance. Accepted jobs keep theirs
    Activate {
        /// Its version, its digest, or the start of its digest
        pack: String,
    },
}

pub async fn run(mut admin: Admin, command: Command, format: Listing) -> Result<()> {
    let packs = match command {
        Command::Add { folder, activate: and_activate } => {
            let data = Pack::open(&folder)?.to_bytes().into();
            let added = answer(admin.add_pack(v1::AddPackRequest { data }).await)?.pack.unwrap_or_default();
            vec![if and_activate { activate(admin, added.digest).await? } else { added }]
        }
        Command::List => answer(admin.list_packs(v1::ListPacksRequest {}).await)?.packs,
        Command::Activate { pack } => vec![activate(admin, pack).await?],
    };
    Ok(format.print(packs.into_iter().map(record))?)
}

async fn activate(mut admin: Admin, pack: String) -> Result<v1::Pack> {
    Ok(answer(admin.activate_pack(v1::ActivatePackRequest { pack }).await)?.pack.unwrap_or_default())
}

fn record(pack: v1::Pack) -> Record {
    vec![
        ("version", json!(pack.version)),
        ("active", json!(pack.active)),
        ("added_at", time(from_timestamp(pack.added_at))),
        ("digest", json!(pack.digest)),
    ]
}

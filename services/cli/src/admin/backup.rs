//! `layerguard admin backup`

use std::time::Duration;

use anyhow::Result;
use layerguard_protocol::{from_timestamp, to_duration, v1};
use serde_json::json;

use super::Admin;
use crate::client::answer;
use crate::listing::{Listing, cell, time};

/// Prepare for a backup: pause deletion from the store and, on SQLite, take a snapshot of the ledger
#[derive(clap::Args)]
pub struct Args {
    /// How long nothing is deleted [default: 6h]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    hold: Option<Duration>,
}

pub async fn run(mut admin: Admin, args: Args, format: Listing) -> Result<()> {
    let prepared =
        answer(admin.prepare_backup(v1::PrepareBackupRequest { hold: args.hold.map(to_duration) }).await)?;
    let held_until = time(from_timestamp(prepared.held_until));
    let ledger = match prepared.ledger_snapshot.as_str() {
        "" => "Run pg_dump",
        snapshot => &format!("Copy {snapshot}"),
    };
    let text = format!("{ledger}, and then copy the store. Nothing is deleted until {}.", cell(&held_until));
    Ok(format
        .say(&text, vec![("held_until", held_until), ("ledger_snapshot", json!(prepared.ledger_snapshot))])?)
}

//! `layerguard admin audit`

use anyhow::Result;
use layerguard_protocol::{from_timestamp, v1};
use serde_json::json;

use super::Admin;
use crate::client::{answer, pages};
use crate::listing::{Listing, time};

/// Show who changed what, newest first
#[derive(clap::Args)]
pub struct Args {
    /// The most entries to show
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: u32,
}

pub async fn run(mut admin: Admin, args: Args, format: Listing) -> Result<()> {
    let entries = pages(args.limit, async |page_size, page_token| {
        let reply = admin.list_audit_entries(v1::ListAuditEntriesRequest { page_size, page_token }).await;
        answer(reply).map(|page| (page.entries, page.next_page_token))
    })
    .await?;
    Ok(format.print(entries.into_iter().map(|entry| {
        vec![
            ("at", time(from_timestamp(entry.at))),
            ("actor", json!(entry.actor)),
            ("action", json!(entry.action)),
            ("subject", json!(entry.subject)),
            ("detail", json!(entry.detail)),
        ]
    }))?)
}

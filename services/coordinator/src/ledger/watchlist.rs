//! The watchlist, in revisions, so that a scan keeps the one that it began under.

use layerguard_detect::watchlist_digest;
use layerguard_protocol::{Cause, MAX_MESSAGE_BYTES};
use layerguard_shape::watchlist::{self, Entry, Watchlist};
use serde::{Deserialize, Serialize};

use super::session::{args, from_json, to_json};
use super::{Reader, Txn};
use crate::error::{Error, Result};

const ACTIVE: &str = "watchlist";
/// An operator gets the whole list in one message, which names its entries as well.
const MAX_BYTES: usize = MAX_MESSAGE_BYTES / 2;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Revision {
    pub number: i64,
    pub digest: String,
}

impl Reader<'_> {
    pub(super) async fn watchlist_revision(&mut self) -> Result<Revision> {
        Ok(match self.setting(ACTIVE).await? {
            Some(json) => from_json(&json)?,
            None => Revision { number: 0, digest: watchlist_digest(&Watchlist::default()) },
        })
    }

    pub(crate) async fn watchlist(&mut self) -> Result<Watchlist> {
        read(self.values("SELECT entry FROM watchlist WHERE removed_in IS NULL", args![]).await?)
    }

    pub(crate) async fn watchlist_of_scan(&mut self, scan_id: &str) -> Result<Watchlist> {
        let sql = "SELECT w.entry FROM watchlist w JOIN scans s ON s.id = $1
                   WHERE w.added_in <= s.watchlist_revision
                   AND (w.removed_in IS NULL OR w.removed_in > s.watchlist_revision)";
        read(self.values(sql, args![scan_id]).await?)
    }
}

fn read(rows: Vec<Vec<u8>>) -> Result<Watchlist> {
    let entries: Result<Vec<_>, _> = rows.iter().map(|row| Entry::from_bytes(row)).collect();
    entries.and_then(Watchlist::from_entries).map_err(Error::record)
}

fn refusal(error: watchlist::Error) -> Error {
    let cause = match error {
        watchlist::Error::NameTaken(..) => Cause::NameTaken,
        watchlist::Error::NoSuchName(..) => Cause::UnknownEntry,
        _ => Cause::InvalidRequest,
    };
    Error::refused(cause, error.to_string())
}

impl Txn<'_> {
    /// Adds all of `entries` or none.
    pub(crate) async fn add_to_watchlist(&mut self, actor: &str, entries: &[Entry]) -> Result<()> {
        let after = self.watchlist().await?.with(entries.iter().cloned()).map_err(refusal)?;
        if after.to_bytes().len() > MAX_BYTES {
            return Err(Error::invalid(format!("the watchlist would pass {} MiB", MAX_BYTES >> 20)));
        }
        let revision = self.revise_watchlist(&after).await?;
        for entry in entries {
            let sql = "INSERT INTO watchlist (name, added_in, entry) VALUES ($1, $2, $3)";
            self.execute(sql, args![entry.name(), revision, entry.to_bytes()]).await?;
            self.audit(actor, "watchlist.add", entry.name(), entry.note()).await?;
        }
        Ok(())
    }

    pub(crate) async fn remove_from_watchlist(&mut self, actor: &str, name: &str) -> Result<()> {
        let after = self.watchlist().await?.without(name).map_err(refusal)?;
        let revision = self.revise_watchlist(&after).await?;
        let sql = "UPDATE watchlist SET removed_in = $2 WHERE name = $1 AND removed_in IS NULL";
        self.execute(sql, args![name, revision]).await?;
        let unneeded = "DELETE FROM watchlist WHERE removed_in IS NOT NULL AND NOT EXISTS (
                            SELECT 1 FROM scans s WHERE s.state = 'open' AND s.watchlist_revision < watchlist.removed_in)";
        self.execute(unneeded, args![]).await?;
        self.audit(actor, "watchlist.remove", name, "").await
    }

    async fn revise_watchlist(&mut self, list: &Watchlist) -> Result<i64> {
        let number = self.watchlist_revision().await?.number + 1;
        self.set(ACTIVE, &to_json(&Revision { number, digest: watchlist_digest(list) })).await?;
        Ok(number)
    }
}

//! `layerguard admin watchlist`: the commands of `layerguard watchlist`, on the service's list.

use std::process::ExitCode;

use anyhow::Result;
use layerguard_protocol::v1;
use layerguard_shape::watchlist::{Entry, Watchlist};
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;

use super::Admin;
use crate::client::answer;
use crate::listing::Listing;
use crate::watchlist::{Command, Store, run_on};

pub async fn run(admin: Admin, command: Command, format: Listing) -> Result<ExitCode> {
    let service = Service { admin, runtime: Handle::current() };
    spawn_blocking(move || run_on(command, &service, format)).await?
}

struct Service {
    admin: Admin,
    runtime: Handle,
}

impl Store for Service {
    fn load(&self) -> Result<Watchlist> {
        let reply = self.runtime.block_on(self.admin.clone().get_watchlist(v1::GetWatchlistRequest {}));
        Ok(Watchlist::from_bytes(&answer(reply)?.data)?)
    }

    fn add(&self, entries: Vec<Entry>) -> Result<()> {
        let data = Watchlist::from_entries(entries)?.to_bytes().into();
        let request = v1::AddWatchlistEntriesRequest { data };
        answer(self.runtime.block_on(self.admin.clone().add_watchlist_entries(request))).map(drop)
    }

    fn remove(&self, name: &str) -> Result<()> {
        let request = v1::RemoveWatchlistEntryRequest { name: name.to_owned() };
        answer(self.runtime.block_on(self.admin.clone().remove_watchlist_entry(request))).map(drop)
    }
}

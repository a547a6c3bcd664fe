//! What the watchlist commands need from the place that keeps the list.

use anyhow::Result;
use layerguard_shape::watchlist::{Entry, Watchlist};

pub trait Store {
    fn load(&self) -> Result<Watchlist>;

    /// As [`Self::load`], but a list that [`Self::add`] would create is empty.
    fn load_or_empty(&self) -> Result<Watchlist> {
        self.load()
    }

    /// Fails if a name is taken.
    fn add(&self, entries: Vec<Entry>) -> Result<()>;

    fn remove(&self, name: &str) -> Result<()>;
}

//! The watchlist, through its public interface.

mod matching;
mod shapes;
mod storage;

use layerguard_shape::watchlist::{Entry, Watchlist};
use shapes::Shape;

fn entry(name: &str, shape: Shape) -> Entry {
    Entry::new(name, "a note", 1_800_000_000, [&shapes::solid(shape)]).unwrap()
}

fn list() -> Watchlist {
    Watchlist::from_entries([entry("bracket", shapes::bracket), entry("cube", shapes::notched_cube)]).unwrap()
}

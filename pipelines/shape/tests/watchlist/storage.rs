use glam::Affine3A;
use layerguard_shape::watchlist::{Entry, Error, Watchlist};
use sha2::{Digest, Sha256};

use crate::shapes::{bracket, notched_cube, posed, solid};
use crate::{entry, list};

/// Written by the first release. Never replace it: add a file for each new version.
const VERSION_1: &[u8] = include_bytes!("version-1.watchlist");

/// With one byte changed, and a checksum that agrees.
fn forged(position: usize, byte: u8) -> Vec<u8> {
    let mut bytes = VERSION_1[..VERSION_1.len() - 32].to_vec();
    bytes[position] = byte;
    [&bytes[..], &Sha256::digest(&bytes)].concat()
}

#[test]
fn a_list_of_the_first_version_still_opens_and_matches() {
    let list = Watchlist::from_bytes(VERSION_1).unwrap();
    let found = list.best_match(&posed(bracket, Affine3A::from_rotation_y(0.8))).unwrap();
    let entry = found.entry;
    assert_eq!((entry.name(), entry.note(), entry.added_unix_s()), ("bracket", "a note", 1_800_000_000));
    assert_eq!(found.score, 1.0);
    assert_eq!(list.to_bytes(), VERSION_1);
}

#[test]
fn the_digest_follows_the_content_and_not_its_order() {
    let (both, empty) = (list(), Watchlist::default());
    let cube = empty.with([entry("cube", notched_cube)]).unwrap();
    assert_eq!(cube.with([entry("bracket", bracket)]).unwrap().digest(), both.digest());
    assert_eq!(both.without("bracket").unwrap().digest(), cube.digest());
    assert!(cube.digest() != both.digest() && cube.digest() != empty.digest());
    for list in [both, empty] {
        let read = Watchlist::from_bytes(&list.to_bytes()).unwrap();
        assert_eq!((read.entries(), read.digest()), (list.entries(), list.digest()));
    }
}

#[test]
fn names_are_checked() {
    let list = list();
    assert_eq!(list.with([entry("cube", bracket)]).unwrap_err(), Error::NameTaken("cube".into()));
    assert_eq!(list.without("Cube").unwrap_err(), Error::NoSuchName("Cube".into()));
    let part = solid(bracket);
    for name in ["", " padded", "two\nlines", &"x".repeat(201)] {
        assert_eq!(Entry::new(name, "", 0, [&part]), Err(Error::BadName));
    }
    assert_eq!(Entry::new("name", &"x".repeat(2001), 0, [&part]), Err(Error::LongNote));
}

#[test]
fn an_entry_travels_alone() {
    let entry = entry("bracket", bracket).at_any_size();
    assert_eq!(Entry::from_bytes(&entry.to_bytes()), Ok(entry));
    assert_eq!(Entry::from_bytes(VERSION_1), Err(Error::NotOneEntry(2)));
}

#[test]
fn every_cut_and_every_changed_byte_is_refused() {
    for position in 0..VERSION_1.len() {
        assert_eq!(Watchlist::from_bytes(&VERSION_1[..position]).unwrap_err(), Error::Damaged);
        let mut changed = VERSION_1.to_vec();
        changed[position] ^= 1;
        assert!(Watchlist::from_bytes(&changed).is_err());
    }
    assert_eq!(Watchlist::from_bytes(b"G28\n").unwrap_err(), Error::NotAWatchlist);
}

#[test]
fn later_versions_are_refused_by_number() {
    assert_eq!(Watchlist::from_bytes(&forged(8, 2)).unwrap_err(), Error::UnknownFormat(2));
    assert_eq!(Watchlist::from_bytes(&forged(32, 7)).unwrap_err(), Error::UnknownDescriptor(7));
}

#[test]
fn absurd_numbers_under_a_good_checksum_cannot_crash_a_search() {
    let part = solid(bracket);
    let forgeries = (8..72).flat_map(|position| [0, 0x7e, 0xff].map(|byte| forged(position, byte)));
    for list in forgeries.filter_map(|bytes| Watchlist::from_bytes(&bytes).ok()) {
        assert!(list.find_all([&part]).iter().all(|found| found.scale.is_finite() && found.score <= 1.0));
    }
}

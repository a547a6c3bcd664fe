//! Compares what two G-code files make a printer do, however each is spelt.
//!
//! Each [`Print`] is run into a stream of steps, and [`compare`] walks the two streams side by side. Where the
//! paths part it finds the nearest point at which they meet again. The result is a [`Comparison`].
//!
//! ```
//! use layerguard_compare::{Kind, Print, compare};
//! use layerguard_gcode::{Dialect, Snapshot};
//!
//! let print = |text: &str| Print::read(Snapshot::take(text.as_bytes())?, Dialect::default());
//! let approved = print("M83\nG1 Z0.2\nG1 X10 E0.5\nG1 Y10 E0.5\n")?;
//! let respelt = print("M82\nG0 Z.2 ; up\nG1 X4 E0.2\nG1 X10 E0.5\nG1 Y10 E1\n")?;
//! let starved = print("M83\nG1 Z0.2\nG1 X10 E0.5\nG1 Y10 E0.4\n")?;
//! assert!(compare(&approved, &respelt)?.is_same());
//! assert_eq!(compare(&approved, &starved)?.differences[0].kind, Kind::Flow);
//! # Ok::<(), layerguard_gcode::Error>(())
//! ```

mod certainty;
mod change;
mod cursor;
mod detour;
mod difference;
mod drift;
mod ledger;
mod pairing;
mod piece;
mod referee;
mod rejoin;
mod setpoints;
mod standstill;
mod step;
mod tolerance;
mod trace;
mod vocabulary;
mod walk;

use std::thread;

use layerguard_gcode::{Dialect, Error, Index, Snapshot};

use self::cursor::Cursor;
pub use self::difference::{Comparison, Difference, Kind};
use self::ledger::Ledger;
use self::pairing::Pairing;
use self::walk::Walk;

/// Everything that comes in twos is an array, with the approved file first.
const APPROVED: usize = 0;
const CANDIDATE: usize = 1;
const SIDES: [usize; 2] = [APPROVED, CANDIDATE];

/// One plate's G-code, read to its end.
pub struct Print {
    snapshot: Snapshot,
    index: Index,
}

impl Print {
    pub fn read(snapshot: Snapshot, dialect: Dialect) -> Result<Self, Error> {
        Ok(Self { index: Index::build_for(&snapshot, dialect)?, snapshot })
    }

    pub fn layers(&self) -> usize {
        self.index.layers.len()
    }
}

/// Takes time in proportion to the files' sizes, and holds only a bounded stretch of each path.
pub fn compare(approved: &Print, candidate: &Print) -> Result<Comparison, Error> {
    let prints = [approved, candidate];
    let pairing = Pairing::of(prints.map(|print| print.index.layers.as_slice()));
    thread::scope(|scope| {
        let [(first, first_tracer), (second, second_tracer)] = prints.map(|print| {
            let (sender, cursor) = Cursor::channel();
            (cursor, scope.spawn(move || trace::run(print, sender)))
        });
        let mut ledger = Ledger::new(&pairing);
        Walk::new([first, second], &pairing, &mut ledger).run();
        let [first, second] =
            [first_tracer, second_tracer].map(|tracer| tracer.join().expect("tracing does not panic"));
        let notes = certainty::judge(prints, [first?, second?], &mut ledger)?;
        Ok(ledger.into_comparison(prints.map(|print| &print.index), notes))
    })
}

//! Small programs in, and what the machine did out.

mod commands;
mod firmware;
mod intent;
mod layers;
mod machine;
mod syntax;

use layerguard_gcode::{Dialect, Event, Firmware, Index, Machine, Move, Snapshot};

fn index(program: impl AsRef<[u8]>) -> Index {
    Index::build(&Snapshot::take(program.as_ref()).unwrap()).unwrap()
}

/// Lines are separated by `|`.
fn run(program: &str) -> (Machine, Vec<Move>) {
    run_on(None, program)
}

fn run_on(firmware: Option<Firmware>, program: &str) -> (Machine, Vec<Move>) {
    let (mut machine, mut moves) = (Machine::new(Dialect { firmware, ..Dialect::default() }), Vec::new());
    for line in program.split('|') {
        machine.run_line(line.as_bytes(), &mut |event| {
            if let Event::Move(step) = event {
                moves.push(step);
            }
        });
    }
    (machine, moves)
}

#[track_caller]
fn assert_near(found: impl Into<f64>, expected: f64) {
    let found = found.into();
    assert!((found - expected).abs() <= 0.005 * expected.abs() + 1e-5, "found {found}, expected {expected}");
}

//! What must hold for any bytes at all.

#[path = "../tests/samples/containers.rs"]
pub mod containers;

use layerguard_gcode::{Error, Index, Plate, Snapshot, unpack};

pub const PRINT: &[u8] = b"M104 S210\nM83\nG1 Z0.2\nG1 X10 E0.5\nG1 Z0.4\nG1 X0 E0.5\nM104 S0\n";

/// A file's fault must never look like a failure of ours, which the service would retry.
pub fn accepted<T>(outcome: Result<T, Error>) -> Option<T> {
    outcome.inspect_err(|error| assert!(!matches!(error, Error::Io(_)), "{error}")).ok()
}

/// The plates of a file, or none if it is refused.
pub fn open(file: &[u8]) -> Vec<Plate> {
    let plates = accepted(unpack(file)).unwrap_or_default();
    for plate in &plates {
        if let Some(index) = accepted(Index::build(&plate.gcode)) {
            check_index(&plate.gcode, &index);
        }
    }
    plates
}

/// Layers follow one another with no gap, and a replay of them visits each line once.
pub fn check_index(gcode: &Snapshot, index: &Index) {
    assert!(index.filament_mm.is_finite());
    assert!(index.layers.iter().all(|layer| !layer.lines.is_empty() && layer.z_mm.is_finite()));
    assert!(index.layers.windows(2).all(|pair| pair[0].lines.end() + 1 == *pair[1].lines.start()));
    for section in &index.sections {
        let mut numbers = Vec::new();
        let replayed = index.replay(gcode, section.lines.clone(), |machine, line| {
            numbers.push(line.number);
            machine.run_line(line.text, &mut |_| {});
        });
        assert!(replayed.is_ok() && numbers.into_iter().eq(section.lines.clone()));
    }
}

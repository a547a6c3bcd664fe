//! Runs a file on the machine model, with none of the builder's own bookkeeping.

use layerguard_gcode::{Event, Index, Machine, Move, Settings, Snapshot};

/// A move with a length in X and Y.
#[derive(Clone, Copy, Debug)]
pub struct Stroke {
    pub line: u64,
    pub layer: Option<usize>,
    pub step: Move,
    pub settings: Settings,
}

pub struct Execution {
    pub strokes: Vec<Stroke>,
    pub index: Index,
}

impl Execution {
    pub fn of(gcode: &[u8]) -> Self {
        let index = Index::build(&Snapshot::take(gcode).unwrap()).unwrap();
        let mut machine = Machine::default();
        let mut strokes = Vec::new();
        for (text, line) in str::from_utf8(gcode).unwrap().lines().zip(1..) {
            let settings = machine.settings();
            machine.run_line(text.as_bytes(), &mut |event| {
                if let Event::Move(step) = event
                    && step.length_mm > 0.0
                {
                    strokes.push(Stroke { line, layer: index.layer_at(line), step, settings });
                }
            });
        }
        Self { strokes, index }
    }

    /// Pairs each stroke with the clean one that it is, or is a piece of, by geometry alone.
    ///
    /// A stroke on one of the `shortcuts` may stand for several, and is paired with the last.
    pub fn paired_with<'a>(
        &'a self,
        clean: &'a Self,
        shortcuts: impl Fn(u64) -> bool,
    ) -> Vec<(&'a Stroke, &'a Stroke)> {
        let mut next = 0;
        let pairs = self.strokes.iter().map(|stroke| {
            let end = stroke.step.to.truncate();
            let ends_here = |clean: &Stroke| clean.step.to.truncate().distance(end) < 1e-3;
            while shortcuts(stroke.line) && !ends_here(&clean.strokes[next]) {
                assert!(clean.strokes[next].step.is_printing(), "a shortcut replaces printing moves only");
                next += 1;
            }
            let whole = &clean.strokes[next];
            let (from, to) = (whole.step.from.truncate(), whole.step.to.truncate());
            assert!(
                (end - from).perp_dot((to - from).normalize()).abs() < 2e-3,
                "line {} left the path",
                stroke.line
            );
            next += usize::from(ends_here(whole));
            (stroke, whole)
        });
        let pairs = pairs.collect();
        assert_eq!(next, clean.strokes.len(), "the whole path is still run");
        pairs
    }
}

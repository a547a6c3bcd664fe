//! Merges a section's moves into runs: printing at one flow, or one leg of a travel.

use std::ops::Range;

use crate::toolpath::Segment;

const SAME_FLOW: f32 = 0.05;
/// The rounding of X, Y and E, as a length of line.
const ROUNDING_MM: f32 = 0.012;
/// A travel this short leaves no gap: the bead spreads over it.
const NEGLIGIBLE_TRAVEL_MM: f32 = 0.08;
/// The step from one hatch line or wall to the next.
const SIDE_STEP_MM: f32 = 1.0;
const IN_LINE_COSINE: f32 = 0.9;
const SAME_LEG_COSINE: f32 = 0.82;

#[derive(Clone, Debug)]
pub(crate) struct Run {
    /// A printing run can hold side steps, but starts and ends with a printing move.
    pub segments: Range<usize>,
    /// Without the side steps.
    pub length_mm: f32,
    pub laid_mm: f32,
}

impl Run {
    #[inline]
    pub fn is_printing(&self) -> bool {
        self.laid_mm > 0.0
    }

    #[inline]
    pub fn flow(&self) -> f32 {
        self.laid_mm / self.length_mm
    }

    #[inline]
    fn goes_on_with(&self, last: &Segment, next: &Segment) -> bool {
        if !next.is_printing() {
            return !self.is_printing()
                && last.direction.dot(next.direction) > SAME_LEG_COSINE
                && (last.speed_mm_s, last.retracted) == (next.speed_mm_s, next.retracted);
        }
        // Both the run's flow and the move's are uncertain, and the shorter the more so.
        let tolerance = SAME_FLOW + ROUNDING_MM / next.length_mm.min(self.length_mm);
        self.is_printing() && (next.flow * self.length_mm - self.laid_mm).abs() <= tolerance * self.laid_mm
    }
}

pub(crate) fn runs(segments: &[Segment]) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    let mut place = 0;
    while place < segments.len() {
        place += side_step(segments, place);
        let segment = &segments[place];
        let (length_mm, laid_mm) = (segment.length_mm, segment.flow * segment.length_mm);
        match runs.last_mut() {
            Some(run) if run.goes_on_with(&segments[run.segments.end - 1], segment) => {
                run.segments.end = place + 1;
                run.length_mm += length_mm;
                run.laid_mm += laid_mm;
            }
            _ => runs.push(Run { segments: place..place + 1, length_mm, laid_mm }),
        }
        place += 1;
    }
    runs
}

/// How many travels from `place` on make up a side step between two printing moves; 0 if they do not.
///
/// Side steps are most of a file's travels, and cannot be part of a line that was left out.
#[inline]
fn side_step(segments: &[Segment], place: usize) -> usize {
    if segments[place].is_printing() || place == 0 || !segments[place - 1].is_printing() {
        return 0;
    }
    let mut length_mm = 0.0;
    for (travels, after) in segments[place..].iter().enumerate() {
        if after.is_printing() {
            let heading = (after.from - segments[place].from).normalize_or_zero();
            let is_in_line =
                [&segments[place - 1], after].iter().any(|line| line.direction.dot(heading) > IN_LINE_COSINE);
            return if length_mm <= NEGLIGIBLE_TRAVEL_MM || !is_in_line { travels } else { 0 };
        }
        length_mm += after.length_mm;
        if length_mm > SIDE_STEP_MM {
            break;
        }
    }
    0
}

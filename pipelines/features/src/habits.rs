//! How a section is usually printed. What is rare for one slicer is routine for another.

use serde::{Deserialize, Serialize};

use crate::row::{contrast, median, spread};
use crate::runs::Run;
use crate::sheet::Sheet;

const SAMPLES: usize = 24;
/// Fewer samples with a line beside them say nothing about the section.
const MIN_FILL_SAMPLES: usize = 5;
const FLOW_STEP: f32 = 0.12;

#[derive(Default)]
pub(crate) struct Habits {
    pub counts: HabitCounts,
    /// At even distances along what is printed.
    pub beads: Vec<Bead>,
    pub trips: Vec<Trip>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HabitCounts {
    pub printed_mm: f32,
    pub(crate) travels: f32,
    /// Places where the flow jumps in mid-line and the speed does not.
    pub(crate) flow_steps: f32,
    /// Travels that go on dead straight from a line.
    pub(crate) straight_travels: f32,
    /// Filament for each square millimetre where lines lie side by side. Slicers keep it the same at any line width.
    pub fill: Option<f32>,
}

pub(crate) struct Bead {
    pub flow: f32,
    pub speed_mm_s: f32,
}

/// All the legs between two printing moves.
pub(crate) struct Trip {
    pub length_mm: f32,
    /// Of the last leg, which is past any wipe.
    pub speed_mm_s: f32,
    pub is_retracted: bool,
}

impl Trip {
    pub fn of(sheet: &Sheet, legs: &[Run]) -> Self {
        let last = sheet.ends(&legs[legs.len() - 1])[1];
        let length_mm = legs.iter().map(|leg| leg.length_mm).sum();
        Self { length_mm, speed_mm_s: last.speed_mm_s, is_retracted: last.retracted }
    }
}

impl Habits {
    pub fn of(sheet: &Sheet) -> Self {
        let printed_mm = sheet.runs.iter().filter(|run| run.is_printing()).map(|run| run.length_mm).sum();
        let mut counts = HabitCounts { printed_mm, ..HabitCounts::default() };
        for [before, run] in sheet.runs.array_windows().filter(|[before, _]| before.is_printing()) {
            let (last, first) = (sheet.ends(before)[1], sheet.ends(run)[0]);
            if !run.is_printing() {
                counts.travels += 1.0;
                counts.straight_travels += f32::from(last.direction.dot(first.direction) > 0.9998);
            } else if before.segments.end == run.segments.start && last.speed_mm_s == first.speed_mm_s {
                counts.flow_steps += f32::from(contrast(before.flow(), run.flow()).abs() > FLOW_STEP);
            }
        }

        let whole = Run { segments: 0..sheet.segments().len(), length_mm: counts.printed_mm, laid_mm: 1.0 };
        let (mut beads, mut fills) = (Vec::new(), Vec::new());
        for (place, point) in sheet.points_on(&whole, if counts.printed_mm > 0.0 { SAMPLES } else { 0 }) {
            let own = &sheet.segments()[place];
            beads.push(Bead { flow: own.flow, speed_mm_s: own.speed_mm_s });
            let sides = sheet.raster.cross_section(place, point).sides.into_iter().flatten();
            let nearest = sides.min_by(|a, b| a.distance_mm.total_cmp(&b.distance_mm));
            fills.extend(nearest.map(|side| own.flow.midpoint(side.flow) / side.distance_mm));
        }
        counts.fill = median(&mut fills).filter(|_| fills.len() >= MIN_FILL_SAMPLES);

        let travels: Vec<&[Run]> = (sheet.runs.chunk_by(|a, b| a.is_printing() == b.is_printing()))
            .filter(|stretch| !stretch[0].is_printing())
            .collect();
        let trips = spread(travels.len(), 2 * SAMPLES).map(|place| Trip::of(sheet, travels[place])).collect();
        Self { counts, beads, trips }
    }
}

impl HabitCounts {
    /// Logarithms of how often the sections travel, step their flow, and travel straight on.
    pub(crate) fn rates<'a>(sections: impl Iterator<Item = &'a Self> + Clone) -> [f32; 3] {
        let metres = sections.clone().map(|counts| counts.printed_mm).sum::<f32>() / 1000.0;
        let rate = |count: fn(&Self) -> f32| {
            (sections.clone().map(count).sum::<f32>() / metres.max(0.01)).ln_1p() / 3.0
        };
        [
            rate(|counts| counts.travels),
            rate(|counts| counts.flow_steps),
            rate(|counts| counts.straight_travels),
        ]
    }
}

//! One section of a layer, with the two sections on either side of it.

use glam::Vec2;
use layerguard_gcode::{Index, Layer};

use crate::Norms;
use crate::habits::HabitCounts;
use crate::raster::{Spot, Support};
use crate::sheet::{Flank, Sheet};

pub struct Scene<'a> {
    pub(crate) index: &'a Index,
    pub(crate) norms: &'a Norms,
    /// Its place in the index's sections.
    pub section: usize,
    pub layer: usize,
    pub(crate) own: &'a Sheet,
    /// Two below, one below, one above and two above.
    pub(crate) others: [Option<&'a Sheet>; 4],
}

impl<'a> Scene<'a> {
    pub fn habits(&self) -> HabitCounts {
        self.own.habits.counts
    }

    pub fn sections_in_file(&self) -> usize {
        self.index.sections.len()
    }

    /// Where each of the section's printing moves starts and ends, seen from above, and its line.
    pub fn printing_moves(&self) -> impl Iterator<Item = ([Vec2; 2], u64)> {
        // A trickle in mid-line has lost its flow by now, but not its factor.
        let printing = self.own.segments().iter().filter(|segment| segment.flow_factor > 0.0);
        printing.map(|segment| ([segment.from, segment.end()], segment.line))
    }

    /// The printing moves that no comment calls support, if there are some that one does.
    ///
    /// Comments can be forged, so this can add to what is suspected and never take away.
    pub fn moves_not_called_support(&self) -> Option<impl Iterator<Item = ([Vec2; 2], u64)>> {
        let earlier = self.others[..2].iter().rev().flatten().find_map(|sheet| sheet.labels.last());
        let mut is_support = earlier.is_some_and(|label| label.is_support);
        let mut labels = self.own.labels.iter().peekable();
        (is_support || labels.clone().any(|label| label.is_support)).then(|| {
            self.printing_moves().filter(move |&(_, line)| {
                while let Some(label) = labels.next_if(|label| label.line <= line) {
                    is_support = label.is_support;
                }
                !is_support
            })
        })
    }

    pub(crate) fn summary(&self) -> &Layer {
        &self.index.layers[self.layer]
    }

    pub(crate) fn is_spiral(&self) -> bool {
        self.summary().is_spiral()
    }

    /// The sections before and after, where one line runs on through all three.
    pub(crate) fn continuations(&self) -> [Option<&'a Sheet>; 2] {
        [self.others[1], self.others[2]].map(|other| other.filter(|_| self.is_spiral()))
    }

    /// The nearest printing before and after the run at `place`.
    pub(crate) fn flanks(&self, place: usize) -> [Option<Flank<'a>>; 2] {
        let [earlier, later] = self.continuations();
        [
            self.own.flank_before(place).or_else(|| earlier?.flank_before(earlier?.runs.len())),
            self.own.flank_from(place + 1).or_else(|| later?.flank_from(0)),
        ]
    }

    pub(crate) fn supports(&self, point: Vec2, direction: Vec2) -> [Support; 4] {
        let spot = Spot::new(point, direction);
        self.others.map(|other| other.map(|other| other.raster.support_at(&spot)).unwrap_or_default())
    }
}

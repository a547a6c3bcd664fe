//! Replays a shard, and describes each section while the two on either side of it are at hand.

use layerguard_gcode::{Error, Event, Index, Shard, Snapshot};

use crate::Norms;
use crate::raster::Raster;
use crate::run_features::{RunRow, Scene};
use crate::toolpath::Segment;

/// Infill often repeats only every second layer.
const CONTEXT_SECTIONS: usize = 2;
const RING: usize = 2 * CONTEXT_SECTIONS + 1;

/// The runs of one section, in printing order.
#[derive(Clone, Debug, PartialEq)]
pub struct SectionRuns {
    pub layer: usize,
    pub rows: Vec<RunRow>,
}

/// Scratch space for one thread, worth keeping between shards. Results do not depend on its past use.
#[derive(Default)]
pub struct RunExtractor {
    ring: [Raster; RING],
}

impl RunExtractor {
    /// Hands `visit` each of the shard's sections in order.
    pub fn extract(
        &mut self,
        snapshot: &Snapshot,
        index: &Index,
        norms: &Norms,
        shard: &Shard,
        mut visit: impl FnMut(SectionRuns),
    ) -> Result<(), Error> {
        let sections = &index.sections;
        let first = shard.sections.start.saturating_sub(CONTEXT_SECTIONS);
        let last = (shard.sections.end + CONTEXT_SECTIONS).min(sections.len()) - 1;
        let mut describe = |ring: &[Raster; RING], section: usize| {
            if shard.sections.contains(&section) {
                let near = |offset| {
                    section
                        .checked_add_signed(offset)
                        .filter(|&near| near <= last)
                        .map(|near| &ring[near % RING])
                };
                let layer = sections[section].layer;
                let scene = Scene {
                    index,
                    norms,
                    layer,
                    own: &ring[section % RING],
                    others: [-2, -1, 1, 2].map(near),
                };
                visit(SectionRuns { layer, rows: scene.describe() });
            }
        };

        let ring = &mut self.ring;
        let mut loading = first;
        ring[loading % RING].clear();
        index.replay(
            snapshot,
            *sections[first].lines.start()..=*sections[last].lines.end(),
            |machine, line| {
                if line.number > *sections[loading].lines.end() {
                    if let Some(surrounded) = loading.checked_sub(CONTEXT_SECTIONS) {
                        describe(ring, surrounded);
                    }
                    loading += 1;
                    ring[loading % RING].clear();
                }
                let raster = &mut ring[loading % RING];
                machine.run_line(line.text, &mut |event| {
                    if let Event::Move(step) = event
                        && let Some(segment) = Segment::of(&step, line.number)
                    {
                        raster.push(segment);
                    }
                });
            },
        )?;
        (last.saturating_sub(CONTEXT_SECTIONS)..=last).for_each(|section| describe(ring, section));
        Ok(())
    }
}

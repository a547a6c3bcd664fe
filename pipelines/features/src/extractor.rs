//! Replays a shard, and describes each section while the two on either side of it are at hand.

use std::ops::RangeInclusive;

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
    /// Its place in the index's sections.
    pub section: usize,
    pub layer: usize,
    pub rows: Vec<RunRow>,
}

/// Scratch space for one thread, worth keeping between shards. Results do not depend on its past use.
#[derive(Default)]
pub struct RunExtractor {
    ring: [Raster; RING],
}

impl RunExtractor {
    /// The shard's lines and those of the sections around it.
    pub fn lines_read(index: &Index, shard: &Shard) -> RangeInclusive<u64> {
        let (first, last) = with_context(index, shard).into_inner();
        *index.sections[first].lines.start()..=*index.sections[last].lines.end()
    }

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
        let (first, last) = with_context(index, shard).into_inner();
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
                visit(SectionRuns { section, layer, rows: scene.describe() });
            }
        };

        let ring = &mut self.ring;
        let mut loading = first;
        ring[loading % RING].clear();
        index.replay(snapshot, Self::lines_read(index, shard), |machine, line| {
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
        })?;
        (last.saturating_sub(CONTEXT_SECTIONS)..=last).for_each(|section| describe(ring, section));
        Ok(())
    }
}

fn with_context(index: &Index, shard: &Shard) -> RangeInclusive<usize> {
    let end = (shard.sections.end + CONTEXT_SECTIONS).min(index.sections.len());
    shard.sections.start.saturating_sub(CONTEXT_SECTIONS)..=end - 1
}

//! Replays a shard, and shows each section while the two on either side of it are at hand.

use std::ops::RangeInclusive;

use layerguard_gcode::{Error, Event, Index, Shard, Snapshot};

use crate::labels::Label;
use crate::sheet::Sheet;
use crate::toolpath::Segment;
use crate::{Norms, Scene};

/// Infill often repeats only every second layer.
const CONTEXT_SECTIONS: usize = 2;
const RING: usize = 2 * CONTEXT_SECTIONS + 1;

/// Scratch space for one thread, worth keeping between shards. Results do not depend on its past use.
#[derive(Default)]
pub struct RunExtractor {
    ring: [Sheet; RING],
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
        mut visit: impl FnMut(&Scene),
    ) -> Result<(), Error> {
        let sections = &index.sections;
        let (first, last) = with_context(index, shard).into_inner();
        let mut show = |ring: &[Sheet; RING], section: usize| {
            if shard.sections.contains(&section) {
                let near = |offset| {
                    section
                        .checked_add_signed(offset)
                        .filter(|&near| near <= last)
                        .map(|near| &ring[near % RING])
                };
                let (layer, own) = (sections[section].layer, &ring[section % RING]);
                visit(&Scene { index, norms, section, layer, own, others: [-2, -1, 1, 2].map(near) });
            }
        };
        let finish = |ring: &mut [Sheet; RING], section: usize| {
            let layer = sections[section].layer;
            ring[section % RING].finish(index.layers[layer].z_mm, norms.thicknesses_mm[layer]);
        };

        let ring = &mut self.ring;
        let mut loading = first;
        ring[loading % RING].clear();
        index.replay(snapshot, Self::lines_read(index, shard), |machine, line| {
            if line.number > *sections[loading].lines.end() {
                finish(ring, loading);
                if let Some(surrounded) = loading.checked_sub(CONTEXT_SECTIONS) {
                    show(ring, surrounded);
                }
                loading += 1;
                ring[loading % RING].clear();
            }
            let raster = &mut ring[loading % RING].raster;
            machine.run_line(line.text, &mut |event| {
                if let Event::Move(step) = event
                    && let Some(segment) = Segment::of(&step, line.number)
                {
                    raster.push(segment);
                }
            });
            Label::read(line.text, line.number, |label| ring[loading % RING].add_label(label));
        })?;
        finish(ring, loading);
        (last.saturating_sub(CONTEXT_SECTIONS)..=last).for_each(|section| show(ring, section));
        Ok(())
    }
}

fn with_context(index: &Index, shard: &Shard) -> RangeInclusive<usize> {
    let end = (shard.sections.end + CONTEXT_SECTIONS).min(index.sections.len());
    shard.sections.start.saturating_sub(CONTEXT_SECTIONS)..=end - 1
}

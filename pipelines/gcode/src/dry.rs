//! Finds toolpaths that lay nothing: a layer, or much of one, whose material was taken out.
//!
//! Such moves can lie outside every layer, where no model looks.

use std::ops::RangeInclusive;

use glam::Vec3Swizzles;
use serde::{Deserialize, Serialize};

use crate::{Bounds, Move};

const MIN_MOVES: u32 = 12;
/// A travel, even one that follows the outline, is a few times as long as the space that it spans.
const MIN_LENGTH_OVER_SPAN: f32 = 4.5;
/// Wiping and cooling moves go to and fro along one line.
const MIN_WIDTH_MM: f32 = 2.0;
const SAME_HEIGHT_MM: f32 = 0.03;
/// A pass is interrupted by hops, and goes on after them.
const OPEN_PASSES: usize = 2;
/// One is enough to hold the file.
const MAX_PASSES: usize = 10_000;

/// Moves at one height, with no printing between them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DryPass {
    pub lines: RangeInclusive<u64>,
    pub z_mm: f32,
    pub moves: u32,
    pub length_mm: f32,
    pub bounds: Bounds,
}

#[derive(Default)]
pub(crate) struct DryPasses {
    open: Vec<DryPass>,
    found: Vec<DryPass>,
}

impl DryPasses {
    #[inline]
    pub fn add_travel(&mut self, line: u64, travel: &Move) {
        if travel.length_mm == 0.0 {
            return;
        }
        let (from, to) = (Bounds::around(travel.from.xy()), Bounds::around(travel.to.xy()));
        let known = self.open.iter().position(|pass| (pass.z_mm - travel.from.z).abs() < SAME_HEIGHT_MM);
        let Some(pass) = known.map(|place| &mut self.open[place]) else {
            if self.open.len() == OPEN_PASSES {
                let oldest =
                    self.open.remove(usize::from(self.open[1].lines.end() < self.open[0].lines.end()));
                self.keep_if_toolpath(oldest);
            }
            // The first move only gets there, perhaps from across the bed.
            self.open.push(DryPass {
                lines: line..=line,
                z_mm: travel.to.z,
                moves: 0,
                length_mm: 0.0,
                bounds: to,
            });
            return;
        };
        pass.lines = *pass.lines.start()..=line;
        pass.z_mm = travel.to.z;
        pass.moves += 1;
        pass.length_mm += travel.length_mm;
        pass.bounds = pass.bounds.union(from).union(to);
    }

    #[inline]
    pub fn end_travel(&mut self) {
        while let Some(pass) = self.open.pop() {
            self.keep_if_toolpath(pass);
        }
    }

    #[inline]
    fn keep_if_toolpath(&mut self, pass: DryPass) {
        let size = pass.bounds.size();
        if pass.moves >= MIN_MOVES
            && size.min_element() >= MIN_WIDTH_MM
            && pass.length_mm >= MIN_LENGTH_OVER_SPAN * size.length()
            && self.found.len() < MAX_PASSES
        {
            self.found.push(pass);
        }
    }

    pub fn finish(mut self) -> Vec<DryPass> {
        self.end_travel();
        self.found.sort_by_key(|pass| *pass.lines.start());
        self.found
    }
}

//! What is kept of one section's moves.

use std::ops::RangeInclusive;

use glam::Vec2;
use layerguard_features::Scene;
use layerguard_gcode::Bounds;
use serde::{Deserialize, Serialize};

use super::lines::{Lines, bounds_of};
use super::paths::Paths;
use super::{Plan, faces};

const LOOSE_TOLERANCE_MM: f32 = 0.1;
/// Tried in turn on a trace that is too heavy.
const COARSER_MM: [f32; 3] = [0.1, 0.25, 0.6];
/// A patch's own size, in points.
const PATCH_WEIGHT: usize = 12;

/// The outlines of one section. It depends on the section and the [`Plan`] alone, never on the shard.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub(super) patches: Vec<Patch>,
    /// Strands that are in no patch and touch none: mostly support.
    pub(super) loose: Lines,
    /// The width of its lines, if the spacing of its walls shows it.
    pub(super) bead_mm: Option<f32>,
    /// Whether some walls were too many or too tangled to keep.
    pub(super) is_partial: bool,
    /// The same without the moves that comments call support, if there are any.
    pub(super) as_labelled: Option<Box<Self>>,
}

/// One connected area of material.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Patch {
    /// Centre lines with the material on their left: the outer wall, and then the wall of each hole.
    pub rings: Lines,
    /// Single lines that stand out from a wall.
    pub fins: Option<Box<Lines>>,
    pub bounds: Bounds,
    pub lines: RangeInclusive<u64>,
    /// Whether it holds infill or skin.
    pub is_filled: bool,
    pub walls: Walling,
}

/// What lies just inside a patch's outer wall.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Walling {
    /// A second wall.
    Double,
    /// Its own other side.
    Narrow,
    /// Infill, or nothing.
    Single,
}

impl Patch {
    /// As nearly every part is, and no support.
    pub fn is_sturdy(&self) -> bool {
        self.is_filled && self.walls == Walling::Double
    }

    pub fn new(bounds: Bounds, lines: RangeInclusive<u64>, walls: Walling) -> Self {
        Self { rings: Lines::default(), fins: None, bounds, lines, is_filled: false, walls }
    }

    pub fn take_in(&mut self, lines: &RangeInclusive<u64>) {
        self.lines = *self.lines.start().min(lines.start())..=*self.lines.end().max(lines.end());
    }

    pub fn add_fin(&mut self, fin: &[Vec2], lines: &RangeInclusive<u64>, tolerance_mm: f32) {
        self.fins.get_or_insert_default().push_simplified(fin, tolerance_mm);
        self.bounds = self.bounds.union(bounds_of(fin));
        self.take_in(lines);
    }

    /// The rings, and then the fins.
    pub fn outlines(&self) -> impl Iterator<Item = &[Vec2]> {
        self.rings.iter().chain(self.fins.iter().flat_map(|fins| fins.iter()))
    }

    fn weight(&self) -> usize {
        PATCH_WEIGHT + self.rings.weight() + self.fins.as_ref().map_or(0, |fins| fins.weight())
    }
}

impl Trace {
    pub fn of(plan: &Plan, scene: &Scene) -> Self {
        let trace = Self::of_paths(plan, &Paths::of(scene.printing_moves(), plan.bead_mm));
        let as_labelled = scene
            .moves_not_called_support()
            .map(|moves| Self::of_paths(plan, &Paths::of(moves, plan.bead_mm)));
        Self { as_labelled: as_labelled.map(Box::new), ..trace }
    }

    fn of_paths(plan: &Plan, paths: &Paths) -> Self {
        let mut trace = faces::trace(paths, plan).unwrap_or_else(|| {
            let mut trace = Self { is_partial: true, ..Self::default() };
            paths.loops.iter().chain(paths.strands.iter()).for_each(|line| trace.add_loose(line));
            trace
        });
        trace.fit(plan.allowance(paths.moves));
        trace
    }

    pub(super) fn add_loose(&mut self, strand: &[Vec2]) {
        self.loose.push_simplified(strand, LOOSE_TOLERANCE_MM);
    }

    fn patches_weight(&self) -> usize {
        self.patches.iter().map(Patch::weight).sum()
    }

    /// Gives up detail, then loose strands, then the smallest patches. Only a file of millions of moves needs to.
    fn fit(&mut self, allowance: usize) {
        for tolerance_mm in COARSER_MM {
            if self.patches_weight() + self.loose.weight() <= allowance {
                break;
            }
            for lines in self.patches.iter_mut().map(|patch| &mut patch.rings).chain([&mut self.loose]) {
                std::mem::take(lines).iter().for_each(|line| lines.push_simplified(line, tolerance_mm));
            }
        }
        if self.patches_weight() > allowance {
            self.is_partial = true;
            self.patches.sort_by(|a, b| b.bounds.size().length().total_cmp(&a.bounds.size().length()));
            let mut left = allowance;
            self.patches.retain(|patch| left.checked_sub(patch.weight()).map(|rest| left = rest).is_some());
        }
        let room = allowance - self.patches_weight();
        if self.loose.weight() > room {
            let all = std::mem::take(&mut self.loose);
            let step = (3 * all.points.len()).div_ceil(room.max(1));
            all.edges().skip(step - 1).step_by(step).for_each(|edge| self.loose.push(edge));
        }
        self.patches.shrink_to_fit();
        self.patches.iter_mut().for_each(|patch| patch.rings.points.shrink_to_fit());
        self.loose.points.shrink_to_fit();
    }
}

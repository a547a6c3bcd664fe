//! Turns slabs and strands into a solid, by the same rules as a mesh.

use glam::Vec3;
use layerguard_gcode::Bounds;

use super::Plan;
use super::bodies::Slab;
use super::clusters::Strand;
use super::drafts::Reading;
use super::lines::bounds_of;
use super::pen::Pen;
use crate::Solid;
use crate::grid::{Grid, Run, first_centre_from};
use crate::regions::fill_cavities;

/// In beads. Finer cells would show only how the lines were laid.
const FINEST_CELL: f32 = 0.25;

/// In beads. It closes the chinks in a skin that no closed wall bounds.
const STRAND_WIDTH: f32 = 1.5;

/// Some of what a file prints.
#[derive(Clone)]
pub(super) struct Material<'a> {
    pub slabs: Vec<Slab<'a>>,
    pub strands: Vec<Strand<'a>>,
    pub low: Vec3,
    pub high: Vec3,
}

impl<'a> Material<'a> {
    pub fn new(slabs: Vec<Slab<'a>>, strands: Vec<Strand<'a>>, plan: &Plan) -> Self {
        let of_slabs = slabs.iter().map(|slab| (slab.patch.bounds, slab.bottom_mm, slab.top_mm));
        let of_strands = strands
            .iter()
            .map(|strand| (bounds_of(strand.line), strand.top_mm - plan.layer_mm, strand.top_mm));
        let (mut low, mut high, half_bead_mm) = (Vec3::MAX, Vec3::MIN, outer_bead_mm(plan) / 2.0);
        for (Bounds { min, max }, bottom_mm, top_mm) in of_slabs.chain(of_strands) {
            low = low.min((min - half_bead_mm).extend(bottom_mm));
            high = high.max((max + half_bead_mm).extend(top_mm));
        }
        Self { slabs, strands, low, high }
    }

    pub fn size(&self) -> Vec3 {
        self.high - self.low
    }

    /// The volume that the two boxes share, over that of the box round both.
    pub fn overlap(&self, other: &Self) -> f32 {
        let shared = (self.high.min(other.high) - self.low.max(other.low)).max(Vec3::ZERO);
        (shared / (self.high.max(other.high) - self.low.min(other.low))).element_product()
    }

    /// Whether the two would give the same solid.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_same = |(a, b): (&Slab, &Slab)| a.patch.rings == b.patch.rings && a.patch.fins == b.patch.fins;
        (self.low, self.high, self.slabs.len(), self.strands.len())
            == (other.low, other.high, other.slabs.len(), other.strands.len())
            && self.slabs.iter().zip(&other.slabs).all(is_same)
    }

    pub fn solid(&self, plan: &Plan, detail: f32, reading: Reading) -> Solid {
        let detail =
            if reading == Reading::Whole && !self.strands.is_empty() { detail / 4.0 } else { detail };
        let mut solid = Solid::around((self.low, self.high), detail, FINEST_CELL * plan.bead_mm);
        let mut pen = Pen::new(&solid, outer_bead_mm(plan), reading != Reading::Capped);
        let slices = |bottom_mm, top_mm| Slices::of(&solid, bottom_mm, top_mm);
        let slabs: Vec<_> =
            self.slabs.iter().map(|slab| (slab, slices(slab.bottom_mm, slab.top_mm))).collect();

        let mut centres = Grid::new(solid.dims());
        for (slab, slices) in slabs.iter().filter(|(_, slices)| !slices.centred.is_empty()) {
            pen.for_each_run(slab, |x, y| {
                slices.centred.clone().for_each(|z| centres.fill(&Run { x: x.clone(), y, z }));
            });
        }
        // What passes between two empty cells fills the nearer, so that thin walls and floors stay tight.
        let mut grid = centres.clone();
        for (slab, slices) in &slabs {
            if slices.centred.is_empty() {
                let between = [slices.centred.start.wrapping_sub(1), slices.centred.start];
                pen.for_each_run(slab, |x, y| {
                    grid.fill_where_empty(&Run { x, y, z: slices.nearest }, &centres, between);
                });
            }
            for z in slices.centred.clone() {
                slab.patch.rings.iter().for_each(|ring| pen.draw_where_empty(ring, z, &centres, &mut grid));
            }
            for fin in slab.patch.fins.iter().flat_map(|fins| fins.iter()) {
                slices.touched().for_each(|z| pen.draw(fin, 1.0, z, &centres, &mut grid));
            }
        }
        for strand in &self.strands {
            // Support often has thicker layers than the part.
            let slices = slices(strand.top_mm - 1.5 * plan.layer_mm, strand.top_mm);
            slices.touched().for_each(|z| pen.draw(strand.line, STRAND_WIDTH, z, &centres, &mut grid));
        }
        if grid.count() == 0 {
            grid.set(solid.dims() / 2);
        }
        fill_cavities(&mut grid);
        (solid.grid, solid.bead_mm) = (grid, plan.bead_mm);
        solid
    }
}

/// A bead's free side is round, so it is wider than its volume says.
fn outer_bead_mm(plan: &Plan) -> f32 {
    plan.bead_mm + 0.1 * plan.layer_mm
}

/// Where a range of heights lies in a grid.
struct Slices {
    /// Those whose centres it holds. If there is none, this starts at the next above.
    centred: std::ops::Range<u32>,
    nearest: u32,
}

impl Slices {
    fn of(solid: &Solid, bottom_mm: f32, top_mm: f32) -> Self {
        let [bottom, top] = [bottom_mm, top_mm].map(|mm| solid.in_cells(Vec3::splat(mm)));
        let first_from = |at: Vec3| first_centre_from(at.z, solid.dims().z);
        Self { centred: first_from(bottom)..first_from(top), nearest: solid.nearest(bottom.midpoint(top)).z }
    }

    fn touched(&self) -> std::ops::Range<u32> {
        if self.centred.is_empty() { self.nearest..self.nearest + 1 } else { self.centred.clone() }
    }
}

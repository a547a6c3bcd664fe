//! Turns slabs and strands into a solid, by the same rules as a mesh.

use glam::{IVec3, Vec2, Vec3, Vec3Swizzles};
use layerguard_gcode::Bounds;

use super::Plan;
use super::bodies::Slab;
use super::clusters::Strand;
use super::drafts::Reading;
use super::lines::{Edge, bounds_of, edges};
use crate::Solid;
use crate::grid::{Grid, Run};
use crate::regions::fill_cavities;

/// In beads. Finer cells would show only how the lines were laid.
const FINEST_CELL: f32 = 0.25;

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
                slices.touched().for_each(|z| pen.draw(fin, z, &centres, &mut grid));
            }
        }
        for strand in &self.strands {
            // Support often has thicker layers than the part.
            let slices = slices(strand.top_mm - 1.5 * plan.layer_mm, strand.top_mm);
            slices.touched().for_each(|z| pen.draw(strand.line, z, &centres, &mut grid));
        }
        fill_cavities(&mut grid);
        solid.grid = grid;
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

/// The first of `count` cells whose centre is at or after `at`, or `count`.
#[inline]
fn first_centre_from(at: f32, count: u32) -> u32 {
    let whole = at as u32;
    whole.saturating_add(u32::from((whole as f32) < at)).min(count)
}

/// Draws outlines in a grid's slices. It works in cells, with the centre of cell 0 at zero.
struct Pen {
    origin: Vec2,
    cells_per_mm: f32,
    dims: glam::UVec3,
    half_bead: f32,
    keeps_holes: bool,
    outline: Vec<Vec2>,
    /// The row, the column, and whether the material starts there, packed so that they sort in that order.
    crossings: Vec<u32>,
}

impl Pen {
    fn new(solid: &Solid, bead_mm: f32, keeps_holes: bool) -> Self {
        let (origin, cells_per_mm) = (solid.centre(Default::default()).xy(), 1.0 / solid.cell_mm());
        let half_bead = bead_mm / 2.0 * cells_per_mm;
        Self {
            origin,
            cells_per_mm,
            dims: solid.dims(),
            half_bead,
            keeps_holes,
            outline: vec![],
            crossings: vec![],
        }
    }

    #[inline]
    fn in_cells(&self, edge: Edge) -> Edge {
        edge.map(|point| (point - self.origin) * self.cells_per_mm)
    }

    /// Sets `outline` to the edge of the bead that lies along `ring`, on the side away from the material.
    fn widen(&mut self, ring: &[Vec2]) {
        self.outline.clear();
        let outward = |[from, to]: Edge| (from - to).perp().try_normalize();
        let Some(mut before) = ring.array_windows().rev().find_map(|&edge| outward(edge)) else { return };
        for edge in edges(ring) {
            let (Some(after), [corner, _]) = (outward(edge), self.in_cells(edge)) else { continue };
            let cosine = before.dot(after);
            if cosine > -0.3 {
                self.outline.push(corner + (before + after) * (self.half_bead / (1.0 + cosine)));
            } else {
                self.outline.extend([before, after].map(|normal| corner + normal * self.half_bead));
            }
            before = after;
        }
        self.outline.extend(self.outline.first().copied());
    }

    /// Visits the columns and the row of each run of cells whose centres lie in the slab.
    fn for_each_run(&mut self, slab: &Slab, mut visit: impl FnMut(std::ops::Range<u32>, u32)) {
        self.crossings.clear();
        for ring in slab.patch.rings.iter().take(if self.keeps_holes { usize::MAX } else { 1 }) {
            self.widen(ring);
            for edge @ [from, to] in edges(&self.outline) {
                for_each_crossing(edge, self.dims.y, |x, y| {
                    self.crossings
                        .push(y << 16 | first_centre_from(x, self.dims.x) << 1 | u32::from(to.y < from.y));
                });
            }
        }
        self.crossings.sort_unstable();
        let (mut winding, mut start) = (0, 0);
        for &crossing in &self.crossings {
            let (y, x, is_start) = (crossing >> 16, (crossing & 0xFFFF) >> 1, crossing & 1 == 1);
            winding += if is_start { 1 } else { -1 };
            match (winding, is_start) {
                (1, true) => start = x,
                (0, false) => visit(start..x, y),
                _ => {}
            }
        }
    }

    /// Fills the nearer cell wherever `line` passes between two that are empty in `centres`.
    fn draw_where_empty(&self, line: &[Vec2], z: u32, centres: &Grid, grid: &mut Grid) {
        edges(line).for_each(|edge| self.draw_edge(self.in_cells(edge), z, centres, grid));
    }

    fn draw_edge(&self, edge: Edge, z: u32, centres: &Grid, grid: &mut Grid) {
        let mut mark = |along: usize, at: f32, across: u32| {
            let mut cell = IVec3::new(across as i32, across as i32, z as i32);
            cell[along] = first_centre_from(at, self.dims[along]) as i32;
            if !centres.get(cell) && !centres.get(cell - IVec3::AXES[along]) {
                cell[along] = ((at + 0.5) as u32).min(self.dims[along] - 1) as i32;
                grid.set(cell.as_uvec3());
            }
        };
        for_each_crossing(edge, self.dims.y, |x, y| mark(0, x, y));
        for_each_crossing(edge.map(|point| Vec2::new(point.y, point.x)), self.dims.x, |y, x| mark(1, y, x));
    }

    /// Draws an open line, as wide as a bead or as a cell.
    fn draw(&self, line: &[Vec2], z: u32, centres: &Grid, grid: &mut Grid) {
        let passes = (2.0 * self.half_bead).round().max(1.0);
        for edge @ [from, to] in edges(line).map(|edge| self.in_cells(edge)) {
            let across = (to - from).perp().normalize_or_zero();
            for pass in 0..passes as u32 {
                let shift = across * (pass as f32 - (passes - 1.0) / 2.0);
                self.draw_edge(edge.map(|point| point + shift), z, centres, grid);
            }
        }
    }
}

/// Visits the X at which the edge crosses each of the `rows` that it does, and the row.
#[inline]
fn for_each_crossing([from, to]: Edge, rows: u32, mut visit: impl FnMut(f32, u32)) {
    let (a, b) = (first_centre_from(from.y, rows), first_centre_from(to.y, rows));
    if a != b {
        let slope = (to.x - from.x) / (to.y - from.y);
        (a.min(b)..a.max(b)).for_each(|y| visit(from.x + slope * (y as f32 - from.y), y));
    }
}

//! Draws outlines in the slices of a grid.

use std::ops::Range;

use glam::{IVec3, UVec3, Vec2, Vec3Swizzles};

use super::bodies::Slab;
use super::lines::{Edge, edges, for_each_crossing};
use crate::Solid;
use crate::grid::{Grid, first_centre_from};

/// Works in cells, with the centre of cell 0 at zero.
pub(super) struct Pen {
    origin: Vec2,
    cells_per_mm: f32,
    dims: UVec3,
    half_bead: f32,
    keeps_holes: bool,
    outline: Vec<Vec2>,
    /// The row, the column, and whether the material starts there, packed so that they sort in that order.
    crossings: Vec<u32>,
}

impl Pen {
    pub fn new(solid: &Solid, bead_mm: f32, keeps_holes: bool) -> Self {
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
    pub fn for_each_run(&mut self, slab: &Slab, mut visit: impl FnMut(Range<u32>, u32)) {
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
    pub fn draw_where_empty(&self, line: &[Vec2], z: u32, centres: &Grid, grid: &mut Grid) {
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

    /// Draws an open line, this many `beads` wide or as wide as a cell.
    pub fn draw(&self, line: &[Vec2], beads: f32, z: u32, centres: &Grid, grid: &mut Grid) {
        let passes = (2.0 * beads * self.half_bead).round().max(1.0);
        for edge @ [from, to] in edges(line).map(|edge| self.in_cells(edge)) {
            let across = (to - from).perp().normalize_or_zero();
            for pass in 0..passes as u32 {
                let shift = across * (pass as f32 - (passes - 1.0) / 2.0);
                self.draw_edge(edge.map(|point| point + shift), z, centres, grid);
            }
        }
    }
}

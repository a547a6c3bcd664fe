//! One object's outer form, as a grid of cubic cells.

use std::fmt;

use glam::{IVec3, UVec3, Vec3};

use crate::grid::{Grid, Run};

/// The cells in the box of a part that is read at full detail: 128 along each side of a cube.
pub(crate) const FULL_DETAIL: f32 = (1 << 21) as f32;
/// The cells along a long, thin part, over those along a cube.
const MAX_STRETCH: f32 = 2.5;

/// Filled through and through, so infill and sealed cavities make no difference.
///
/// A cell is filled if its centre lies in the object. A wall thinner than a cell is kept, one cell thick.
#[derive(Clone, PartialEq)]
pub struct Solid {
    pub(crate) grid: Grid,
    origin: Vec3,
    cell_mm: f32,
    /// The width of the lines that it is printed with, which blurs its detail. Zero for a mesh.
    pub(crate) bead_mm: f32,
}

impl Solid {
    /// An empty grid that suits an object within these bounds, of about `detail` cells at most.
    pub(crate) fn around((low, high): (Vec3, Vec3), detail: f32, finest_mm: f32) -> Self {
        let size = high - low;
        let longest = size.max_element().max(1e-20);
        let cube_cells = detail.cbrt();
        let share = (size / longest).element_product().cbrt().max(1.0 / MAX_STRETCH);
        let mut cell_mm = (longest * share / cube_cells).max(finest_mm);
        // A plate is a whole number of cells thick, or its volume could be out by half.
        let thinnest = size.min_element();
        if thinnest > 0.5 * cell_mm {
            cell_mm = thinnest / (thinnest / cell_mm).round();
        }
        let dims = (size / cell_mm - 0.01).ceil().max(Vec3::ONE);
        Self {
            grid: Grid::new(dims.as_uvec3()),
            origin: low - (dims * cell_mm - size) / 2.0,
            cell_mm,
            bead_mm: 0.0,
        }
    }

    /// The solid whose cell 0 has its low corner at `origin`, with the cells that `is_filled` picks.
    pub fn from_cells(origin: Vec3, cell_mm: f32, dims: UVec3, is_filled: impl Fn(UVec3) -> bool) -> Self {
        let mut grid = Grid::new(dims);
        let cells = grid.rows().flat_map(|(y, z)| (0..dims.x).map(move |x| UVec3::new(x, y, z)));
        cells.filter(|&cell| is_filled(cell)).for_each(|cell| grid.set(cell));
        Self { grid, origin, cell_mm, bead_mm: 0.0 }
    }

    pub fn cell_mm(&self) -> f32 {
        self.cell_mm
    }

    pub fn dims(&self) -> UVec3 {
        self.grid.dims
    }

    /// The low corner of cell 0.
    pub fn origin(&self) -> Vec3 {
        self.origin
    }

    /// The corners of the grid, which hold the object with less than a cell to spare.
    pub fn bounds(&self) -> (Vec3, Vec3) {
        (self.origin, self.origin + self.dims().as_vec3() * self.cell_mm)
    }

    #[inline]
    pub fn centre(&self, cell: UVec3) -> Vec3 {
        self.origin + (cell.as_vec3() + 0.5) * self.cell_mm
    }

    /// `point` in cells, with the centre of cell 0 at zero.
    #[inline]
    pub(crate) fn in_cells(&self, point: Vec3) -> Vec3 {
        (point - self.origin) / self.cell_mm - 0.5
    }

    /// The cell nearest to a point that is given in cells.
    #[inline]
    pub(crate) fn nearest(&self, in_cells: Vec3) -> UVec3 {
        (in_cells + 0.5).as_uvec3().min(self.dims() - 1)
    }

    /// False outside the grid.
    #[inline]
    pub fn is_filled(&self, cell: IVec3) -> bool {
        self.grid.get(cell)
    }

    #[inline]
    pub fn contains(&self, point: Vec3) -> bool {
        let cell = (point - self.origin) / self.cell_mm;
        cell.cmpge(Vec3::ZERO).all() && self.is_filled(cell.as_ivec3())
    }

    pub fn count(&self) -> usize {
        self.grid.count()
    }

    pub fn volume_mm3(&self) -> f32 {
        self.count() as f32 * self.cell_mm.powi(3)
    }

    /// Bit `x % 64` of word `x / 64` is the cell at `x`.
    #[inline]
    pub fn row(&self, y: u32, z: u32) -> &[u64] {
        self.grid.row(y, z)
    }

    /// The filled cells along X, from the lowest slice up. Far quicker than [`Self::cells`].
    pub fn runs(&self) -> impl Iterator<Item = Run> {
        self.grid.runs()
    }

    pub fn cells(&self) -> impl Iterator<Item = UVec3> {
        self.runs().flat_map(|Run { x, y, z }| x.map(move |x| UVec3::new(x, y, z)))
    }

    /// The filled cells that have an empty neighbour across a face.
    pub fn surface(&self) -> impl Iterator<Item = UVec3> {
        self.grid.surface()
    }

    /// What has been printed when the nozzle is at `z_mm`, on the same grid.
    pub fn below(&self, z_mm: f32) -> Self {
        let mut lower = self.clone();
        let slices = ((z_mm - self.origin.z) / self.cell_mm).round() as u32;
        (slices..self.dims().z).for_each(|z| lower.grid.slice_mut(z).fill(0));
        lower
    }
}

impl fmt::Debug for Solid {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { grid, origin, cell_mm, .. } = self;
        write!(formatter, "Solid({} of {} cells of {cell_mm} mm from {origin})", grid.count(), grid.dims)
    }
}

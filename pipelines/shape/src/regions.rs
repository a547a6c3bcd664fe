//! The connected regions of a grid, found run by run.

use glam::{IVec3, UVec3};

use crate::grid::{Grid, Run};
use crate::sets::Sets;

pub(crate) struct Regions {
    dims: UVec3,
    runs: Vec<Run>,
    /// Where each row's runs start, and where the last row's end.
    row_starts: Vec<usize>,
    sets: Sets,
}

impl Regions {
    /// Filled cells join at faces, edges and corners.
    pub fn filled(grid: &Grid) -> Self {
        Self::of(grid, true, &[(-1, 0), (-1, -1), (0, -1), (1, -1)], 1)
    }

    /// Empty cells join only at faces, so that a slanting shell one cell thick is tight.
    fn empty(grid: &Grid) -> Self {
        Self::of(grid, false, &[(-1, 0), (0, -1)], 0)
    }

    fn of(grid: &Grid, value: bool, earlier_rows: &[(i32, i32)], reach: u32) -> Self {
        let (mut runs, mut row_starts) = (Vec::new(), vec![0]);
        for (y, z) in grid.rows() {
            runs.extend(grid.runs_in(y, z, value));
            row_starts.push(runs.len());
        }
        let mut regions = Self { dims: grid.dims, sets: Sets::new(runs.len()), runs, row_starts };
        for (y, z) in grid.rows() {
            let (y, z) = (y as i32, z as i32);
            for (dy, dz) in earlier_rows {
                let (mut own, mut other) = (regions.row(y, z), regions.row(y + dy, z + dz));
                while !own.is_empty() && !other.is_empty() {
                    let (a, b) = (&regions.runs[own.start].x, &regions.runs[other.start].x);
                    if a.start < b.end + reach && b.start < a.end + reach {
                        regions.sets.join(own.start, other.start);
                    }
                    if a.end < b.end { own.start += 1 } else { other.start += 1 }
                }
            }
        }
        regions
    }

    #[inline]
    fn row(&self, y: i32, z: i32) -> std::ops::Range<usize> {
        if y as u32 >= self.dims.y || z as u32 >= self.dims.z {
            return 0..0;
        }
        let row = z as usize * self.dims.y as usize + y as usize;
        self.row_starts[row]..self.row_starts[row + 1]
    }

    /// A number that all the cells of one region share.
    pub fn label(&mut self, cell: IVec3) -> Option<usize> {
        let run = self.row(cell.y, cell.z).find(|&run| self.runs[run].x.contains(&(cell.x as u32)))?;
        Some(self.sets.root(run))
    }
}

/// Fills every cell that a flood from outside the box does not reach.
pub(crate) fn fill_cavities(grid: &mut Grid) {
    let Regions { dims, runs, mut sets, .. } = Regions::empty(grid);
    let mut is_outside = vec![false; runs.len()];
    for (place, Run { x, y, z }) in runs.iter().enumerate() {
        if x.start == 0 || *y == 0 || *z == 0 || x.end == dims.x || y + 1 == dims.y || z + 1 == dims.z {
            is_outside[sets.root(place)] = true;
        }
    }
    for (place, run) in runs.iter().enumerate() {
        if !is_outside[sets.root(place)] {
            grid.fill(run);
        }
    }
}

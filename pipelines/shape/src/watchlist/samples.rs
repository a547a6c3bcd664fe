//! Thins a solid's cells out to a few thousand weighted points: one for each block of cells.

use glam::{UVec3, Vec3, uvec3};

use crate::{Run, Solid};

/// A point in cells from the grid's corner, and the volume or area that it stands for.
pub type Sample = (Vec3, f32);

#[derive(Clone, Copy, Default)]
struct Block {
    cells: u32,
    /// Of the cells' offsets from the block's corner.
    sum: UVec3,
    /// The open faces across X, Y and Z.
    faces: UVec3,
}

struct Blocks {
    side: u32,
    dims: UVec3,
    blocks: Vec<Block>,
}

impl Blocks {
    fn new(solid: &Solid, side: f32) -> Self {
        let side = (side.round() as u32).clamp(2, 64);
        let dims = solid.dims() / side + 1;
        Self { side, dims, blocks: vec![Block::default(); dims.element_product() as usize] }
    }

    /// The blocks that a row of cells passes through, and the row's offset in them.
    fn row(&mut self, y: u32, z: u32) -> (&mut [Block], UVec3) {
        let start = (z / self.side * self.dims.y + y / self.side) * self.dims.x;
        (&mut self.blocks[start as usize..][..self.dims.x as usize], uvec3(0, y, z) % self.side)
    }

    fn samples(&self, weight: impl Fn(&Block) -> f32) -> Vec<Sample> {
        let UVec3 { x: width, y: depth, .. } = self.dims;
        let sample = |(index, block): (u32, &Block)| {
            let corner = uvec3(index % width, index / width % depth, index / width / depth) * self.side;
            let offset = block.sum.as_vec3() / block.cells as f32;
            (corner.as_vec3() + offset + 0.5, weight(block))
        };
        (0..).zip(&self.blocks).filter(|(_, block)| block.cells > 0).map(sample).collect()
    }
}

pub fn of_volume(solid: &Solid, side: f32) -> Vec<Sample> {
    let mut blocks = Blocks::new(solid, side);
    let side = blocks.side;
    for Run { x, y, z } in solid.runs() {
        let (row, offset) = blocks.row(y, z);
        let (mut start, mut left) = (x.start % side, x.end - x.start);
        for block in &mut row[(x.start / side) as usize..=((x.end - 1) / side) as usize] {
            let cells = left.min(side - start);
            block.cells += cells;
            block.sum += (offset * cells).with_x(cells * (2 * start + cells - 1) / 2);
            (start, left) = (0, left - cells);
        }
    }
    blocks.samples(|block| block.cells as f32)
}

/// A slanted face is a staircase of cells. Its area is the length of its three shadows, and not their sum.
pub fn of_surface(solid: &Solid, side: f32) -> Vec<Sample> {
    let mut blocks = Blocks::new(solid, side);
    let (side, dims) = (blocks.side, solid.dims());
    let columns: Vec<(u32, u32)> = (0..dims.x).map(|x| (x / side, x % side)).collect();
    let row_at = |y: u32, z: u32| if y < dims.y && z < dims.z { solid.row(y, z) } else { &[] };
    let word = |row: &[u64], index: usize| row.get(index).copied().unwrap_or(0);
    for (y, z) in (0..dims.z).flat_map(|z| (0..dims.y).map(move |y| (y, z))) {
        let (row, offset) = blocks.row(y, z);
        let own = solid.row(y, z);
        for (index, &filled) in own.iter().enumerate().filter(|(_, filled)| **filled != 0) {
            let beside = |y, z| word(row_at(y, z), index);
            let neighbours = [
                (UVec3::X, filled << 1 | word(own, index.wrapping_sub(1)) >> 63),
                (UVec3::X, filled >> 1 | word(own, index + 1) << 63),
                (UVec3::Y, beside(y.wrapping_sub(1), z)),
                (UVec3::Y, beside(y + 1, z)),
                (UVec3::Z, beside(y, z.wrapping_sub(1))),
                (UVec3::Z, beside(y, z + 1)),
            ];
            for (axis, neighbour) in neighbours {
                let mut open = filled & !neighbour;
                while open != 0 {
                    let (column, x) = columns[64 * index + open.trailing_zeros() as usize];
                    let block = &mut row[column as usize];
                    block.cells += 1;
                    block.sum += offset.with_x(x);
                    block.faces += axis;
                    open &= open - 1;
                }
            }
        }
    }
    blocks.samples(|block| block.faces.as_vec3().length())
}

//! Fills a mesh, even one with holes, flipped faces or shells that overlap.
//!
//! Rays run through the cells' centres along each axis. One that leaves the mesh as often as it enters votes on
//! its cells, and one through a hole abstains. Whatever surface the votes miss is drawn one cell thick.

use glam::{IVec3, UVec3, Vec3, Vec3Swizzles};

use super::{Triangle, bounds};
use crate::Solid;
use crate::grid::first_centre_from;
use crate::regions::fill_cavities;

/// For each cell of the grid. A mesh of sheet upon sheet gets a coarser grid rather than more time.
const CROSSINGS_PER_CELL: f32 = 16.0;

pub(super) fn solid(triangles: &[Triangle], detail: f32) -> Solid {
    let area: f32 = triangles.iter().map(|&[a, b, c]| (b - a).cross(c - a).abs().element_sum() / 2.0).sum();
    let mut solid = Solid::around(bounds(triangles), detail, (area / (CROSSINGS_PER_CELL * detail)).sqrt());
    let in_cells: Vec<Triangle> =
        triangles.iter().map(|triangle| triangle.map(|corner| solid.in_cells(corner))).collect();
    fill_by_vote(&mut solid, &in_cells);
    draw_thin_walls(&mut solid, &in_cells);
    if solid.count() == 0 {
        in_cells.as_flattened().iter().for_each(|&corner| solid.grid.set(solid.nearest(corner)));
    }
    fill_cavities(&mut solid.grid);
    solid
}

/// A ray's passage through a triangle.
struct Crossing {
    /// The ray's cell on the two other axes, with zero on its own.
    ray: UVec3,
    depth: f32,
    is_entry: bool,
}

/// Rays along `axis` that meet an edge cross exactly one of the two triangles that share it.
fn for_each_crossing(triangles: &[Triangle], axis: usize, dims: UVec3, mut visit: impl FnMut(Crossing)) {
    let (across, up) = ((axis + 1) % 3, (axis + 2) % 3);

    for triangle in triangles {
        let mut corners = triangle.map(|corner| Vec3::new(corner[across], corner[up], corner[axis]));
        let is_entry = (corners[1] - corners[0]).xy().perp_dot((corners[2] - corners[0]).xy()) < 0.0;
        corners.sort_unstable_by(|a, b| a.y.total_cmp(&b.y));
        let [low, middle, high] = corners;
        for row in first_centre_from(low.y, dims[up])..first_centre_from(high.y, dims[up]) {
            let y = row as f32;
            let on = |from: Vec3, to: Vec3| from + (to - from) * ((y - from.y) / (to.y - from.y));
            let (a, b) = (on(low, high), if y < middle.y { on(low, middle) } else { on(middle, high) });
            let (left, right) = if a.x < b.x { (a, b) } else { (b, a) };
            let mut ray = UVec3::ZERO;
            ray[up] = row;
            for column in first_centre_from(left.x, dims[across])..first_centre_from(right.x, dims[across]) {
                ray[across] = column;
                let depth = left.z + (right.z - left.z) * ((column as f32 - left.x) / (right.x - left.x));
                visit(Crossing { ray, depth, is_entry });
            }
        }
    }
}

fn fill_by_vote(solid: &mut Solid, triangles: &[Triangle]) {
    // One more cell along each axis takes the crossings past the last centre.
    let (dims, padded) = (solid.dims(), solid.dims() + 1);
    let strides = UVec3::new(1, padded.x, padded.x * padded.y);
    let place = |cell: UVec3| cell.dot(strides) as usize;
    let mut votes = vec![0_i8; padded.element_product() as usize];
    let mut windings = votes.clone();
    for axis in 0..3 {
        windings.fill(0);
        for_each_crossing(triangles, axis, dims, |Crossing { mut ray, depth, is_entry }| {
            ray[axis] = first_centre_from(depth, dims[axis]);
            windings[place(ray)] = windings[place(ray)].wrapping_add(if is_entry { 1 } else { -1 });
        });
        let (stride, length) = (strides[axis] as usize, padded[axis] as usize);
        let blocks = windings.chunks_exact_mut(stride * length).zip(votes.chunks_exact_mut(stride * length));
        blocks.for_each(|(windings, votes)| vote(windings, votes, stride));
    }
    for (y, z) in solid.grid.rows() {
        let row = &votes[place(UVec3::new(0, y, z))..][..dims.x as usize];
        for (x, _) in (0..).zip(row).filter(|(_, vote)| **vote > 0) {
            solid.grid.set(UVec3::new(x, y, z));
        }
    }
}

/// Follows `rays` rays that lie side by side in memory, given how each one's winding changes at each cell.
fn vote(windings: &mut [i8], votes: &mut [i8], rays: usize) {
    let ballot = |winding: i8, at_end: i8| if at_end != 0 { 0 } else { 2 * i8::from(winding != 0) - 1 };
    if rays == 1 {
        let (at_end, mut winding) = (windings.iter().fold(0_i8, |sum, &step| sum.wrapping_add(step)), 0_i8);
        for (vote, &step) in votes.iter_mut().zip(&*windings) {
            winding = winding.wrapping_add(step);
            *vote = vote.wrapping_add(ballot(winding, at_end));
        }
        return;
    }
    let mut running = vec![0_i8; rays];
    for step in windings.chunks_exact_mut(rays) {
        running.iter_mut().zip(&*step).for_each(|(winding, &step)| *winding = winding.wrapping_add(step));
        step.copy_from_slice(&running);
    }
    for (votes, windings) in votes.chunks_exact_mut(rays).zip(windings.chunks_exact(rays)) {
        for ((vote, &winding), &at_end) in votes.iter_mut().zip(windings).zip(&running) {
            *vote = vote.wrapping_add(ballot(winding, at_end));
        }
    }
}

/// Where a surface passes between two empty cells, fills the nearer.
fn draw_thin_walls(solid: &mut Solid, triangles: &[Triangle]) {
    let voted = solid.grid.clone();
    for axis in 0..3 {
        for_each_crossing(triangles, axis, voted.dims, |Crossing { ray, depth, .. }| {
            let after = ray.as_ivec3() + IVec3::AXES[axis] * depth.ceil() as i32;
            if !voted.get(after) && !voted.get(after - IVec3::AXES[axis]) {
                solid.grid.set(solid.nearest(ray.as_vec3() + Vec3::AXES[axis] * depth));
            }
        });
    }
}

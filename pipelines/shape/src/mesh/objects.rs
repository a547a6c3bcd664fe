//! Tells a mesh's separate objects apart.

use std::collections::HashMap;

use super::{Triangle, voxels};
use crate::regions::Regions;
use crate::sets::Sets;
use crate::solid::FULL_DETAIL;

/// A far-off object coarsens the grid, so each group is looked at again on a grid of its own.
const ROUNDS: usize = 3;
/// Past this many groups, each gets a share of this many grids' cells.
const GRIDS_PER_ROUND: f32 = 8.0;

pub(super) fn separate(triangles: &[Triangle]) -> Vec<Vec<Triangle>> {
    let (mut objects, mut groups) = (Vec::new(), vec![shells(triangles)]);
    for _ in 0..ROUNDS {
        let detail = FULL_DETAIL * (GRIDS_PER_ROUND / groups.len() as f32).min(1.0);
        for group in std::mem::take(&mut groups) {
            let pieces = if group.len() > 1 { touching(group, detail) } else { vec![group] };
            if pieces.len() > 1 { &mut groups } else { &mut objects }.extend(pieces);
        }
    }
    let objects = objects.into_iter().chain(groups).map(|shells| shells.concat());
    objects.filter(|object| !object.is_empty()).collect()
}

/// The triangles, grouped by the corners that they share.
fn shells(triangles: &[Triangle]) -> Vec<Vec<Triangle>> {
    let (mut sets, mut first_users) = (Sets::new(triangles.len()), HashMap::new());
    for (place, triangle) in triangles.iter().enumerate() {
        for corner in triangle {
            // Adding zero turns -0 into 0.
            sets.join(
                place,
                *first_users.entry((corner + 0.0).to_array().map(f32::to_bits)).or_insert(place),
            );
        }
    }
    sets.groups().iter().map(|group| group.iter().map(|&place| triangles[place]).collect()).collect()
}

/// Groups the shells that meet, to within a cell.
fn touching(mut shells: Vec<Vec<Triangle>>, detail: f32) -> Vec<Vec<Vec<Triangle>>> {
    let mut solid = voxels::solid(&shells.concat(), detail);
    for &corner in shells.iter().flatten().flatten() {
        solid.grid.set(solid.nearest(solid.in_cells(corner)));
    }
    let mut regions = Regions::filled(&solid.grid);
    let (mut sets, mut first_users) = (Sets::new(shells.len()), HashMap::new());
    for (place, shell) in shells.iter().enumerate() {
        for &corner in shell.as_flattened() {
            let label = regions.label(solid.nearest(solid.in_cells(corner)).as_ivec3());
            sets.join(place, *first_users.entry(label).or_insert(place));
        }
    }
    let mut take =
        |group: Vec<usize>| group.into_iter().map(|place| std::mem::take(&mut shells[place])).collect();
    sets.groups().into_iter().map(&mut take).collect()
}

//! Chooses a part's landmarks: on faces that every slicer will print, and most densely where the part has features.

use std::array;

use glam::{IVec3, Vec3};

use super::landmarks::{LANDMARKS, Landmark};
use super::probe::offsets;
use crate::Solid;

/// The surface cells that landmarks are chosen from.
const CANDIDATES: usize = 3000;
/// How many cells to each side a normal is averaged over.
const NORMAL_REACH: i32 = 2;
/// Facing another way counts as this share of the radius further off, so that holes and rims get landmarks.
const FACING_WEIGHT: f32 = 0.15;
/// Walls and slits narrower than this may vanish under a wide nozzle, or when the part is scaled down. A part that is
/// mostly thinner gets the next pair.
const NARROWEST_WALL_AND_SLIT_MM: [(f32, f32); 2] = [(1.4, 1.0), (0.0, 0.8)];
/// Caps those widths for a part that is tiny, or not in millimetres, as a share of its radius.
const WIDEST_DETAIL: f32 = 0.25;
/// The first landmarks, which find the pose, take no account of rarity.
const EVENLY_SPREAD: usize = 32;
/// One face has normals whose cosine is above this, and is this thick to each side.
const PARALLEL: f32 = 0.9;
const PLANE_CELLS: f32 = 2.0;
/// In candidates. It keeps a lone odd one from outranking every real feature.
const SMALLEST_FACE: usize = 10;
const SIDES: [IVec3; 6] = [IVec3::X, IVec3::NEG_X, IVec3::Y, IVec3::NEG_Y, IVec3::Z, IVec3::NEG_Z];

/// The landmarks and the solid's radius are in cells.
pub fn choose(solid: &Solid, radius: f32) -> [Landmark; LANDMARKS] {
    spread_out(&printable(candidates(solid), solid, radius), FACING_WEIGHT * radius)
}

/// Points all over the surface.
fn candidates(solid: &Solid) -> Vec<Landmark> {
    let open_sides = |cell: IVec3| {
        let is_filled = solid.is_filled(cell);
        SIDES.into_iter().filter(move |&side| is_filled && !solid.is_filled(cell + side))
    };
    let faces: Vec<(IVec3, IVec3)> = (solid.surface().map(|cell| cell.as_ivec3()))
        .flat_map(|cell| open_sides(cell).map(move |side| (cell, side)))
        .collect();
    let candidate = |index: usize| {
        // Multiples of the golden ratio do not fall into time with the rows.
        let (cell, side) = faces[((index as f64 * 0.618_033_988_75).fract() * faces.len() as f64) as usize];
        let near = offsets(NORMAL_REACH).map(|offset| cell + offset);
        // The far side of a thin wall would cancel the near side.
        let facing: IVec3 = near.flat_map(open_sides).filter(|&other| other != -side).sum();
        let point = cell.as_vec3() + 0.5 + side.as_vec3() / 2.0;
        Landmark { point, normal: facing.as_vec3().normalize() }
    };
    (0..CANDIDATES).map(candidate).collect()
}

/// Those with room for a ball of material behind them, and for one of air in front.
fn printable(candidates: Vec<Landmark>, solid: &Solid, radius: f32) -> Vec<Landmark> {
    let has_room = |point: Vec3, towards: Vec3, width_mm: f32, is_material: bool| {
        let reach = (width_mm / solid.cell_mm()).min(WIDEST_DETAIL * radius) / 2.0;
        let (across, along) = towards.any_orthonormal_pair();
        let centre = point + towards * reach.max(0.75);
        let offsets = [Vec3::ZERO, towards, across, -across, along, -along].map(|way| way * reach);
        width_mm == 0.0
            || offsets
                .iter()
                .all(|offset| solid.is_filled((centre + offset).floor().as_ivec3()) == is_material)
    };
    let keep = |&(wall_mm, slit_mm): &(f32, f32)| {
        let is_sure = |&&Landmark { point, normal }: &&Landmark| {
            has_room(point, -normal, wall_mm, true) && has_room(point, normal, slit_mm, false)
        };
        candidates.iter().filter(is_sure).copied().collect::<Vec<_>>()
    };
    let kept =
        NARROWEST_WALL_AND_SLIT_MM.iter().map(keep).find(|kept| 5 * kept.len() >= 2 * candidates.len());
    kept.unwrap_or(candidates)
}

/// Picks, each time, the candidate that is farthest from those picked.
fn spread_out(candidates: &[Landmark], facing_weight: f32) -> [Landmark; LANDMARKS] {
    let rarities: Vec<f32> = candidates.iter().map(|candidate| rarity(candidate, candidates)).collect();
    let mut clearances = vec![f32::MAX; candidates.len()];
    array::from_fn(|picked| {
        let merit =
            |&index: &usize| clearances[index] * if picked < EVENLY_SPREAD { 1.0 } else { rarities[index] };
        let best = (0..candidates.len()).max_by(|a, b| merit(a).total_cmp(&merit(b)));
        let chosen = candidates[best.unwrap_or_default()];
        for (clearance, other) in clearances.iter_mut().zip(candidates) {
            let turn = (other.normal - chosen.normal) * facing_weight;
            *clearance = clearance.min(other.point.distance_squared(chosen.point) + turn.length_squared());
        }
        chosen
    })
}

/// Greater where few others lie in the same plane. A notch says more about a design than more of a flat side does.
fn rarity(candidate: &Landmark, all: &[Landmark]) -> f32 {
    let is_in_plane = |other: &&Landmark| {
        other.normal.dot(candidate.normal) > PARALLEL
            && (other.point - candidate.point).dot(other.normal).abs() < PLANE_CELLS
    };
    1.0 / (all.iter().filter(is_in_plane).count() + SMALLEST_FACE) as f32
}

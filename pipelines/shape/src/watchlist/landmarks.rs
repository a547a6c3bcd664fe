//! A scatter of points on a part's surface: enough to check a print against, and far too few to print from.

use std::array;
use std::sync::LazyLock;

use glam::{IVec3, Vec3};

use super::probe::offsets;
use super::signature::Subject;
use crate::Solid;

pub const LANDMARKS: usize = 160;
/// The surface cells that landmarks are chosen from.
const CANDIDATES: usize = 2000;
/// How many cells to each side a normal is averaged over.
const NORMAL_REACH: i32 = 2;
/// Facing another way counts as this share of the radius further off, so that holes and rims get landmarks.
const FACING_WEIGHT: f32 = 0.15;
const SIDES: [IVec3; 6] = [IVec3::X, IVec3::NEG_X, IVec3::Y, IVec3::NEG_Y, IVec3::Z, IVec3::NEG_Z];

/// The normals that a byte can name: an even spiral over the sphere.
static NORMALS: LazyLock<[Vec3; 256]> = LazyLock::new(|| {
    array::from_fn(|index| {
        let z = 1.0 - (index as f32 + 0.5) / 128.0;
        let (sin, cos) = (index as f32 * std::f32::consts::PI * (3.0 - 5_f32.sqrt())).sin_cos();
        Vec3::new(cos, sin, 0.0) * (1.0 - z * z).sqrt() + Vec3::Z * z
    })
});

#[derive(Clone, Copy)]
pub struct Landmark {
    pub point: Vec3,
    /// Outwards.
    pub normal: Vec3,
}

/// Each is as far as can be from those before it, so the first few already cover the part.
#[derive(Clone, Debug, PartialEq)]
pub struct Landmarks {
    /// One step of each coordinate.
    pub step_mm: Vec3,
    /// Three signed coordinates along the principal axes, from the centroid, and a normal.
    pub packed: [[u8; 4]; LANDMARKS],
}

impl Landmarks {
    pub fn of(Subject { solid, axes, .. }: &Subject) -> Self {
        let into_axes = axes.directions.transpose();
        let chosen = spread_out(&candidates(solid), FACING_WEIGHT * axes.spreads.length())
            .map(|Landmark { point, normal }| (into_axes * (point - axes.centroid), into_axes * normal));
        let step = chosen.iter().fold(Vec3::ONE, |reach, (point, _)| reach.max(point.abs())) / 127.0;
        let pack = |(point, normal): (Vec3, Vec3)| {
            let [x, y, z] = (point / step).round().to_array().map(|steps| (steps as i8).cast_unsigned());
            let likeness = |index: &u8| NORMALS[usize::from(*index)].dot(normal);
            [x, y, z, (0..=u8::MAX).max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()]
        };
        Self { step_mm: step * solid.cell_mm(), packed: chosen.map(pack) }
    }

    /// In millimetres from the centroid.
    pub fn unpack(&self) -> [Landmark; LANDMARKS] {
        self.packed.map(|[x, y, z, normal]| Landmark {
            point: Vec3::from_array([x, y, z].map(|byte| f32::from(byte.cast_signed()))) * self.step_mm,
            normal: NORMALS[usize::from(normal)],
        })
    }
}

/// Points in cells. The flatter ones are kept, since a nozzle rounds edges and leaves out slivers.
fn candidates(solid: &Solid) -> Vec<Landmark> {
    let open_sides = |cell: IVec3| {
        let is_filled = solid.is_filled(cell);
        SIDES.into_iter().filter(move |&side| is_filled && !solid.is_filled(cell + side))
    };
    let faces: Vec<(IVec3, IVec3)> = (solid.surface().map(|cell| cell.as_ivec3()))
        .flat_map(|cell| open_sides(cell).map(move |side| (cell, side)))
        .collect();
    let rate = |index: usize| {
        // Multiples of the golden ratio do not fall into time with the rows.
        let (cell, side) = faces[((index as f64 * 0.618_033_988_75).fract() * faces.len() as f64) as usize];
        let near = offsets(NORMAL_REACH).map(|offset| cell + offset);
        // The far side of a thin wall would cancel the near side.
        let facing: IVec3 = near.flat_map(open_sides).filter(|&other| other != -side).sum();
        let point = cell.as_vec3() + 0.5 + side.as_vec3() / 2.0;
        (facing.length_squared(), Landmark { point, normal: facing.as_vec3().normalize() })
    };
    let mut rated: Vec<_> = (0..CANDIDATES).map(rate).collect();
    rated.sort_by_key(|(flatness, _)| -flatness);
    rated[..CANDIDATES * 4 / 5].iter().map(|&(_, landmark)| landmark).collect()
}

fn spread_out(candidates: &[Landmark], facing_weight: f32) -> [Landmark; LANDMARKS] {
    let mut clearances = vec![f32::MAX; candidates.len()];
    array::from_fn(|_| {
        let farthest = (0..candidates.len()).max_by(|&a, &b| clearances[a].total_cmp(&clearances[b]));
        let chosen = candidates[farthest.unwrap_or_default()];
        for (clearance, other) in clearances.iter_mut().zip(candidates) {
            let turn = (other.normal - chosen.normal) * facing_weight;
            *clearance = clearance.min(other.point.distance_squared(chosen.point) + turn.length_squared());
        }
        chosen
    })
}

//! A scatter of points on a part's surface: enough to check a print against, and far too few to print from.

use std::array;
use std::sync::LazyLock;

use glam::Vec3;

use super::choice::choose;
use super::signature::Subject;

pub const LANDMARKS: usize = 160;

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

/// The first few already cover the whole part.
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
        let chosen = choose(solid, axes.spreads.length())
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

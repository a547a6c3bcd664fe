//! Feels for a solid's surface around a landmark. All lengths are in cells.

use glam::{IVec3, Vec3, ivec3};

use super::landmarks::Landmark;
use crate::Solid;

/// A landmark near an edge may miss the face, so it also looks from this share of the tolerance to each side.
const ASIDE: f32 = 0.6;

#[derive(Clone, Copy)]
pub struct Probe<'a> {
    pub solid: &'a Solid,
    pub reach: f32,
    pub step: f32,
}

impl Probe<'_> {
    /// How far along the normal the nearest surface is that faces the same way.
    pub fn gap(&self, Landmark { point, normal }: Landmark) -> Option<f32> {
        let is_filled = |distance: f32| {
            let place = point + normal * distance;
            place.min_element() >= 0.0 && self.solid.is_filled(place.as_ivec3())
        };
        let half_step = self.step / 2.0;
        let mut behind = is_filled(0.0);
        let mut ahead = behind;
        let mut distance = half_step;
        while distance <= self.reach {
            let (next_ahead, next_behind) =
                (is_filled(distance + half_step), is_filled(-distance - half_step));
            if ahead && !next_ahead {
                return Some(distance);
            }
            if next_behind && !behind {
                return Some(-distance);
            }
            (ahead, behind, distance) = (next_ahead, next_behind, distance + self.step);
        }
        None
    }

    /// From 1 for no gap, to 0 at full reach.
    pub fn closeness(&self, gap: f32) -> f32 {
        1.0 - gap.abs() / self.reach
    }
}

impl Landmark {
    pub fn is_on(self, solid: &Solid, tolerance: f32) -> bool {
        let probe = Probe { solid, reach: tolerance, step: 0.5 };
        let (across, along) = self.normal.any_orthonormal_pair();
        let mut asides = [Vec3::ZERO, across, -across, along, -along].into_iter();
        asides
            .any(|aside| probe.gap(Self { point: self.point + aside * ASIDE * tolerance, ..self }).is_some())
    }

    /// Whether there is any material within `distance`.
    pub fn is_near(self, solid: &Solid, distance: f32) -> bool {
        let (cell, reach) = (self.point.floor().as_ivec3(), distance.round() as i32);
        let is_material = |offset: IVec3| {
            offset.length_squared() <= reach * reach && solid.is_filled(cell.saturating_add(offset))
        };
        is_material(IVec3::ZERO) || offsets(reach).any(is_material)
    }
}

/// The cells of a cube about the origin.
pub fn offsets(reach: i32) -> impl Iterator<Item = IVec3> {
    let span = move || -reach..=reach;
    span().flat_map(move |z| span().flat_map(move |y| span().map(move |x| ivec3(x, y, z))))
}

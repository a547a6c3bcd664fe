//! Spots designs that are little more than a box, a ring or a ball, which unrelated parts would match.

use std::f32::consts::PI;

use glam::{Vec3, Vec3Swizzles};

use super::Descriptor;
use super::landmarks::LANDMARKS;
use super::signature::{Signature, Subject};
use crate::Solid;

/// Looser than a match: with only this much of its own, a design has close relatives.
const MOST_FAULTS: usize = LANDMARKS / 4;
const CELLS_ALONG: f32 = 100.0;
/// Spreads within this ratio may be the two radii of something round.
const ROUND: f32 = 0.9;

impl Descriptor {
    /// The everyday name of the simple form that this part is close to, if any.
    pub fn plain_form(&self) -> Option<&'static str> {
        let Signature { spreads_mm, volume_mm3, .. } = self.signature;
        let is_like = |half_mm: Vec3, holds: &dyn Fn(Vec3) -> bool| {
            let solid = draw(half_mm, holds);
            Subject::of(&solid).is_some_and(|subject| self.compare(&subject, MOST_FAULTS).is_some())
        };
        let is_like_ring = |spreads: Vec3| {
            let half_height = spreads.z * 3_f32.sqrt();
            // The sum and the difference of the squares of the two radii.
            let (sum, difference) = (4.0 * spreads.x * spreads.y, volume_mm3 / (2.0 * PI * half_height));
            let (inner, outer) = ((sum - difference) / 2.0, (sum + difference) / 2.0);
            let holds = |point: Vec3| (inner..=outer).contains(&point.truncate().length_squared());
            spreads.y >= ROUND * spreads.x && is_like(Vec3::splat(outer.sqrt()).with_z(half_height), &holds)
        };
        let radii = spreads_mm * 5_f32.sqrt();
        if is_like(spreads_mm * 3_f32.sqrt(), &|_| true) {
            Some("block or plate")
        } else if is_like_ring(spreads_mm) || is_like_ring(spreads_mm.yzx()) {
            Some("cylinder, tube or washer")
        } else {
            is_like(radii, &|point| (point / radii).length_squared() <= 1.0).then_some("ball")
        }
    }
}

/// The points of a box about the origin that `holds` picks.
fn draw(half_mm: Vec3, holds: &dyn Fn(Vec3) -> bool) -> Solid {
    let cell_mm = 2.0 * half_mm.max_element() / CELLS_ALONG;
    let dims = (2.0 * half_mm / cell_mm).round().max(Vec3::ONE);
    let origin = -dims * cell_mm / 2.0;
    Solid::from_cells(origin, cell_mm, dims.as_uvec3(), |cell| {
        holds(origin + (cell.as_vec3() + 0.5) * cell_mm)
    })
}

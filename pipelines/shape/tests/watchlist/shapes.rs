//! Parts given by a rule for which points they hold.

use glam::{Affine3A, Vec3, vec3};
use layerguard_shape::Solid;

pub type Shape = fn(Vec3) -> bool;

pub fn in_box(point: Vec3, low: [i8; 3], high: [i8; 3]) -> bool {
    let corner = |corner: [i8; 3]| Vec3::from_array(corner.map(f32::from));
    point.cmpge(corner(low)).all() && point.cmple(corner(high)).all()
}

/// An angle with a boss and a bore. It has no symmetry.
pub fn bracket(point: Vec3) -> bool {
    let is_boss = point.truncate().distance([9.0, 4.0].into()) < 6.0 && (-8.0..2.0).contains(&point.z);
    let is_bore = point.truncate().distance([9.0, 4.0].into()) < 3.0;
    (in_box(point, [-18, -11, -8], [18, 11, -4]) || in_box(point, [-18, -11, -8], [-14, 5, 12]) || is_boss)
        && !is_bore
}

/// Spreads alike every way, so its axes say nothing about its pose.
pub fn notched_cube(point: Vec3) -> bool {
    cube(point) && !in_box(point, [4, -3, 6], [12, 3, 12]) && !in_box(point, [-7, 7, -5], [-2, 12, 2])
}

pub fn cube(point: Vec3) -> bool {
    point.abs().max_element() <= 12.0
}

pub fn washer(point: Vec3) -> bool {
    (7.0..16.0).contains(&point.truncate().length()) && point.z.abs() < 1.5
}

pub fn solid(shape: impl Fn(Vec3) -> bool) -> Solid {
    posed(shape, Affine3A::IDENTITY)
}

pub fn posed(shape: impl Fn(Vec3) -> bool, pose: Affine3A) -> Solid {
    let cell_mm = 0.4 * pose.matrix3.x_axis.length();
    let corners = (0..8)
        .map(|bits| vec3([-19.0, 19.0][bits & 1], [-17.0, 17.0][bits >> 1 & 1], [-13.0, 13.0][bits >> 2]));
    let high = corners.map(|corner| pose.transform_point3(corner)).fold(Vec3::ZERO, Vec3::max);
    let back = pose.inverse();
    Solid::from_cells(-high, cell_mm, (2.0 * high / cell_mm).as_uvec3(), |cell| {
        shape(back.transform_point3((cell.as_vec3() + 0.5) * cell_mm - high))
    })
}

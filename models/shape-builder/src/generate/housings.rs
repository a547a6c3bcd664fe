//! Ordinary parts of no particular purpose: plates, boxes, wheels and heaps of primitives.

use std::f32::consts::{FRAC_PI_2, TAU};

use glam::{Affine3A, Vec2, Vec3, vec2, vec3};

use super::hardware::eye;
use super::sketch::{Sketch, lift, oval};

/// Panels, logos, gears, stars and cookie cutters.
pub fn panel(s: &mut Sketch) {
    let radii = vec2(60.0, s.log_between(10.0, 70.0).min(60.0));
    let (corners, roughness) = (s.pick(&[3, 4, 4, 4, 5, 6, 8, 12, 20, 40]), s.maybe(0.6, 0.1, 0.7));
    let is_toothed = s.chance(0.3);
    let reach =
        |corner: usize| 1.0 - roughness * if is_toothed { (corner % 2) as f32 } else { s.between(0.0, 1.0) };
    let outline: Vec<_> =
        oval(Vec2::ZERO, radii, corners).iter().enumerate().map(|(corner, &at)| at * reach(corner)).collect();
    let clear = radii * (1.0 - roughness) * 0.45;
    let holes = match s.count(0, 3) {
        0 => vec![outline.iter().map(|&at| at * 0.85).collect()],
        1 => oval(Vec2::ZERO, clear, s.count(2, 5))
            .iter()
            .map(|&at| oval(at, Vec2::splat(clear.y * 0.35), 8))
            .collect(),
        2 => vec![oval(Vec2::ZERO, clear * s.between(0.3, 1.0), s.pick(&[4, 12]))],
        _ => Vec::new(),
    };
    let thickness = s.log_between(1.5, 45.0);
    s.plate(&outline, &holes, thickness);
    for _ in 0..s.pick(&[0, 0, 1, 2, 4]) {
        let at = s.pick(&outline) * s.between(0.6, 0.95);
        s.cone(lift(at, 0.0), lift(at, thickness + s.between(2.0, 25.0)), [s.between(3.0, 9.0); 2]);
    }
}

/// Boxes, trays, channels, rails and test towers.
pub fn case(s: &mut Sketch) {
    let size = vec3(100.0, s.log_between(8.0, 100.0), s.log_between(6.0, 100.0));
    let (wall, kept) = (s.log_between(1.5, 8.0), s.between(0.4, 1.2));
    s.bevel = 0.0;
    for (face, normal) in [-Vec3::Z, Vec3::Y, -Vec3::Y, Vec3::X, -Vec3::X].into_iter().enumerate() {
        if face == 0 || s.chance(kept) {
            s.cuboid(normal * size / 2.0, (size + wall) * (1.0 - normal.abs()) + normal.abs() * wall);
        }
    }
    let (posts, post) =
        (s.pick(&[0, 0, 1, 2, 4, 8]), vec3(s.between(2.0, 14.0), size.y * s.between(0.2, 1.0), size.z));
    for index in 0..posts {
        let height = post.z * s.pick(&[1.0, 1.0, 0.5, 1.6]);
        s.cuboid(
            vec3(100.0 * ((index as f32 + 0.5) / posts as f32 - 0.5), 0.0, (height - size.z) / 2.0),
            post.with_z(height),
        );
    }
}

/// Wheels, fans, knobs and spinners.
pub fn rotor(s: &mut Sketch) {
    let (arms, reach, thickness) = (s.count(2, 7), s.between(30.0, 70.0), s.log_between(3.0, 30.0));
    let (widths, twist) = ([s.between(4.0, 16.0), s.between(4.0, 24.0)], s.maybe(0.4, 0.2, 0.8));
    eye(s, Vec2::ZERO, s.between(8.0, 22.0), thickness * s.between(1.0, 2.0));
    for arm in 0..arms {
        let frame =
            Affine3A::from_rotation_y(TAU * arm as f32 / arms as f32) * Affine3A::from_rotation_x(twist);
        s.within(frame, |s| s.band(&[Vec2::X * 6.0, Vec2::X * reach], widths, thickness * (1.0 - twist)));
    }
    if s.chance(0.4) {
        s.plate(
            &oval(Vec2::ZERO, Vec2::splat(reach + 4.0), 24),
            &[oval(Vec2::ZERO, Vec2::splat(reach - 3.0), 24)],
            thickness,
        );
    }
}

/// Blocks, pins and rings that are stuck to one another, as machine parts and scenery are.
pub fn assembly(s: &mut Sketch) {
    let first = vec3(s.between(40.0, 130.0), s.log_between(4.0, 70.0), s.log_between(5.0, 70.0));
    let (is_flat, is_square) = (s.chance(0.4), s.chance(0.75));
    let mut lumps = vec![(Vec3::ZERO, first)];
    s.cuboid(Vec3::ZERO, first);
    for _ in 0..s.count(0, 9) {
        let (centre, size) = s.pick(&lumps);
        let mut offset = s.direction();
        let mut added = vec3(s.log_between(4.0, 60.0), s.log_between(4.0, 60.0), s.log_between(4.0, 60.0));
        if is_flat {
            (offset.y, added.y) = (0.0, first.y);
        }
        let at = centre + offset / offset.abs().max_element() * (size / 2.0 + added * 0.2);
        let turn = if is_square { 0.0 } else { s.around(FRAC_PI_2) };
        s.within(Affine3A::from_translation(at) * Affine3A::from_rotation_y(turn), |s| match s.count(0, 7) {
            0 => eye(s, Vec2::ZERO, added.x.max(added.z) / 2.0, added.y),
            1 => s.cone(
                -Vec3::Z * added.z / 2.0,
                Vec3::Z * added.z / 2.0,
                [added.x / 2.0, added.x * s.pick(&[0.5, 0.1])],
            ),
            2 if !is_square => s.ball(Vec3::ZERO, added * 0.7),
            _ => s.cuboid(Vec3::ZERO, added),
        });
        lumps.push((at, added));
    }
}

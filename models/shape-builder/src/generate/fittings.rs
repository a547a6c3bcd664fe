//! Outlines that several families share. All are solid lumps, placed against an edge at height `z`.

use glam::{Affine3A, Vec2, vec2, vec3};

use super::sketch::{Sketch, arc, lift};

/// Hangs from `top`, raked backwards. Gives the middle of its lower end.
pub fn grip(s: &mut Sketch, top: Vec2, length: f32, depth: f32, thickness: f32) -> Vec2 {
    let rake = s.between(0.0, 1.0).mul_add(18.0, s.between(0.0, 16.0)).to_radians().tan();
    let foot = top - vec2(rake * length, length);
    let foot_depth = depth * s.between(0.85, 1.25);
    let slope = s.maybe(0.6, 0.0, 0.45) * rake * foot_depth;
    let [back, front] = [foot + vec2(-foot_depth / 2.0, slope), foot + vec2(foot_depth / 2.0, -slope)];
    let upper = [top + vec2(depth / 2.0, 0.1 * length), top + vec2(-depth / 2.0, 0.1 * length)];
    s.slab(&[back, front, upper[0], upper[1]], thickness);
    if s.chance(0.35) {
        let overhang = (front - back) * s.between(0.0, 0.12);
        s.band(
            &[back - overhang, front + overhang],
            [length * s.between(0.06, 0.15); 2],
            thickness * s.between(0.9, 1.2),
        );
    }
    if s.chance(0.2) {
        for finger in [0.15, 0.4, 0.65] {
            s.ball(
                lift(front.lerp(upper[0], finger), 0.0),
                vec3(depth * 0.15, thickness * 0.4, length * 0.08),
            );
        }
    }
    foot
}

/// The bent handle of revolvers and old or shortened guns.
pub fn curved_grip(s: &mut Sketch, top: Vec2, length: f32, depth: f32, thickness: f32) {
    let heading = s.between(195.0, 245.0);
    let path = arc(top, heading, (s.between(230.0, 285.0) - heading).max(0.0), length);
    s.band(&path, [depth * s.between(0.7, 1.0), depth * s.between(0.85, 1.4)], thickness);
    if s.chance(0.2) {
        s.ball(lift(path[path.len() - 1], 0.0), vec3(0.65 * depth, 0.6 * thickness, 0.5 * depth));
    }
}

/// A loop with a stub in it, forward of `corner`. Game art often has only one of them, or neither.
pub fn guard(s: &mut Sketch, corner: Vec2, size: Vec2, thickness: f32) {
    let wire = size.y * s.between(0.1, 0.28);
    let along =
        |shares: &[(f32, f32)]| shares.iter().map(|&(x, z)| corner + size * vec2(x, z)).collect::<Vec<_>>();
    if s.chance(0.8) {
        let path = match s.count(0, 3) {
            0 => along(&[(-0.4, -1.0), (1.0, -1.0), (1.0, 0.3)]),
            1 => along(&[(-0.4, -1.0), (0.7, -1.0), (1.0, -0.6), (1.05, 0.3)]),
            2 => along(&[(-0.4, -1.05), (0.65, -0.9), (1.15, 0.3)]),
            _ => along(&[(-0.05, 0.3), (-0.05, -0.6), (0.25, -1.0), (0.7, -1.0), (1.0, -0.6), (0.9, 0.3)]),
        };
        s.band(&path, [wire; 2], thickness * s.between(0.3, 0.8));
    }
    if s.chance(0.8) {
        let path =
            arc(corner + size * vec2(s.between(0.15, 0.45), 0.2), 255.0, s.between(10.0, 70.0), size.y * 0.9);
        s.band(&path, [wire * s.between(1.0, 2.0), wire * 0.8], thickness * s.between(0.2, 0.5));
    }
}

pub fn scope(s: &mut Sketch, middle: f32, z: f32, length: f32, radius: f32) {
    let axis = z + radius * s.between(1.2, 2.3);
    let [back, front] = [s.between(1.0, 1.45), s.between(1.0, 1.7)];
    let profile = [(back, 0.0), (back, 0.15), (1.0, 0.3), (1.0, 0.62), (front, 0.8), (front, 1.0)];
    let [from, to] = [-0.5, 0.5].map(|end| vec3(middle + end * length, 0.0, axis));
    s.lathe(from, to, &profile.map(|(scale, share)| vec2(scale * radius, share)));
    for mount in s.pick(&[&[-0.2, 0.15][..], &[-0.2, 0.15], &[0.0]]) {
        let (x, half) = (middle + mount * length, length * s.between(0.03, 0.1));
        s.block([x - half, x + half], [z - radius, axis], radius * 1.2);
    }
}

/// A small upright fin, as sights are.
pub fn fin(s: &mut Sketch, x: f32, z: f32, size: Vec2, thickness: f32) {
    let [left, right] = [s.between(0.0, 1.0), s.between(0.2, 1.0)];
    let corners = [(-1.0, -1.0), (1.0, -1.0), (right, 1.0), (-left, 1.0)];
    s.slab(&corners.map(|(dx, dz)| vec2(x, z) + size * vec2(dx, dz)), thickness);
}

/// A row of bumps, as rails and ribs are.
pub fn ribs(s: &mut Sketch, x: [f32; 2], z: [f32; 2], thickness: f32) {
    let count = s.count(3, 9);
    let pitch = (x[1] - x[0]) / count as f32;
    for start in (0..count).map(|rib| x[0] + pitch * rib as f32) {
        s.block([start, start + 0.55 * pitch], z, thickness);
    }
}

/// Draws something on both sides.
pub fn pair(s: &mut Sketch, offset: f32, draw: impl Fn(&mut Sketch)) {
    for side in [-offset, offset] {
        s.within(Affine3A::from_translation(vec3(0.0, side, 0.0)), &draw);
    }
}

//! Outlines of handguns as props and game art show them: solid, with nothing inside. The top is at Z = 0.

use glam::{Vec3, vec2, vec3};

use super::fittings::{curved_grip, fin, grip, guard, pair, ribs, scope};
use super::sketch::{Sketch, arc};

pub fn handgun(s: &mut Sketch) {
    s.pick(&[pistol, pistol, pistol, pistol, revolver, revolver, single_barrel])(s);
}

pub fn pistol(s: &mut Sketch) {
    let (length, height, width) = (s.between(72.0, 125.0), s.between(11.0, 27.0), s.between(11.0, 23.0));
    let body = if s.chance(0.2) { length * s.between(0.5, 0.75) } else { length };
    let [rear_cut, nose_cut] = [s.maybe(0.5, 0.0, 7.0), s.maybe(0.3, -4.0, 6.0)];
    if s.chance(0.1) {
        s.rod([0.0, body], -height / 2.0, height * 0.55);
    } else {
        s.slab(
            &[vec2(0.0, -height), vec2(body - nose_cut, -height), vec2(body, 0.0), vec2(rear_cut, 0.0)],
            width,
        );
    }
    let (axis, radius) = (-height * s.between(0.35, 0.5), height.min(width) * s.between(0.25, 0.42));
    let tip = length + s.maybe(0.55, 1.0, 14.0);
    s.rod([body / 2.0, tip], axis, radius);
    if s.chance(0.2) {
        s.rod([tip - 1.0, tip + s.between(20.0, 75.0)], axis, radius.max(5.0) * s.between(1.1, 1.9));
    }
    let under = -height - s.maybe(0.75, 2.0, 9.0);
    s.block(
        [s.between(-7.0, 8.0), body * s.between(0.6, 1.0)],
        [under, 1.0 - height],
        width * s.between(0.75, 1.1),
    );
    let (depth, grip_length) = (s.between(18.0, 33.0), s.between(30.0, 58.0));
    let grip_x = depth / 2.0 + s.between(0.0, 13.0) + s.maybe(0.1, 5.0, 25.0);
    let foot = grip(s, vec2(grip_x, under), grip_length, depth, width * s.between(0.75, 1.2));
    let size = vec2(s.between(15.0, 30.0), s.between(10.0, 19.0));
    guard(s, vec2(grip_x + depth / 2.0 - 2.0, under), size, width);
    if s.chance(0.14) {
        s.band(
            &arc(foot + vec2(0.0, 4.0), s.between(255.0, 270.0), 0.0, s.between(10.0, 40.0)),
            [depth * 0.7; 2],
            width * 0.65,
        );
    }
    if s.chance(0.15) {
        s.block(
            [body * s.between(0.65, 0.75), body],
            [under - s.between(5.0, 13.0), under + 1.0],
            width * 0.85,
        );
    }
    if s.chance(0.12) {
        ribs(s, [10.0, body * 0.9], [-1.0, s.between(1.5, 4.0)], width * 0.6);
    }
    top_fittings(s, body, length, width);
}

fn revolver(s: &mut Sketch) {
    let (drum_radius, drum_length) = (s.between(8.0, 15.0), s.between(17.0, 32.0));
    let (start, width) = (s.between(9.0, 20.0), s.between(8.0, 15.0));
    let (end, under) = (start + drum_length, -2.0 * drum_radius - s.between(1.0, 8.0));
    let front = end + s.between(2.0, 10.0);
    let frame = [
        (-4.0, under),
        (front - s.between(0.0, 6.0), under),
        (front, 0.0),
        (start - 3.0, 0.0),
        (-2.0, under * 0.55),
    ];
    s.slab(&frame.map(|(x, z)| vec2(x, z)), width);
    s.rod([start, end], -drum_radius - s.between(-1.0, 3.0), drum_radius);
    let (tip, radius) = (front + s.log_between(18.0, 105.0), s.between(3.3, 7.5));
    let axis = -radius - s.between(0.0, 3.0);
    s.rod([end, tip], axis, radius);
    if s.chance(0.6) {
        let lug = front + (tip - front) * s.between(0.3, 1.1).min(1.0);
        s.block([end, lug], [axis - radius * s.between(1.5, 2.8), axis], radius * s.between(0.9, 2.0));
    }
    let depth = s.between(15.0, 25.0);
    if s.chance(0.7) {
        curved_grip(
            s,
            vec2(s.between(3.0, 10.0), under * 0.6),
            s.between(42.0, 68.0),
            depth,
            width * s.between(1.0, 1.5),
        );
    } else {
        grip(s, vec2(s.between(-4.0, 4.0), under + 4.0), s.between(32.0, 52.0), depth, width * 1.3);
    }
    guard(s, vec2(s.between(9.0, 16.0), under), vec2(s.between(16.0, 27.0), s.between(10.0, 17.0)), width);
    s.band(&arc(vec2(start - 2.0, -10.0), 115.0, 55.0, s.between(10.0, 21.0)), [6.0, 3.0], width * 0.5);
    top_fittings(s, end, tip, width);
}

/// Flare pistols, flintlocks and derringers.
fn single_barrel(s: &mut Sketch) {
    let (length, radius) = (s.between(55.0, 135.0), s.between(4.0, 15.0));
    let (width, under) = (s.between(11.0, 20.0), -2.0 * radius - s.between(3.0, 12.0));
    let breech = s.between(5.0, 25.0);
    if radius < 7.0 && s.chance(0.25) {
        pair(s, radius * 0.9, |s| s.rod([breech, length], -radius, radius));
    } else {
        s.rod([breech, length], -radius, radius);
    }
    if s.chance(0.4) {
        let flare = [radius * s.between(1.0, 1.2), radius * s.between(1.1, 1.45)];
        s.cone(
            vec3(length - s.between(5.0, 18.0), 0.0, -radius),
            vec3(length, 0.0, -radius) + Vec3::X,
            flare,
        );
    }
    let reach = (length * s.between(0.4, 0.9)).max(42.0);
    let frame = [
        (0.0, under),
        (40.0, under),
        (reach, -2.0 * radius),
        (reach, -radius),
        (breech, -s.between(0.0, radius)),
    ];
    s.slab(&frame.map(|(x, z)| vec2(x, z)), width);
    let depth = s.between(16.0, 27.0);
    if s.chance(0.55) {
        curved_grip(s, vec2(14.0, under * 0.65), s.between(45.0, 70.0), depth, width * 1.1);
    } else {
        grip(s, vec2(9.0, under + 2.0), s.between(34.0, 55.0), depth, width * 1.1);
    }
    guard(s, vec2(7.0 + depth / 2.0, under), vec2(s.between(16.0, 27.0), s.between(11.0, 19.0)), width);
    s.band(
        &arc(vec2(breech + 2.0, -radius), 115.0, 50.0, radius + s.between(5.0, 13.0)),
        [7.0, 3.5],
        width * 0.45,
    );
}

fn top_fittings(s: &mut Sketch, body: f32, tip: f32, width: f32) {
    for x in [s.between(7.0, 14.0), tip - s.between(3.0, 9.0)] {
        if s.chance(0.75) {
            fin(s, x, -1.5, vec2(s.between(2.0, 5.5), s.between(3.5, 7.0)), width * s.between(0.2, 0.6));
        }
    }
    if s.chance(0.35) {
        s.band(
            &[vec2(5.0, -12.0), vec2(-s.between(3.0, 8.0), -s.between(-2.0, 8.0))],
            [5.0, 4.0],
            width * 0.4,
        );
    }
    if s.chance(0.1) {
        scope(s, body * s.between(0.35, 0.6), 0.0, s.between(18.0, 60.0), s.between(4.0, 7.0));
    }
}

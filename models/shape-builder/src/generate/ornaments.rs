//! Cups, trophies, animals and other things that are printed to be looked at.

use glam::{Affine3A, Vec2, Vec3, vec2, vec3};

use super::fittings::pair;
use super::sketch::{Sketch, arc, lift, oval};

pub fn cup(s: &mut Sketch) {
    let (rim, height, wall) = (s.between(28.0, 50.0), s.between(50.0, 115.0), s.between(1.5, 6.0));
    let foot = rim * s.between(0.55, 1.1).min(1.0);
    let belly = (rim + foot) / 2.0 * (1.0 + s.maybe(0.5, 0.0, 0.2));
    let floor = s.between(0.03, 0.12);
    let profile = [
        (foot, 0.0),
        (belly, 0.45),
        (rim, 1.0),
        (rim - wall, 1.0),
        (belly - wall, 0.45),
        (foot - wall, floor),
    ];
    s.lathe(Vec3::ZERO, Vec3::Z * height, &profile.map(|(radius, share)| vec2(radius, share)));
    if s.chance(0.55) {
        let path = arc(vec2(belly - wall, height * 0.25), 0.0, 185.0, height * s.between(0.75, 1.05));
        s.band(&path, [s.between(4.0, 9.0); 2], s.between(6.0, 15.0));
    }
}

/// Also goblets, vases and urns.
pub fn trophy(s: &mut Sketch) {
    let (height, bowl) = (s.between(90.0, 160.0), s.between(22.0, 50.0));
    let rim = bowl * s.between(0.3, 1.25);
    let mut profile = if s.chance(0.6) {
        let (foot, stem, waist) = (bowl * s.between(0.5, 1.0), s.between(2.5, 10.0), s.between(0.3, 0.55));
        let knob = stem * (1.0 + s.maybe(0.4, 0.3, 1.0));
        vec![
            (foot, 0.0),
            (foot, s.between(0.02, 0.12)),
            (stem, 0.16),
            (knob, 0.23),
            (stem, waist),
            (bowl * 0.9, waist + 0.17),
            (bowl, 0.8),
            (rim.max(bowl * 0.75), 1.0),
        ]
    } else {
        let shoulder = s.between(0.3, 0.65);
        vec![
            (bowl * s.between(0.4, 0.9), 0.0),
            (bowl * 1.15, shoulder * 0.6),
            (bowl * 1.2, shoulder),
            (rim * s.between(0.4, 0.7), 0.85),
            (rim * 0.8, 1.0),
        ]
    };
    if s.chance(0.7) {
        let inside: Vec<_> =
            profile.iter().rev().take(3).map(|&(radius, share)| ((radius - 3.0).max(1.0), share)).collect();
        profile.extend(inside);
    }
    s.lathe(
        Vec3::ZERO,
        Vec3::Z * height,
        &profile.iter().map(|&(radius, share)| vec2(radius, share)).collect::<Vec<_>>(),
    );
    if s.chance(0.25) {
        s.cuboid(Vec3::ZERO, vec3(1.7 * bowl, 1.7 * bowl, s.between(8.0, 35.0)));
    }
    if s.chance(0.35) {
        let path = arc(vec2(bowl * 0.6, height * 0.58), 0.0, 170.0, height * s.between(0.5, 0.7));
        for side in [-1.0, 1.0] {
            s.within(Affine3A::from_scale(vec3(side, 1.0, 1.0)), |s| s.band(&path, [5.0; 2], 6.0));
        }
    }
}

pub fn animal(s: &mut Sketch) {
    let body = vec3(s.between(28.0, 50.0), s.between(9.0, 24.0), s.between(12.0, 26.0));
    s.ball(Vec3::ZERO, body);
    let neck = Vec2::from_angle(s.between(-0.2, 1.3)) * s.between(10.0, 45.0);
    let (shoulder, skull) = (Vec3::X * body.x * 0.7, s.between(7.0, 18.0));
    let head = shoulder + lift(neck, 0.0);
    s.cone(shoulder, head, [body.y * 0.75, skull * 0.65]);
    s.ball(head, vec3(skull * 1.2, skull * 0.85, skull));
    s.cone(
        head,
        head + vec3(skull * s.between(1.0, 2.3), 0.0, -skull * s.between(0.0, 1.3)),
        [skull * 0.7, skull * 0.4],
    );
    let ear = vec3(s.around(0.8), 0.0, s.between(1.2, 3.0)) * skull;
    pair(s, skull * 0.5, |s| s.cone(head, head + ear, [skull * 0.4, skull * 0.15]));
    let (leg, shank) = (body.z + s.between(0.0, 45.0), s.between(2.5, 8.0));
    for &hip in s.pick(&[&[-0.62, 0.62][..], &[-0.62, 0.62], &[-0.62, 0.62], &[-0.1], &[]]) {
        let top = Vec3::X * hip * body.x;
        pair(s, body.y * 0.55, |s| {
            s.cone(top, top + vec3(s.around(9.0), 0.0, -leg), [shank * 1.6, shank * 0.8])
        });
    }
    let tail =
        arc(vec2(-body.x * 0.8, 0.0), s.between(130.0, 240.0), s.around(70.0), s.log_between(10.0, 95.0));
    let girth = s.between(4.0, 20.0);
    s.band(&tail, [girth, 2.5], girth * 0.6);
    if s.chance(0.2) {
        let span = s.between(25.0, 75.0);
        pair(s, span * 0.6, |s| s.ball(Vec3::Z * 5.0, vec3(20.0, span * 0.7, 2.5)));
    }
    if s.chance(0.15) {
        s.cuboid(-Vec3::Z * leg, vec3(2.4 * body.x, 2.6 * body.y, 5.0));
    }
}

pub fn figure(s: &mut Sketch) {
    let (torso, limb) =
        (vec3(s.between(8.0, 18.0), s.between(12.0, 22.0), s.between(20.0, 30.0)), s.between(3.5, 8.0));
    s.ball(Vec3::ZERO, torso);
    s.ball(Vec3::Z * (torso.z + 6.0), Vec3::splat(s.between(8.0, 18.0)));
    let leg = torso.z + s.between(15.0, 50.0);
    for side in [-1.0, 1.0] {
        let shoulder = vec3(0.0, side * torso.y * 0.6, torso.z * 0.6);
        s.cone(
            shoulder,
            shoulder + (s.direction() + Vec3::Y * side).normalize_or(Vec3::X) * 42.0,
            [limb, limb * 0.7],
        );
        s.cone(
            Vec3::Y * side * torso.y * 0.4,
            vec3(s.around(12.0), side * s.between(7.0, 20.0), -leg),
            [limb * 1.4, limb],
        );
    }
    if s.chance(0.5) {
        s.cone(-Vec3::Z * (leg - 1.0), -Vec3::Z * (leg + 6.0), [s.between(22.0, 35.0); 2]);
    }
}

/// Aeroplanes, rockets, boats and cars.
pub fn vehicle(s: &mut Sketch) {
    let (length, radius) = (s.between(90.0, 170.0), s.between(7.0, 20.0));
    if s.chance(0.5) {
        s.lathe(
            Vec3::ZERO,
            Vec3::X * length,
            &[vec2(radius * 0.5, 0.0), vec2(radius, 0.35), vec2(radius, 0.75), vec2(1.0, 1.0)],
        );
        s.slab(&[vec2(0.0, 0.0), vec2(30.0, 0.0), vec2(5.0, radius + 22.0), vec2(-5.0, radius + 22.0)], 3.0);
        s.cuboid(Vec3::X * 8.0, vec3(16.0, 2.0 * radius + 35.0, 3.0));
        s.cuboid(Vec3::X * length * 0.55, vec3(s.between(15.0, 35.0), 2.0 + s.maybe(0.7, 70.0, 170.0), 4.0));
        return;
    }
    let (width, deck) = (s.between(30.0, 60.0), s.between(14.0, 32.0));
    s.slab(
        &[vec2(0.0, 0.0), vec2(length * s.between(0.7, 1.0), 0.0), vec2(length, deck), vec2(0.0, deck)],
        width,
    );
    let cabin = length * s.between(0.05, 0.5);
    s.block([cabin, cabin + length * 0.35], [deck - 1.0, deck + s.between(10.0, 42.0)], width * 0.75);
    if s.chance(0.5) {
        s.cone(
            vec3(cabin + 10.0, 0.0, deck),
            vec3(cabin + 10.0, 0.0, deck + s.between(35.0, 65.0)),
            [5.0; 2],
        );
    } else {
        for axle in [0.2, 0.8] {
            s.slab(&oval(Vec2::X * axle * length, Vec2::splat(13.0), 12), width + 8.0);
        }
    }
}

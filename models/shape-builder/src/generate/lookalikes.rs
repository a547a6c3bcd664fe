//! Toys and tools that have a body and a handle, as a gun has.

use glam::{Affine3A, Vec2, Vec3, vec2, vec3};

use super::fittings::{fin, grip, guard};
use super::sketch::{Sketch, arc, oval};

/// Ray guns and water pistols: round, ringed and fat.
pub fn toy_gun(s: &mut Sketch) {
    let (length, radius) = (s.between(70.0, 130.0), s.between(15.0, 26.0));
    s.ball(
        vec3(length * 0.25, 0.0, 0.0),
        vec3(length * s.between(0.3, 0.45), radius * s.between(0.8, 1.0), radius),
    );
    s.cone(Vec3::ZERO, Vec3::X * length, [radius * 0.6, s.between(3.0, 7.0)]);
    grip(s, vec2(length * 0.15, -radius * 0.7), s.between(35.0, 50.0), s.between(16.0, 24.0), 16.0);
    guard(s, vec2(length * 0.15 + 9.0, -radius * 0.85), vec2(20.0, 15.0), 14.0);
    if s.chance(0.6) {
        for ring in 0..s.count(2, 4) {
            let x = length * (0.9 - 0.09 * ring as f32);
            s.rod([x, x + 3.5], 0.0, radius * (0.55 + 0.12 * ring as f32));
        }
        s.ball(Vec3::X * length, Vec3::splat(s.between(5.0, 10.0)));
        fin(s, length * 0.1, radius * 0.6, vec2(15.0, s.between(10.0, 24.0)), 4.0);
    } else {
        s.ball(
            vec3(length * s.between(0.1, 0.45), 0.0, radius * 1.4),
            vec3(length * s.between(0.2, 0.4), radius, radius),
        );
        s.cone(Vec3::X * length * 0.85, Vec3::X * length, [5.0, s.between(6.0, 20.0)]);
    }
}

pub fn tool(s: &mut Sketch) {
    s.pick(&[drill, drill, dryer, glue_gun, sprayer, hammer, hammer, saw])(s);
}

fn drill(s: &mut Sketch) {
    let (length, radius) = (s.between(60.0, 90.0), s.between(13.0, 20.0));
    let [chuck, bit] = [length + s.between(16.0, 28.0), s.maybe(0.5, 15.0, 45.0)];
    s.lathe(
        Vec3::ZERO,
        Vec3::X * length,
        &[vec2(0.8, 0.0), vec2(1.0, 0.1), vec2(1.0, 0.75), vec2(0.75, 1.0)].map(|at| at * vec2(radius, 1.0)),
    );
    s.cone(Vec3::X * (length - 1.0), Vec3::X * chuck, [radius * 0.7, radius * s.between(0.35, 0.65)]);
    s.rod([length, chuck + bit], 0.0, 1.8);
    let x = length * s.between(0.3, 0.55);
    let foot = grip(s, vec2(x, -radius * 0.7), s.between(48.0, 70.0), s.between(19.0, 26.0), radius * 1.3);
    s.block([x, x + 19.0], [-radius - 14.0, -radius + 3.0], 9.0);
    if s.chance(0.85) {
        s.block(
            [foot.x - 18.0, foot.x + s.between(25.0, 48.0)],
            [foot.y - s.between(12.0, 28.0), foot.y + 4.0],
            radius * s.between(1.7, 2.6),
        );
    }
}

fn dryer(s: &mut Sketch) {
    let (length, radius) = (s.between(65.0, 110.0), s.between(18.0, 28.0));
    let profile =
        [(0.6, 0.0), (1.0, 0.12), (1.0, 0.35), (s.between(0.6, 0.9), 0.65), (s.between(0.5, 0.8), 1.0)];
    s.lathe(Vec3::ZERO, Vec3::X * length, &profile.map(|(scale, share)| vec2(scale * radius, share)));
    let top = Vec3::X * length * s.between(0.22, 0.4);
    s.cone(
        top,
        top - vec3(s.between(-5.0, 22.0), 0.0, radius + s.between(48.0, 72.0)),
        [12.0, s.between(8.0, 12.0)],
    );
}

fn glue_gun(s: &mut Sketch) {
    let (length, height) = (s.between(70.0, 95.0), s.between(24.0, 34.0));
    s.slab(
        &[
            vec2(0.0, -height),
            vec2(length * 0.7, -height),
            vec2(length, -height * 0.6),
            vec2(length, -height * 0.25),
            vec2(length * 0.6, 0.0),
            vec2(0.0, 0.0),
        ],
        20.0,
    );
    let axis = vec3(0.0, 0.0, -height * 0.42);
    s.cone(axis + Vec3::X * (length - 1.0), axis + Vec3::X * (length + s.between(12.0, 22.0)), [5.5, 1.0]);
    s.rod([-s.between(12.0, 55.0), 5.0], axis.z, 4.0);
    grip(s, vec2(16.0, -height), s.between(42.0, 58.0), 24.0, 17.0);
    s.band(&arc(vec2(37.0, 4.0 - height), 255.0, 20.0, s.between(28.0, 42.0)), [15.0, 7.0], 9.0);
}

fn sprayer(s: &mut Sketch) {
    let (height, radius) = (s.between(90.0, 150.0), s.between(24.0, 42.0));
    let profile = [vec2(radius, 0.0), vec2(radius, s.between(0.4, 0.7)), vec2(11.0, 0.9), vec2(11.0, 1.0)];
    s.within(Affine3A::from_scale(vec3(1.0, s.between(0.5, 1.0), 1.0)), |s| {
        s.lathe(Vec3::ZERO, Vec3::Z * height, &profile)
    });
    s.block(
        [-s.between(14.0, 26.0), s.between(28.0, 45.0)],
        [height - 1.0, height + s.between(13.0, 22.0)],
        16.0,
    );
    s.band(&arc(vec2(20.0, height + 2.0), 265.0, 35.0, s.between(22.0, 36.0)), [8.0, 4.0], 8.0);
}

/// Also mallets, axes and picks.
fn hammer(s: &mut Sketch) {
    let (length, radius) = (s.between(90.0, 200.0), s.between(4.0, 8.0));
    s.cone(Vec3::ZERO, Vec3::X * length, [radius * s.between(0.8, 1.3), radius * 0.8]);
    s.rod([0.0, length * s.between(0.2, 0.5)], 0.0, radius * s.between(0.8, 1.5));
    let (reach, bulk) = (s.between(18.0, 42.0), s.between(7.0, 14.0));
    match s.count(0, 3) {
        0 => s.cuboid(Vec3::X * length, vec3(2.2 * bulk, 2.0 * bulk, 2.0 * reach)),
        1 => s.slab(
            &[
                vec2(-bulk, 9.0),
                vec2(bulk, 9.0),
                vec2(2.0 * bulk, -1.3 * reach),
                vec2(-2.6 * bulk, -1.3 * reach),
            ]
            .map(|at| at + Vec2::X * length),
            radius * 1.5,
        ),
        _ => {
            s.cone(vec3(length, 0.0, 8.0), vec3(length, 0.0, -reach), [bulk * 0.8, bulk]);
            s.band(
                &arc(vec2(length, 0.0), 90.0, s.between(0.0, 60.0), reach * 1.2),
                [1.7 * bulk, 3.0],
                bulk * 1.4,
            );
        }
    }
}

fn saw(s: &mut Sketch) {
    let (length, height) = (s.between(110.0, 200.0), s.between(30.0, 50.0));
    let hole = oval(vec2(-16.0, 0.0), vec2(8.0, height * 0.36), 10);
    s.plate(
        &oval(vec2(-14.0, 0.0), vec2(26.0, height * 0.68), s.count(6, 10)),
        &[hole],
        s.between(8.0, 16.0),
    );
    s.slab(
        &[
            vec2(0.0, -height / 2.0),
            vec2(length, -height / 2.0),
            vec2(length, height * s.between(-0.2, 0.4)),
            vec2(0.0, height / 2.0),
        ],
        2.5,
    );
}

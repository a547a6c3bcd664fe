//! Ordinary long or bent parts, which are the ones that a gun could be mistaken for.

use glam::{Affine3A, Vec2, Vec3, vec2, vec3};

use super::fittings::ribs;
use super::sketch::{Sketch, arc, lift, oval};

/// L, T, F, U and Z brackets, stands and Allen keys.
pub fn bracket(s: &mut Sketch) {
    let (length, width, thickness) =
        (s.between(70.0, 150.0), s.log_between(4.0, 30.0), s.log_between(3.0, 70.0));
    s.bevel = s.maybe(0.3, 0.05, 0.3);
    holed_bar(s, Vec2::ZERO, Vec2::X * length, width, thickness);
    for leg in 0..s.pick(&[1, 1, 1, 2, 2, 3]) {
        let x = if leg == 0 && s.chance(0.7) { width / 2.0 } else { length * s.between(0.1, 1.1).min(0.97) };
        let heading = s.pick(&[270.0, 270.0, 270.0, 90.0]) + s.maybe(0.35, -45.0, 45.0);
        let foot = Vec2::X * x + Vec2::from_angle(heading.to_radians()) * (width + s.between(8.0, 85.0));
        let leg_width = if s.chance(0.7) { width } else { s.log_between(4.0, 30.0) };
        holed_bar(
            s,
            Vec2::X * x,
            foot,
            leg_width,
            if s.chance(0.75) { thickness } else { s.log_between(3.0, 50.0) },
        );
        let brace = [
            (Vec2::X * x).lerp(foot, s.between(0.4, 0.95)),
            Vec2::X * (x + (length - x) * s.between(0.25, 0.9)),
        ];
        match s.count(0, 7) {
            0 => s.slab(&[Vec2::X * x, brace[0], brace[1] + Vec2::X], thickness * s.between(0.2, 1.0)),
            1 => s.band(&brace, [width * s.between(0.5, 1.0); 2], thickness),
            2 => eye(s, foot, leg_width * s.between(0.7, 1.3), thickness),
            _ => {}
        }
    }
}

/// Hooks, clips, handles, hangers and letters.
pub fn hook(s: &mut Sketch) {
    let (width, thickness) = (s.log_between(3.0, 20.0), s.log_between(3.0, 45.0));
    let (mut path, mut heading) = (vec![Vec2::ZERO], 0.0);
    for _ in 0..s.count(2, 5) {
        let bend = s.maybe(0.45, -220.0, 220.0);
        path.extend(arc(path[path.len() - 1], heading, bend, s.between(22.0, 95.0)).into_iter().skip(1));
        heading += bend + s.pick(&[0.0, 90.0, 90.0, -90.0, 45.0]);
    }
    s.band(&path, [width, width * s.pick(&[1.0, 1.0, 0.6, 1.5])], thickness);
    if s.chance(0.35) {
        eye(s, Vec2::ZERO, width + s.between(2.0, 12.0), thickness);
    }
    if s.chance(0.35) {
        let root = s.pick(&path);
        s.band(
            &arc(root, s.between(0.0, 360.0), s.maybe(0.5, -150.0, 150.0), s.between(15.0, 60.0)),
            [width; 2],
            thickness,
        );
    }
}

/// Wrenches, links, levers, keys and cranks.
pub fn lever(s: &mut Sketch) {
    let (width, thickness) = (s.between(7.0, 24.0), s.log_between(3.0, 22.0));
    let elbow = Vec2::X * s.between(60.0, 150.0);
    let end = elbow + Vec2::from_angle(s.maybe(0.6, 0.2, 1.9)) * s.between(15.0, 65.0);
    holed_bar(s, Vec2::ZERO, elbow, width, thickness);
    s.band(&[elbow - Vec2::X * width, elbow, end], [width, width * s.between(0.5, 1.1)], thickness);
    for joint in [Vec2::ZERO, elbow, end] {
        let radius = width * s.between(0.6, 1.4);
        match s.count(0, 5) {
            0 | 1 => eye(s, joint, radius, thickness * s.pick(&[1.0, 1.0, 1.8])),
            2 => {
                let jaw = arc(joint - Vec2::X * radius, 270.0, s.between(220.0, 300.0), 4.6 * radius);
                s.band(&jaw, [width * 0.6; 2], thickness);
            }
            3 => s.cone(lift(joint, 0.0), lift(joint, s.between(5.0, 35.0)), [width * 0.4; 2]),
            _ => {}
        }
    }
    if s.chance(0.25) {
        ribs(s, [0.0, elbow.x * s.between(0.3, 1.0)], [0.0, width * s.between(0.7, 2.5)], thickness);
    }
}

/// Screws, shafts, screwdrivers, pens, chess pieces and pipe fittings.
pub fn shaft(s: &mut Sketch) {
    let (length, girth) = (s.between(70.0, 200.0), s.log_between(4.0, 35.0));
    let steps = s.count(1, 7);
    let mut profile = Vec::new();
    for step in 0..steps {
        let radius = girth * s.between(0.3, 1.0);
        profile.push(vec2(radius, (step as f32 + s.maybe(0.4, 0.0, 0.4)) / steps as f32));
        profile.push(vec2(radius * (1.0 + s.maybe(0.4, -0.6, 0.4)), (step + 1) as f32 / steps as f32));
    }
    if s.chance(0.3) {
        let hole = profile.iter().map(|point| point.x).fold(girth, f32::min) * s.between(0.4, 0.9);
        profile.extend([vec2(hole, 1.0), vec2(hole, profile[0].y), profile[0]]);
    }
    s.lathe(Vec3::ZERO, Vec3::X * length, &profile);
    for _ in 0..s.pick(&[0, 0, 0, 1, 1, 2]) {
        let root = Vec3::X * length * s.between(-0.2, 1.0).max(0.05);
        let heading = Vec2::from_angle(s.pick(&[1.57, 1.57, -1.57, 0.8, 2.2]));
        s.cone(
            root,
            root + lift(heading * (girth + s.between(8.0, 60.0)), 0.0),
            [girth * s.between(0.35, 0.8); 2],
        );
    }
}

/// Knives, swords, spoons, brushes, scrapers, oars and guitars.
pub fn utensil(s: &mut Sketch) {
    let (handle, radius) = (s.between(30.0, 120.0), s.between(3.0, 9.0));
    if s.chance(0.5) {
        s.rod([-handle, 3.0], 0.0, radius);
    } else {
        s.band(
            &arc(Vec2::X * 3.0, 180.0, s.around(25.0), handle),
            [2.0 * radius, radius * s.between(1.5, 3.0)],
            radius * s.between(0.5, 1.8),
        );
    }
    let (length, half, thickness) = (s.between(30.0, 150.0), s.between(5.0, 28.0), s.log_between(2.0, 16.0));
    match s.count(0, 3) {
        0 => s.ball(Vec3::X * length * 0.3, vec3(length * 0.35, thickness, half)),
        1 => ribs(s, [0.0, length], [-radius, half], thickness),
        _ => {
            let tip = vec2(length, half * s.pick(&[0.0, 0.9]));
            let root = half * s.between(0.3, 1.0);
            s.slab(
                &[
                    vec2(0.0, -root),
                    vec2(length * 0.8, -half),
                    tip,
                    vec2(length * 0.8, half),
                    vec2(0.0, root),
                ],
                thickness,
            );
        }
    }
    s.block([0.0, length * 0.9], [-radius, 0.0], thickness * 0.9);
    if s.chance(0.4) {
        s.cuboid(Vec3::ZERO, vec3(s.between(3.0, 9.0), 2.2 * radius, 2.0 * half + s.between(0.0, 35.0)));
    }
}

pub fn clamp(s: &mut Sketch) {
    let (length, throat) = (s.between(50.0, 150.0), s.between(25.0, 65.0));
    let (width, thickness) = (s.between(7.0, 18.0), s.between(6.0, 24.0));
    let jaw = length * s.between(0.4, 1.3).min(1.0);
    s.band(&[vec2(0.0, -throat), Vec2::ZERO, Vec2::X * length], [width; 2], thickness);
    s.band(&[vec2(jaw, width / 2.0), vec2(jaw, -throat)], [width * 1.2; 2], thickness * 1.2);
    if s.chance(0.7) {
        let end = jaw + s.between(15.0, 55.0);
        s.rod([jaw * s.between(0.2, 0.8), end], 7.0 - throat, 4.0);
        s.rod([end, end + s.between(5.0, 35.0)], 7.0 - throat, s.between(6.0, 14.0));
    }
}

pub fn eye(s: &mut Sketch, centre: Vec2, radius: f32, thickness: f32) {
    let hole = oval(centre, Vec2::splat(radius * s.between(0.3, 0.8)), s.pick(&[6, 14]));
    s.plate(&oval(centre, Vec2::splat(radius), 14), &[hole], thickness);
}

fn holed_bar(s: &mut Sketch, from: Vec2, to: Vec2, width: f32, thickness: f32) {
    let length = from.distance(to);
    let frame =
        Affine3A::from_translation(lift(from, 0.0)) * Affine3A::from_rotation_y(-(to - from).to_angle());
    s.within(frame, |s| {
        let (count, half) = (s.count(1, 5), width / 2.0);
        let pitch = length / count as f32;
        let tip = half * s.pick(&[1.0, 1.0, 1.0, 0.6]);
        let radius = (tip * s.between(0.3, 0.7)).min(pitch * 0.3);
        let radii = vec2(s.pick(&[radius, radius, pitch * 0.3]), radius);
        let holes: Vec<_> =
            (0..count).map(|hole| oval(Vec2::X * pitch * (hole as f32 + 0.5), radii, 10)).collect();
        let outline = [vec2(0.0, -half), vec2(length, -tip), vec2(length, tip), vec2(0.0, half)];
        if s.chance(0.45) { s.plate(&outline, &holes, thickness) } else { s.slab(&outline, thickness) }
    });
}

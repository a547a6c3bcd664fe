//! Outlines of long guns as props and game art show them: solid, with nothing inside. The top is at Z = 0.

use glam::{Vec2, vec2, vec3};

use super::fittings::{curved_grip, fin, grip, guard, pair, ribs, scope};
use super::sketch::{Sketch, arc, oval};

pub fn long_gun(s: &mut Sketch) {
    s.pick(&[modern, modern, modern, modern, modern, classic, classic, classic, classic, launcher])(s);
}

/// Carbines, machine guns and their short kin.
pub fn modern(s: &mut Sketch) {
    let (body, height, width) = (s.between(50.0, 100.0), s.between(11.0, 27.0), s.between(8.0, 19.0));
    s.slab(
        &[vec2(0.0, -height), vec2(body, -height), vec2(body, 0.0), vec2(s.maybe(0.5, 0.0, 10.0), 0.0)],
        width,
    );
    let (axis, radius) = (-height * s.between(0.25, 0.5), s.between(1.8, 4.5).min(height * 0.3));
    let fore = body + s.maybe(0.85, 12.0, 65.0);
    let half = (height * s.between(0.28, 0.5)).max(radius * 1.3);
    if s.chance(0.35) {
        s.rod([body - 1.0, fore], axis, half);
    } else {
        s.block(
            [body - 1.0, fore],
            [axis - half * s.between(1.0, 1.5), axis + half],
            width * s.between(0.7, 1.2),
        );
    }
    let tip = fore + s.log_between(8.0, 85.0);
    s.rod([body - 1.0, tip], axis, radius);
    if s.chance(0.55) {
        s.rod(
            [tip - s.between(4.0, 10.0), tip + s.maybe(0.3, 10.0, 35.0)],
            axis,
            radius * s.between(1.3, 2.0),
        );
    }
    if s.chance(0.3) {
        s.rod(
            [body - 1.0, fore + (tip - fore) * s.between(0.3, 0.9)],
            axis + s.pick(&[-1.8, 1.8]) * radius,
            radius * 0.9,
        );
    }
    let is_bullpup = s.chance(0.12);
    let (depth, grip_x) =
        (s.between(10.0, 19.0), if is_bullpup { body * 0.85 } else { s.between(6.0, 20.0) });
    grip(s, vec2(grip_x, -height), s.between(18.0, 36.0), depth, width * s.between(0.6, 1.0));
    let opening = vec2(s.between(10.0, 19.0), s.between(7.0, 12.0));
    guard(s, vec2(grip_x + depth / 2.0 - 1.0, -height), opening, width);
    if is_bullpup {
        s.block([-12.0, s.between(0.0, 18.0)], [-height * s.between(1.2, 1.8), 0.0], width);
    } else if s.chance(0.82) {
        stock(s, height, width);
    }
    let magazine_x =
        if is_bullpup { body * 0.35 } else { grip_x + depth / 2.0 + opening.x + s.between(4.0, 18.0) };
    magazine(s, vec2(magazine_x, 3.0 - height), width);
    let forward = (body + fore) / 2.0;
    match s.count(0, 9) {
        0 | 1 => s.band(
            &arc(vec2(forward, axis), s.between(255.0, 285.0), 0.0, half + s.between(16.0, 30.0)),
            [9.0; 2],
            width * 0.7,
        ),
        2 => s.rod([body * 0.8, fore + 10.0], axis - half - 4.0, s.between(4.0, 8.0)),
        3 => bipod(s, fore, axis),
        _ => {}
    }
    match s.count(0, 6) {
        0 | 1 => scope(s, body * s.between(0.3, 0.65), 0.0, s.between(18.0, 75.0), s.between(3.0, 6.5)),
        2 => {
            let (top, end) = (s.between(6.0, 13.0), body * s.between(0.6, 0.95));
            s.band(
                &[vec2(8.0, -2.0), vec2(10.0, top), vec2(end - 6.0, top), vec2(end, -2.0)],
                [s.between(3.0, 5.0); 2],
                width * 0.5,
            );
        }
        3 => ribs(s, [8.0, fore], [axis, s.between(1.5, 3.5)], width * 0.55),
        _ => {}
    }
    for x in [s.between(6.0, 20.0), s.between(fore - 6.0, tip - 3.0)] {
        if s.chance(0.65) {
            fin(s, x, axis / 3.0, vec2(s.between(1.5, 4.5), s.between(2.0, 9.0) - axis / 2.0), width * 0.35);
        }
    }
}

/// Hunting rifles and shotguns, whole or shortened.
fn classic(s: &mut Sketch) {
    let (body, height, width) = (s.between(28.0, 55.0), s.between(11.0, 22.0), s.between(8.0, 17.0));
    s.slab(
        &[
            vec2(0.0, -height),
            vec2(body, -height),
            vec2(body, 0.0),
            vec2(s.between(0.0, 14.0), 0.0),
            vec2(0.0, -height * 0.3),
        ],
        width,
    );
    let (tip, radius) = (body + s.between(45.0, 150.0), height * s.between(0.15, 0.33));
    let axis = -radius - s.between(0.0, 1.5);
    if s.chance(0.3) {
        pair(s, radius * 0.95, |s| s.rod([body - 5.0, tip], axis, radius));
    } else {
        s.rod([body - 5.0, tip], axis, radius);
    }
    let along = |share: f32| body + (tip - body) * share;
    if s.chance(0.5) {
        let below = axis - radius * s.between(1.7, 2.4);
        s.rod([body - 5.0, along(s.between(0.6, 1.1).min(1.0))], below, radius * s.between(0.75, 1.0));
        let (span, bulk) =
            ([along(s.between(0.03, 0.25)), along(s.between(0.45, 0.72))], radius * s.between(1.3, 2.0));
        s.block(span, [below - bulk, below + bulk * 0.8], bulk * 2.0);
    } else {
        let end = along(s.between(0.3, 0.85));
        let wood = [
            vec2(body - 5.0, -height),
            vec2(end, axis - radius * s.between(1.3, 2.6)),
            vec2(end, axis),
            vec2(body - 5.0, axis),
        ];
        s.slab(&wood, width * s.between(0.9, 1.2));
    }
    guard(s, vec2(s.between(0.0, 9.0), -height), vec2(s.between(11.0, 24.0), s.between(6.0, 12.0)), width);
    match s.count(0, 9) {
        0 | 1 => curved_grip(s, vec2(7.0, -height * 0.5), s.between(30.0, 52.0), height * 0.85, width),
        2 => {
            grip(s, vec2(0.0, -height * 0.75), s.between(22.0, 36.0), s.between(11.0, 18.0), width);
        }
        _ => wooden_stock(s, height, width),
    }
    if s.chance(0.35) {
        scope(s, body * s.between(0.4, 0.9), 0.0, s.between(35.0, 80.0), s.between(3.0, 6.5));
        s.cone(vec3(12.0, 0.0, -3.0), vec3(10.0, width * s.between(0.5, 1.2), -8.0), [1.5, 2.2]);
    }
    if s.chance(0.2) {
        s.block([body * 0.65, body * 0.65 + 15.0], [-height - s.between(4.0, 18.0), -4.0], width * 0.7);
    }
    if s.chance(0.2) {
        s.rod([tip - s.between(6.0, 22.0), tip], axis, radius * s.between(1.25, 1.8));
    }
    if s.chance(0.6) {
        fin(s, tip - 4.0, axis, vec2(2.5, radius + s.between(1.5, 5.0)), 2.5);
    }
}

fn launcher(s: &mut Sketch) {
    let (length, radius) = (s.between(110.0, 210.0), s.between(6.0, 14.0));
    s.rod([0.0, length], -radius, radius);
    s.cone(vec3(length - 18.0, 0.0, -radius), vec3(length, 0.0, -radius), [radius * s.between(1.0, 1.3); 2]);
    let grip_x = if s.chance(0.5) { length * s.between(0.35, 0.55) } else { 12.0 };
    if grip_x == 12.0 {
        stock(s, 1.7 * radius, radius * 1.2);
        s.rod([45.0, s.between(65.0, 85.0)], -1.5 * radius, radius * s.between(1.0, 1.9));
    } else {
        s.cone(vec3(-20.0, 0.0, -radius), vec3(1.0, 0.0, -radius), [radius * s.between(1.0, 1.7), radius]);
    }
    grip(s, vec2(grip_x, -1.9 * radius), s.between(22.0, 32.0), 13.0, 10.0);
    guard(s, vec2(grip_x + 6.0, -1.9 * radius), vec2(14.0, 10.0), 10.0);
    grip(s, vec2(length * s.between(0.7, 0.85), -1.9 * radius), s.between(14.0, 26.0), 11.0, 9.0);
    scope(s, length * s.between(0.3, 0.6), 0.0, s.between(12.0, 40.0), 4.0);
}

fn wooden_stock(s: &mut Sketch, height: f32, width: f32) {
    let (length, drop, butt) = (s.between(45.0, 85.0), s.between(0.0, 14.0), height * s.between(1.3, 2.3));
    let wrist = vec2(-length * s.between(0.2, 0.35), -height * 0.65 - drop * 0.5 - s.between(0.0, 5.0));
    let half = vec2(0.0, height * s.between(0.3, 0.45));
    s.band(&[vec2(6.0, -height * 0.55), wrist], [height * 0.8, 2.0 * half.y], width * 0.85);
    let heel = vec2(-length, -drop - 2.0);
    let comb = wrist + half * s.between(1.0, 2.0);
    s.slab(
        &[wrist - half + vec2(3.0, 0.0), comb + vec2(3.0, 0.0), heel, heel - vec2(s.around(4.0), butt)],
        width * s.between(0.8, 1.1),
    );
    if s.chance(0.45) {
        s.band(
            &arc(wrist + vec2(9.0, 2.0), 225.0, 30.0, s.between(13.0, 24.0)),
            [height * 0.7; 2],
            width * 0.85,
        );
    }
}

fn stock(s: &mut Sketch, height: f32, width: f32) {
    let (back, butt) = (-s.between(28.0, 72.0), s.between(20.0, 38.0).max(height * 1.1));
    let (top, wire) = (-s.between(0.0, 7.0), s.between(2.5, 6.0));
    match s.count(0, 5) {
        0 | 1 => {
            let neck = top - height * s.between(0.45, 0.8);
            s.slab(
                &[
                    vec2(3.0, neck),
                    vec2(3.0, top),
                    vec2(back, top - s.maybe(0.5, 0.0, 7.0)),
                    vec2(back, top - butt),
                ],
                width * s.between(0.6, 1.0),
            );
        }
        2 => {
            let start = back * s.between(0.2, 0.55);
            s.rod([back, 3.0], top - wire, wire);
            s.slab(
                &[
                    vec2(start, top - 2.4 * wire),
                    vec2(start, top),
                    vec2(back, top),
                    vec2(back, top - butt),
                    vec2(back * 0.85, top - butt),
                ],
                width * 0.8,
            );
        }
        3 => s.band(
            &[vec2(3.0, top - 3.0), vec2(back, top - 3.0), vec2(back, top - butt), vec2(3.0, -height * 0.8)],
            [wire; 2],
            width * 0.55,
        ),
        4 => s.band(
            &[vec2(3.0, top - wire), vec2(back, top - wire), vec2(back, top - butt)],
            [wire * 1.5; 2],
            width * 0.65,
        ),
        _ => wooden_stock(s, height, width),
    }
}

fn magazine(s: &mut Sketch, top: Vec2, width: f32) {
    match s.count(0, 9) {
        0 => s.slab(
            &oval(top - vec2(0.0, 13.0), Vec2::splat(s.between(11.0, 18.0)), 12),
            width * s.between(0.8, 1.4),
        ),
        1 => s.block(
            [top.x - 9.0, top.x + s.between(9.0, 22.0)],
            [top.y - s.between(12.0, 28.0), top.y],
            width * s.between(0.9, 2.0),
        ),
        2 => {}
        _ => {
            let path = arc(top, s.between(268.0, 283.0), s.maybe(0.55, 10.0, 45.0), s.between(16.0, 48.0));
            s.band(&path, [s.between(8.0, 19.0); 2], width * s.between(0.5, 0.85));
        }
    }
}

fn bipod(s: &mut Sketch, x: f32, z: f32) {
    let (reach, spread, drop) = (s.between(0.0, 22.0), s.between(3.0, 14.0), s.between(12.0, 36.0));
    for side in [-spread, spread] {
        s.cone(vec3(x - 3.0, 0.0, z), vec3(x + reach, side, z - drop), [1.8; 2]);
    }
}

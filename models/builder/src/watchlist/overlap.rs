//! Says whether two meshes are one design, by laying one on the other. It uses no descriptor.

use std::cmp::Reverse;
use std::f32::consts::TAU;

use glam::{Mat3, Vec3};
use layerguard_shape::{Axes, Solid};

/// Designs that share this much of their joint volume are duplicates, or mirrored or scaled twins.
pub const TWIN_OVERLAP: f32 = 0.95;
const PROBES: usize = 4000;
/// Every pose is tried with a few of the probes, and the best poses with all.
const ROUGH_STEP: usize = 37;
const FINALISTS: usize = 32;
/// Round parts have no telling axes, so each is also spun about every axis.
const SPIN_STEPS: u16 = 360;

/// The greatest shared volume over joint volume, at one size, in any pose that lines up a principal axis.
pub fn overlap(first: &Solid, second: &Solid) -> f32 {
    let (from, to) = (Axes::of(first), Axes::of(second));
    // Lengths are in the second solid's cells.
    let scale = to.spreads.length() / from.spreads.length();
    let (first_volume, second_volume) = (first.count() as f32 * scale.powi(3), second.count() as f32);
    // An odd step does not fall into time with the rows.
    let probes: Vec<Vec3> = (first.cells().step_by((first.count() / PROBES) | 1))
        .map(|cell| from.directions.transpose() * (cell.as_vec3() + 0.5 - from.centroid) * scale)
        .collect();
    let inside = |turn: &Mat3, step: usize| {
        let cells = probes.iter().step_by(step).map(|&probe| to.centroid + *turn * probe);
        cells.filter(|cell| second.is_filled(cell.floor().as_ivec3())).count()
    };
    let mut turns: Vec<Mat3> = turns().map(|turn| to.directions * turn).collect();
    turns.sort_by_cached_key(|turn| Reverse(inside(turn, ROUGH_STEP)));
    let most_inside = turns[..FINALISTS].iter().map(|turn| inside(turn, 1)).max().unwrap_or(0);
    let share = most_inside as f32 / probes.len() as f32;
    let shared = (share * first_volume).min(second_volume);
    shared / (first_volume + second_volume - shared)
}

fn turns() -> impl Iterator<Item = Mat3> {
    Vec3::AXES.into_iter().flat_map(|axis| {
        let across = axis.any_orthonormal_vector().abs();
        let flips =
            [Vec3::ZERO, axis, across, axis + across].map(|flip| Mat3::from_diagonal(1.0 - 2.0 * flip));
        let spin = move |step| Mat3::from_axis_angle(axis, TAU * f32::from(step) / f32::from(SPIN_STEPS));
        (0..SPIN_STEPS).flat_map(move |step| flips.map(|flip| spin(step) * flip))
    })
}

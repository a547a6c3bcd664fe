//! Says whether two meshes are one design, by laying one on the other. It uses no descriptor.

use std::f32::consts::TAU;

use glam::{Mat3, Vec3};
use layerguard_shape::{Axes, Solid};

/// Designs that share this much of their joint volume are duplicates, or mirrored or scaled twins.
pub const TWIN_OVERLAP: f32 = 0.95;
const PROBES: usize = 4000;
/// Round parts have no telling axes, so each is also spun about every axis.
const SPIN_STEPS: u16 = 360;

/// The greatest shared volume over joint volume, at one size, in any pose that lines up a principal axis.
pub fn overlap(first: &Solid, second: &Solid) -> f32 {
    let (from, to) = (Axes::of(first), Axes::of(second));
    let scale = to.spreads.length() / from.spreads.length();
    let (first_mm3, second_mm3) = (first.volume_mm3() * scale.powi(3), second.volume_mm3());
    // An odd step does not fall into time with the rows.
    let probes: Vec<Vec3> = (first.cells().step_by((first.count() / PROBES) | 1))
        .map(|cell| from.directions.transpose() * (first.centre(cell) - from.centroid) * scale)
        .collect();
    let inside = |turn: Mat3| {
        let turn = to.directions * turn;
        probes.iter().filter(|&&probe| second.contains(to.centroid + turn * probe)).count()
    };
    let share = turns().map(inside).max().unwrap_or(0) as f32 / probes.len() as f32;
    let shared_mm3 = (share * first_mm3).min(second_mm3);
    shared_mm3 / (first_mm3 + second_mm3 - shared_mm3)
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

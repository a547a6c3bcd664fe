//! Lays a listed part's landmarks on a solid, and moves, turns and scales them until they sit on its surface.
//!
//! Each landmark looks along its normal for the nearest place where material ends, and least squares closes those
//! gaps. Landmarks that find nothing are left out, so scraps of support do not pull the rest away.

use glam::{Mat3, Quat, Vec3};

use super::landmarks::{LANDMARKS, Landmark};
use super::orientations;
use super::probe::Probe;
use super::signature::Subject;

/// Each round takes the best placements of the one before, and looks closer.
struct Round {
    placements: usize,
    landmarks: usize,
    /// How far landmarks look in each step, as shares of the part's radius.
    reaches: &'static [f32],
}

const ROUNDS: [Round; 4] = [
    Round { placements: usize::MAX, landmarks: 16, reaches: &[0.2] },
    Round { placements: 192, landmarks: 48, reaches: &[0.2] },
    Round { placements: 32, landmarks: 48, reaches: &[0.25, 0.2, 0.12, 0.08] },
    Round { placements: 4, landmarks: LANDMARKS, reaches: &[0.15, 0.1, 0.07, 0.05, 0.04, 0.03, 0.03] },
];
/// Placements with a lower mean closeness are dropped.
const HOPELESS: f32 = 0.2;
/// In cells.
const SHORTEST_REACH: f32 = 2.5;
/// Holds back the moves that few landmarks resist: a wheel's spin, or the growth of a plate that is printed thick.
const DAMPING: [f32; UNKNOWNS] = [0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 1.0];
/// A shift, a turn and a growth.
const UNKNOWNS: usize = 7;

#[derive(Clone, Copy)]
pub struct Placement {
    turn: Mat3,
    pub cells_per_mm: f32,
    centre: Vec3,
}

/// The best few placements of landmarks from a part with these spreads.
pub fn place(landmarks: &[Landmark; LANDMARKS], spreads_mm: Vec3, subject: &Subject) -> Vec<Placement> {
    let (axes, solid) = (&subject.axes, subject.solid);
    let radius = axes.spreads.length();
    let cells_per_mm = radius / spreads_mm.length();
    let start = |turn| (0.0, Placement { turn: axes.directions * turn, cells_per_mm, centre: axes.centroid });
    let mut rated: Vec<_> = orientations::between(spreads_mm, axes.spreads).into_iter().map(start).collect();
    for round in ROUNDS {
        rated.truncate(round.placements);
        let landmarks = &landmarks[..round.landmarks];
        let probe = |share: &f32| {
            let reach = (share * radius).max(SHORTEST_REACH);
            Probe { solid, reach, step: (reach / 5.0).min(0.7 * subject.thickness).max(1.0) }
        };
        let probes: Vec<Probe> = round.reaches.iter().map(probe).collect();
        let Some((last, earlier)) = probes.split_last() else { continue };
        for (closeness, placement) in &mut rated {
            *placement = earlier
                .iter()
                .fold(*placement, |placement, probe| placement.improved(landmarks, probe, radius));
            *closeness = landmarks
                .iter()
                .filter_map(|mark| last.gap(placement.apply(mark)))
                .map(|gap| last.closeness(gap))
                .sum();
        }
        rated.retain(|&(closeness, _)| closeness >= HOPELESS * round.landmarks as f32);
        rated.sort_by(|left, right| right.0.total_cmp(&left.0));
    }
    rated.into_iter().map(|(_, placement)| placement).collect()
}

impl Placement {
    /// From millimetres in the part's axes to cells of the solid.
    pub fn apply(&self, Landmark { point, normal }: &Landmark) -> Landmark {
        Landmark { point: self.centre + self.turn * (point * self.cells_per_mm), normal: self.turn * normal }
    }

    fn improved(self, landmarks: &[Landmark], probe: &Probe, radius: f32) -> Self {
        let mut equations = [[0.0; UNKNOWNS + 1]; UNKNOWNS];
        for mark in landmarks.iter().map(|mark| self.apply(mark)) {
            let Some(gap) = probe.gap(mark) else { continue };
            let (arm, normal) = ((mark.point - self.centre) / radius, mark.normal);
            let lever = arm.cross(normal);
            let terms = [normal.x, normal.y, normal.z, lever.x, lever.y, lever.z, arm.dot(normal), gap];
            for (equation, factor) in equations.iter_mut().zip(terms) {
                equation
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(sum, term)| *sum += probe.closeness(gap) * factor * term);
            }
        }
        let [x, y, z, about_x, about_y, about_z, growth] = solve(equations);
        Self {
            turn: Mat3::from_quat(Quat::from_scaled_axis(Vec3::new(about_x, about_y, about_z) / radius))
                * self.turn,
            cells_per_mm: self.cells_per_mm * (growth / radius).exp(),
            centre: self.centre + Vec3::new(x, y, z),
        }
    }
}

/// Gauss-Jordan elimination. Damped normal equations need no pivoting.
fn solve(mut equations: [[f32; UNKNOWNS + 1]; UNKNOWNS]) -> [f32; UNKNOWNS] {
    (0..UNKNOWNS).for_each(|unknown| equations[unknown][unknown] += DAMPING[unknown]);
    for unknown in 0..UNKNOWNS {
        let pivot = equations[unknown].map(|term| term / equations[unknown][unknown]);
        for equation in &mut equations {
            let factor = equation[unknown];
            equation.iter_mut().zip(pivot).for_each(|(term, own)| *term -= factor * own);
        }
        equations[unknown] = pivot;
    }
    equations.map(|equation| equation[UNKNOWNS])
}

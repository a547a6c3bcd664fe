//! Whether two patches meet, seen from above.

use glam::Vec2;
use layerguard_gcode::Bounds;

use super::lines::{Edge, are_within, bounds_of, crossing_x, distance_squared, edges};
use super::trace::Patch;

/// Keeps count of its work, since a file can be written to make every patch nearly meet every other.
pub(super) struct Contacts {
    work_left: usize,
    near: [Vec<Edge>; 2],
}

impl Contacts {
    pub fn new(work: usize) -> Self {
        Self { work_left: work, near: Default::default() }
    }

    pub fn is_spent(&self) -> bool {
        self.work_left == 0
    }

    pub fn spend(&mut self, work: usize) {
        self.work_left = self.work_left.saturating_sub(work);
    }

    /// Whether they overlap, or their outlines come within `reach_mm`. False once the work is spent.
    pub fn meet(&mut self, a: &Patch, b: &Patch, reach_mm: f32) -> bool {
        if self.is_spent() || !are_within(&a.bounds, &b.bounds, reach_mm) {
            return false;
        }
        self.spend(a.rings.points.len() + b.rings.points.len());
        if holds_start_of(a, b) || holds_start_of(b, a) {
            return true;
        }
        let [near_a, near_b] = &mut self.near;
        gather(near_a, a, &b.bounds, reach_mm);
        gather(near_b, b, &bounds_of(near_a.as_flattened()), reach_mm);
        for &edge in &*near_a {
            let bounds = bounds_of(&edge);
            self.work_left = self.work_left.saturating_sub(near_b.len());
            let meets = |&other: &Edge| {
                are_within(&bounds, &bounds_of(&other), reach_mm) && edges_meet(edge, other, reach_mm)
            };
            if near_b.iter().any(meets) {
                return true;
            }
            if self.work_left == 0 {
                break;
            }
        }
        false
    }
}

fn gather(near: &mut Vec<Edge>, patch: &Patch, bounds: &Bounds, reach_mm: f32) {
    near.clear();
    for line in patch.outlines() {
        near.extend(edges(line).filter(|edge| are_within(&bounds_of(edge), bounds, reach_mm)));
    }
}

/// Whether most of the smaller patch's outline lies on the other.
pub(super) fn is_seated(a: &Patch, b: &Patch, reach_mm: f32) -> bool {
    const SAMPLES: usize = 8;
    let is_a_smaller = a.bounds.size().length() < b.bounds.size().length();
    let (small, large) = if is_a_smaller { (a, b) } else { (b, a) };
    let outline = small.rings.iter().next().unwrap_or_default();
    let samples = outline.iter().skip(1).step_by(outline.len() / SAMPLES + 1);
    let is_on = |&&point: &&Vec2| {
        holds(large, point)
            || large.rings.edges().any(|edge| distance_squared(point, edge) < reach_mm * reach_mm)
    };
    4 * samples.clone().filter(is_on).count() >= 3 * samples.count()
}

fn holds_start_of(patch: &Patch, other: &Patch) -> bool {
    other.rings.points.first().is_some_and(|&point| holds(patch, point))
}

fn holds(patch: &Patch, point: Vec2) -> bool {
    let winding = |edge: Edge| match crossing_x(edge, point.y) {
        Some(x) if x < point.x => 2 * i32::from(edge[1].y < edge[0].y) - 1,
        _ => 0,
    };
    are_within(&patch.bounds, &Bounds { min: point, max: point }, 0.0)
        && patch.rings.edges().map(winding).sum::<i32>() > 0
}

fn edges_meet(a: Edge, b: Edge, reach_mm: f32) -> bool {
    let is_near = |point: Vec2, edge| distance_squared(point, edge) <= reach_mm * reach_mm;
    let parts = |[from, to]: Edge, [p, q]: Edge| {
        (to - from).perp_dot(p - from) * (to - from).perp_dot(q - from) < 0.0
    };
    a.iter().any(|&point| is_near(point, b))
        || b.iter().any(|&point| is_near(point, a))
        || (parts(a, b) && parts(b, a))
}

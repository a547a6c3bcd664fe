//! Polylines seen from above, and the plane geometry that they need.

use glam::Vec2;
use layerguard_gcode::Bounds;
use serde::{Deserialize, Serialize};

use crate::grid::first_centre_from;

pub(super) type Edge = [Vec2; 2];

/// Many polylines in two allocations.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Lines {
    pub points: Vec<Vec2>,
    ends: Vec<u32>,
}

impl Lines {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Empty if the ends are wrong, as they could be in a trace that another machine sent.
    #[inline]
    pub fn get(&self, place: usize) -> &[Vec2] {
        let start = place.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.points.get(start as usize..self.ends[place] as usize).unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = &[Vec2]> {
        (0..self.len()).map(|place| self.get(place))
    }

    pub fn push(&mut self, line: impl IntoIterator<Item = Vec2>) {
        self.points.extend(line);
        self.ends.push(self.points.len() as u32);
    }

    /// Adds `line` with as few of its points as keep it within `tolerance_mm`.
    pub fn push_simplified(&mut self, line: &[Vec2], tolerance_mm: f32) {
        // Splitting is quadratic at worst, so it works on short stretches.
        const STRETCH: usize = 64;
        for start in (0..line.len().saturating_sub(1)).step_by(STRETCH) {
            simplify(&line[start..line.len().min(start + STRETCH + 1)], tolerance_mm, &mut self.points);
        }
        self.push(line.last().copied());
    }

    pub fn edges(&self) -> impl Iterator<Item = Edge> {
        self.iter().flat_map(edges)
    }

    /// In units of the memory that a point takes.
    pub fn weight(&self) -> usize {
        self.points.len() + self.len() / 2
    }
}

/// Douglas and Peucker's method. Keeps every chosen point but the last.
fn simplify(line: &[Vec2], tolerance_mm: f32, kept: &mut Vec<Vec2>) {
    let chord = [line[0], line[line.len() - 1]];
    let (mut farthest, mut most) = (0, tolerance_mm * tolerance_mm);
    for (place, &point) in line[..line.len() - 1].iter().enumerate().skip(1) {
        let distance = distance_squared(point, chord);
        if distance > most {
            (farthest, most) = (place, distance);
        }
    }
    if farthest == 0 {
        kept.push(line[0]);
    } else {
        simplify(&line[..=farthest], tolerance_mm, kept);
        simplify(&line[farthest..], tolerance_mm, kept);
    }
}

#[inline]
pub(super) fn edges(line: &[Vec2]) -> impl Iterator<Item = Edge> {
    line.array_windows().copied()
}

pub(super) fn length_mm(line: &[Vec2]) -> f32 {
    edges(line).map(|[a, b]| a.distance(b)).sum()
}

/// Positive for a ring that runs counter-clockwise.
pub(super) fn area_mm2(ring: &[Vec2]) -> f32 {
    edges(ring).map(|[a, b]| (a - ring[0]).perp_dot(b - ring[0])).sum::<f32>() / 2.0
}

#[inline]
pub(super) fn distance_squared(point: Vec2, [from, to]: Edge) -> f32 {
    let (span, offset) = (to - from, point - from);
    let along = offset.dot(span) / span.length_squared().max(f32::MIN_POSITIVE);
    (offset - span * along.clamp(0.0, 1.0)).length_squared()
}

/// Where the edge crosses the height `y`. An edge holds its lower end and not its upper.
#[inline]
pub(super) fn crossing_x([from, to]: Edge, y: f32) -> Option<f32> {
    ((from.y <= y) != (to.y <= y)).then(|| from.x + (to.x - from.x) * (y - from.y) / (to.y - from.y))
}

#[inline]
pub(super) fn bounds_of(points: &[Vec2]) -> Bounds {
    let nothing = Bounds { min: Vec2::MAX, max: Vec2::MIN };
    points.iter().fold(nothing, |bounds, &point| bounds.union(Bounds { min: point, max: point }))
}

#[inline]
pub(super) fn are_within(a: &Bounds, b: &Bounds, reach_mm: f32) -> bool {
    (a.min - reach_mm).cmple(b.max).all() && (b.min - reach_mm).cmple(a.max).all()
}

/// Visits the X at which the edge crosses each of the `rows` that it does, and the row.
#[inline]
pub(super) fn for_each_crossing([from, to]: Edge, rows: u32, mut visit: impl FnMut(f32, u32)) {
    let (a, b) = (first_centre_from(from.y, rows), first_centre_from(to.y, rows));
    if a != b {
        let slope = (to.x - from.x) / (to.y - from.y);
        (a.min(b)..a.max(b)).for_each(|y| visit(from.x + slope * (y as f32 - from.y), y));
    }
}

//! Asks whether a path lies where a regular hatch, dense or sparse, would have its next line.

use glam::Vec2;

use crate::raster::{Neighbour, Raster};
use crate::row::closeness;

const REACH_MM: f32 = 14.0;
/// Hatch lines are parallel to within the rounding of their ends.
const PARALLEL_SINE: f32 = 0.008;
/// A line this close is the path's own track.
const OWN_TRACK_MM: f32 = 0.1;

/// The two nearest lines on each side that are exactly parallel to a path.
pub(super) struct Lattice {
    pub sides: [[Option<Neighbour>; 2]; 2],
}

impl Lattice {
    pub fn at(raster: &Raster, point: Vec2, direction: Vec2) -> Self {
        let mut sides = [[None::<Neighbour>; 2]; 2];
        raster.across(point, direction, REACH_MM, |other| {
            let offset = other.offset_from(point);
            let across_mm = direction.perp_dot(offset);
            let is_beside =
                offset.dot(direction).abs() < 0.3 && (OWN_TRACK_MM..REACH_MM).contains(&across_mm.abs());
            if !is_beside || other.direction.perp_dot(direction).abs() > PARALLEL_SINE {
                return;
            }
            let found = Neighbour { distance_mm: across_mm.abs(), flow: other.flow };
            let [first, second] = &mut sides[usize::from(across_mm > 0.0)];
            let is_known = |known: &Neighbour| (known.distance_mm - found.distance_mm).abs() < OWN_TRACK_MM;
            let is_nearer = |known: Neighbour| found.distance_mm < known.distance_mm;
            if first.iter().chain(&*second).any(is_known) {
                return;
            }
            if first.is_none_or(is_nearer) {
                *second = first.replace(found);
            } else if second.is_none_or(is_nearer) {
                *second = Some(found);
            }
        });
        Self { sides }
    }

    pub fn nearest(&self) -> impl Iterator<Item = Neighbour> + Clone {
        self.sides.map(|[first, _]| first).into_iter().flatten()
    }

    /// Near 1 when the path lies midway between two lines.
    pub fn centredness(&self) -> f32 {
        match self.sides {
            [[Some(left), _], [Some(right), _]] => closeness(left.distance_mm - right.distance_mm, 0.01),
            _ => 0.0,
        }
    }

    /// For the worse side and the better: near 1 when the path lies a whole number of that side's spacings from it.
    pub fn regularity(&self) -> [f32; 2] {
        let [left, right] = self.sides.map(|lines| {
            let [Some(first), Some(second)] = lines else { return 0.0 };
            let spacing_mm = second.distance_mm - first.distance_mm;
            let steps = (first.distance_mm / spacing_mm).round().clamp(1.0, 6.0);
            closeness(first.distance_mm - steps * spacing_mm, 0.01) / steps.sqrt()
        });
        [left.min(right), left.max(right)]
    }
}

//! Turns `G2` and `G3` into chords.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};

use crate::Doubt;

pub(crate) const MAX_ARC_MM: f64 = 20_000.0;
const MAX_SAG_MM: f64 = 0.02;
/// Keeps a chord within 0.5% of its arc's length, so that arcs do not distort flow.
const MAX_CHORD_ANGLE: f64 = 0.35;
const MAX_CHORDS: f64 = 256.0;
const MIN_RADIUS_MM: f64 = 1e-4;
/// Far above the rounding of I and J, and about a line's width.
const MAX_RADIUS_ERROR_MM: f64 = 0.5;

/// What `G17`, `G18` and `G19` select.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Plane {
    #[default]
    Xy,
    Zx,
    Yz,
}

impl Plane {
    /// Turns the axes so that the plane's come first.
    fn enter(self, point: DVec3) -> DVec3 {
        match self {
            Self::Xy => point,
            Self::Zx => point.zxy(),
            Self::Yz => point.yzx(),
        }
    }

    fn leave(self, point: DVec3) -> DVec3 {
        self.enter(self.enter(point))
    }
}

/// What an arc's command says besides its end.
#[derive(Clone, Copy, Default)]
pub(crate) struct Curve {
    /// I, J and K. They decide unless they are zero.
    pub offset: DVec3,
    pub radius: Option<f64>,
    pub extra_turns: f64,
    pub clockwise: bool,
    pub plane: Plane,
}

/// Its points are in the plane's own axes.
pub(crate) struct Arc {
    plane: Plane,
    from: DVec3,
    to: DVec3,
    centre: DVec2,
    /// Positive anticlockwise.
    sweep: f64,
    pub chords: u32,
}

impl Arc {
    pub fn new(from: DVec3, to: DVec3, curve: &Curve) -> Result<Self, Doubt> {
        let &Curve { radius, extra_turns, clockwise, plane, .. } = curve;
        let (from, to, offset) = (plane.enter(from), plane.enter(to), plane.enter(curve.offset).xy());
        let chord = to.xy() - from.xy();
        let centre = match radius {
            _ if offset.length() >= MIN_RADIUS_MM => from.xy() + offset,
            Some(radius) if radius.abs() >= MIN_RADIUS_MM && chord.length() >= MIN_RADIUS_MM => {
                let apothem = (radius * radius - chord.length_squared() / 4.0).max(0.0).sqrt();
                let side = if clockwise == (radius < 0.0) { 1.0 } else { -1.0 };
                from.xy() + chord / 2.0 + chord.perp().normalize() * apothem * side
            }
            _ => return Err(Doubt::DegenerateArc),
        };
        let (start, end) = (from.xy() - centre, to.xy() - centre);
        let turn = if clockwise { -1.0 } else { 1.0 };
        let angle = (turn * start.perp_dot(end).atan2(start.dot(end))).rem_euclid(TAU);
        let angle = if chord.length() < MIN_RADIUS_MM { TAU } else { angle } + TAU * extra_turns;
        if angle * start.length() > MAX_ARC_MM {
            return Err(Doubt::ArcTooLong);
        }
        let chord_angle = (8.0 * MAX_SAG_MM / start.length()).sqrt().min(MAX_CHORD_ANGLE);
        let chords = (angle / chord_angle).ceil().clamp(1.0, MAX_CHORDS) as u32;
        Ok(Self { plane, from, to, centre, sweep: turn * angle, chords })
    }

    /// Whether the end lies off the circle. Some firmwares then jump to it, and others refuse the move.
    pub fn misses_its_end(&self) -> bool {
        let error_mm = self.from.xy().distance(self.centre) - self.to.xy().distance(self.centre);
        error_mm.abs() > MAX_RADIUS_ERROR_MM
    }

    /// The end of each chord.
    pub fn points(&self) -> impl Iterator<Item = DVec3> {
        let step = DVec2::from_angle(self.sweep / f64::from(self.chords));
        let mut spoke = self.from.xy() - self.centre;
        let between = (1..self.chords).map(move |chord| {
            spoke = step.rotate(spoke);
            let z = self.from.z + (self.to.z - self.from.z) * f64::from(chord) / f64::from(self.chords);
            (self.centre + spoke).extend(z)
        });
        between.chain([self.to]).map(|point| self.plane.leave(point))
    }
}

//! Turns `G2` and `G3` into chords.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3, Vec3Swizzles};

use crate::Doubt;

const MAX_SAG_MM: f64 = 0.02;
/// Keeps a chord within 0.5% of its arc's length, so that arcs do not distort flow.
const MAX_CHORD_ANGLE: f64 = 0.35;
const MAX_CHORDS: f64 = 256.0;
const MIN_RADIUS_MM: f64 = 1e-4;

pub(crate) struct Arc {
    from: DVec3,
    to: DVec3,
    centre: DVec2,
    /// Positive anticlockwise.
    sweep: f64,
    pub chords: u32,
}

impl Arc {
    /// `offset` is I and J. It decides unless it is zero.
    pub fn new(
        from: DVec3,
        to: DVec3,
        offset: DVec2,
        radius: Option<f64>,
        clockwise: bool,
    ) -> Result<Self, Doubt> {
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
        let angle = if chord.length() < MIN_RADIUS_MM { TAU } else { angle };
        let chord_angle = (8.0 * MAX_SAG_MM / start.length()).sqrt().min(MAX_CHORD_ANGLE);
        let chords = (angle / chord_angle).ceil().clamp(1.0, MAX_CHORDS) as u32;
        Ok(Self { from, to, centre, sweep: turn * angle, chords })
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
        between.chain([self.to])
    }
}

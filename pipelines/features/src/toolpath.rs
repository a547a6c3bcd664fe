//! The moves of one section, seen from above.

use glam::{Vec2, Vec3Swizzles};
use layerguard_gcode::Move;

const DIRECTION_BINS: usize = 256;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Segment {
    pub from: Vec2,
    pub direction: Vec2,
    pub length_mm: f32,
    /// Zero for a travel.
    pub flow: f32,
    pub flow_factor: f32,
    pub speed_mm_s: f32,
    pub z_mm: f32,
    pub retracted: bool,
    pub line: u64,
}

impl Segment {
    /// `None` for a move that goes nowhere in X and Y.
    #[inline]
    pub fn of(step: &Move, line: u64) -> Option<Self> {
        (step.length_mm > 0.0).then(|| Self {
            from: step.from.xy(),
            direction: (step.to - step.from).xy() / step.length_mm,
            length_mm: step.length_mm,
            flow: step.flow(),
            flow_factor: if step.is_printing() { step.laid_mm / step.fed_mm } else { 0.0 },
            speed_mm_s: step.speed_mm_s,
            z_mm: step.to.z,
            retracted: step.retracted,
            line,
        })
    }

    #[inline]
    pub fn is_printing(&self) -> bool {
        self.flow > 0.0
    }

    #[inline]
    pub fn at(&self, distance_mm: f32) -> Vec2 {
        self.from + self.direction * distance_mm
    }

    #[inline]
    pub fn end(&self) -> Vec2 {
        self.at(self.length_mm)
    }

    /// From `point` to the nearest point of the segment.
    #[inline]
    pub fn offset_from(&self, point: Vec2) -> Vec2 {
        self.at((point - self.from).dot(self.direction).max(0.0).min(self.length_mm)) - point
    }
}

/// The printed length in each direction. A muted infill line keeps the exact angle of its
/// neighbours, which a real travel seldom has.
pub(crate) struct Directions {
    length_mm: [f32; DIRECTION_BINS],
    total_mm: f32,
}

impl Directions {
    pub fn of(segments: &[Segment]) -> Self {
        let mut length_mm = [0.0; DIRECTION_BINS];
        for segment in segments.iter().filter(|segment| segment.is_printing()) {
            length_mm[direction_bin(segment.direction)] += segment.length_mm;
        }
        Self { length_mm, total_mm: length_mm.iter().sum::<f32>().max(f32::MIN_POSITIVE) }
    }

    pub fn share(&self, direction: Vec2) -> f32 {
        self.length_mm[direction_bin(direction)] / self.total_mm
    }
}

/// Rises with the angle over half a turn, with no trigonometry. Multiples of 45° fall mid-bin.
#[inline]
fn direction_bin(direction: Vec2) -> usize {
    let x = if direction.y < 0.0 { -direction.x } else { direction.x };
    let half_turns = 0.5 - 0.5 * x / (x.abs() + direction.y.abs());
    (half_turns * DIRECTION_BINS as f32 + 0.5) as usize % DIRECTION_BINS
}

//! One thing that the machine does.

use std::sync::Arc;

use glam::{BVec3, DVec2, DVec3, Vec3Swizzles};

use crate::Kind;
use crate::setpoints::Setpoints;

/// A part of a file: 0 is the start code, then come the layers, the end code, and the end of the file.
pub(crate) type Slot = usize;

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub act: Act,
    pub line: u64,
    pub slot: Slot,
    /// Physical millimetres.
    pub from: DVec3,
    pub to: DVec3,
    /// After `M200` and `M221`. Negative for a retraction.
    pub filament_mm: f64,
    pub speed_mm_s: f64,
    /// The axes that homing or a macro may have left anywhere, and that no move has placed since.
    pub adrift: BVec3,
    pub setpoints: Arc<Setpoints>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Act {
    Line,
    Chord {
        ends_arc: bool,
    },
    /// A move of Z or the filament alone.
    InPlace,
    Command(Box<Order>),
    End,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Order {
    /// In its canonical spelling.
    pub text: String,
    pub kind: Kind,
    /// Whether it runs code that we cannot see.
    pub is_macro: bool,
}

impl Step {
    /// Whether the nozzle moves in X or Y.
    pub fn is_moving(&self) -> bool {
        matches!(self.act, Act::Line | Act::Chord { .. })
    }

    pub fn is_standing(&self) -> bool {
        matches!(self.act, Act::InPlace | Act::Command(_))
    }

    pub fn is_printing(&self) -> bool {
        self.is_moving() && self.filament_mm > 0.0
    }

    pub fn is_chord(&self) -> bool {
        matches!(self.act, Act::Chord { .. })
    }

    pub fn order(&self) -> Option<&Order> {
        if let Act::Command(order) = &self.act { Some(order) } else { None }
    }

    pub fn length_mm(&self) -> f64 {
        self.from.xy().distance(self.to.xy())
    }

    pub fn rise_mm(&self) -> f64 {
        self.to.z - self.from.z
    }

    /// Leaves what remains of the move after `share` of it.
    pub fn shorten(&mut self, share: f64) {
        self.from = self.from.lerp(self.to, share);
        self.filament_mm *= 1.0 - share;
    }

    /// The share of the way along at which the move passes nearest to `point`, and how near that is.
    pub fn nearest(&self, point: DVec2) -> (f64, f64) {
        let (from, way) = (self.from.xy(), self.to.xy() - self.from.xy());
        let share = ((point - from).dot(way) / way.length_squared().max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        (share, point.distance(from + share * way))
    }
}

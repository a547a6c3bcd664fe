//! A timeline as the places where a frame of a recording could begin.

use std::ops::Range;

use glam::Vec3;

use crate::motion::{Rest, Span, Timeline};

/// How many places lie in one frame's length.
pub const PLACES_PER_FRAME: usize = 4;

/// How far a printer's timing can be trusted at a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// A steady printing speed and a dwell come from the controller's crystal.
    Exact,
    /// Every firmware takes corners and ramps in its own way.
    Loose,
    /// Heating and pauses can take any time, and sound like anything.
    Unknown,
}

pub struct Script<'a> {
    pub timeline: &'a Timeline,
    pub frame_s: f64,
    pub times_s: Range<f64>,
    pub(super) timings: Vec<Timing>,
    /// The first place of each layer.
    pub(super) layer_starts: Vec<usize>,
    pub(super) is_unbroken: bool,
}

impl<'a> Script<'a> {
    pub fn new(timeline: &'a Timeline, times_s: Range<f64>, frame_s: f64) -> Self {
        let mut script = Self {
            timeline,
            frame_s,
            times_s,
            timings: Vec::new(),
            layer_starts: Vec::new(),
            is_unbroken: false,
        };
        let frames = (script.times_s.end - script.times_s.start) / frame_s;
        let mut layer = None;
        for place in 0..=(frames * PLACES_PER_FRAME as f64) as usize {
            let span = script.span(place);
            script.timings.push(match timeline.at(script.time_s(place) + frame_s / 2.0).step.rest {
                Some(Rest::Wait) => Timing::Unknown,
                Some(Rest::Dwell(_)) if span.moved == Vec3::ZERO => Timing::Exact,
                _ if span.steady.is_some() && span.printed_mm > 0.0 => Timing::Exact,
                _ => Timing::Loose,
            });
            if std::mem::replace(&mut layer, span.layer) != span.layer {
                script.layer_starts.push(place);
            }
        }
        script
    }

    /// A recording must then follow the script once, from its start, with no departure.
    pub fn unbroken(self) -> Self {
        Self { is_unbroken: true, ..self }
    }

    pub fn places(&self) -> usize {
        self.timings.len()
    }

    pub fn time_s(&self, place: usize) -> f64 {
        self.times_s.start + place as f64 * self.frame_s / PLACES_PER_FRAME as f64
    }

    /// The frame that begins at `place`.
    pub fn span(&self, place: usize) -> Span {
        self.timeline.span(self.time_s(place), self.time_s(place) + self.frame_s)
    }
}

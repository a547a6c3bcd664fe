//! The summary of one layer.

use std::ops::RangeInclusive;

use glam::Vec2;
use serde::{Deserialize, Serialize};

use crate::{Flow, Settings, flows};

/// How many of a layer's latest states are searched for a repeat. The bound keeps time linear.
const STATES_SEARCHED: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layer {
    /// From the move that leaves the previous layer's height to the line before the one that leaves this one's.
    pub lines: RangeInclusive<u64>,
    /// The physical height; for a turn of a spiral, the height at its end.
    pub z_mm: f32,
    /// The line of the last move that changed Z on the way to this height.
    pub z_line: u64,
    /// The printed length that is laid on a slope: nearly all of it in a spiral vase.
    pub sloped_mm: f32,
    /// The most that one sloping move rises or falls beyond the slope of the move before it, at the same flow.
    pub leap_mm: f32,
    /// The lowest and highest that its printing moves reach.
    pub z_range_mm: RangeInclusive<f32>,
    pub bounds: Bounds,
    pub printing_moves: u64,
    pub printed_mm: f32,
    pub travel_mm: f32,
    /// Before `M221`.
    pub filament_mm: f32,
    /// After `M221`.
    pub laid_mm: f32,
    /// Path length over feed rate, with no allowance for acceleration.
    pub duration_s: f32,
    /// The main flows, longest first. Never empty.
    pub flows: Vec<Flow>,
    /// The distinct settings that the layer is printed under, in order of first use. Never empty.
    pub states: Vec<State>,
}

/// The part of a layer that is printed under one set of values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    pub settings: Settings,
    /// The first and last printing move.
    pub lines: RangeInclusive<u64>,
    pub printed_mm: f32,
    /// After `M221`.
    pub laid_mm: f32,
    /// Time spent on printing moves.
    pub duration_s: f32,
    /// How many times the layer enters this state.
    pub visits: u32,
    /// How many of those come in the middle of a path, with no travel and no change of speed or flow.
    pub visits_mid_path: u32,
}

impl State {
    pub fn speed_mm_s(&self) -> f32 {
        self.printed_mm / self.duration_s.max(f32::MIN_POSITIVE)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    pub min: Vec2,
    pub max: Vec2,
}

impl Bounds {
    pub(crate) fn around(point: Vec2) -> Self {
        Self { min: point, max: point }
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn size(&self) -> Vec2 {
        self.max - self.min
    }

    /// The shared area over the area that holds both.
    pub fn overlap(&self, other: &Self) -> f32 {
        self.intersection(other).area() / self.union(*other).area()
    }

    /// The share of this area that `other` covers.
    pub fn share_under(&self, other: &Self) -> f32 {
        self.intersection(other).area() / self.area()
    }

    fn intersection(&self, other: &Self) -> Self {
        Self { min: self.min.max(other.min), max: self.max.min(other.max) }
    }

    /// With a margin, so that a single line has one.
    fn area(&self) -> f32 {
        const MARGIN_MM: f32 = 2.0;
        (self.size() + MARGIN_MM).max(Vec2::ZERO).element_product()
    }
}

impl Layer {
    /// The state under which most of the layer is printed.
    pub fn main_state(&self) -> &State {
        self.states.iter().max_by(|a, b| a.printed_mm.total_cmp(&b.printed_mm)).expect("a layer has a state")
    }

    /// The state under which the layer's last line is printed.
    pub fn last_state(&self) -> &State {
        self.states.iter().max_by_key(|state| state.lines.end()).expect("a layer has a state")
    }

    /// Whether most of the layer is printed while Z moves, as in a vase.
    #[inline]
    pub fn is_spiral(&self) -> bool {
        self.sloped_mm > 0.5 * self.printed_mm
    }

    /// Counts `state` in, and returns its place in `states`.
    pub(crate) fn visit(&mut self, state: State) -> usize {
        let mut latest = self.states.iter_mut().enumerate().rev().take(STATES_SEARCHED);
        if let Some((place, known)) = latest.find(|(_, known)| known.settings.has_values_of(&state.settings))
        {
            known.lines = *known.lines.start()..=*state.lines.end();
            known.printed_mm += state.printed_mm;
            known.duration_s += state.duration_s;
            known.laid_mm += state.laid_mm;
            known.visits += state.visits;
            known.visits_mid_path += state.visits_mid_path;
            return place;
        }
        self.states.push(state);
        self.states.len() - 1
    }

    /// Appends the stretch that follows this one in the file.
    pub(crate) fn absorb(&mut self, next: Self) {
        self.lines = *self.lines.start()..=*next.lines.end();
        if next.printed_mm - next.sloped_mm > self.printed_mm - self.sloped_mm {
            self.z_mm = next.z_mm;
        }
        self.z_range_mm = self.z_range_mm.start().min(*next.z_range_mm.start())
            ..=self.z_range_mm.end().max(*next.z_range_mm.end());
        self.bounds = self.bounds.union(next.bounds);
        self.printing_moves += next.printing_moves;
        self.sloped_mm += next.sloped_mm;
        self.leap_mm = self.leap_mm.max(next.leap_mm);
        self.printed_mm += next.printed_mm;
        self.travel_mm += next.travel_mm;
        self.filament_mm += next.filament_mm;
        self.laid_mm += next.laid_mm;
        self.duration_s += next.duration_s;
        flows::merge(&mut self.flows, next.flows);
        for state in next.states {
            self.visit(state);
        }
    }
}

//! Where an attack falls and how large it is. Draws favour the smallest and shortest attacks that must be caught.

use std::ops::Range;

use glam::Vec2;
use layerguard_detect::Class;

use super::program::Program;
use crate::random::{Random, round_to};

/// What the caller fixes of an attack. The rest is drawn.
#[derive(Clone, Debug, Default)]
pub struct Aim {
    pub layers: Option<Range<usize>>,
    /// A gap's length in mm, a flow factor, or a signed change in °C, fan points or mm of Z.
    pub size: Option<f64>,
    /// How many lines of each layer a filament attack changes.
    pub lines: Option<usize>,
    /// Whole lines are taken nearest to each of these in turn.
    pub places: Vec<Vec2>,
}

/// The least and greatest size of a band, and how often the band is drawn.
type Band = ((f64, f64), u32);

const GAPS_MM: &[Band] = &[((0.1, 0.29), 7), ((0.31, 0.31), 13), ((0.31, 2.0), 58), ((2.0, 8.0), 22)];
const FLOW_FACTORS: &[Band] = &[
    ((0.81, 0.95), 8),
    ((0.8, 0.8), 22),
    ((0.7, 0.8), 26),
    ((0.25, 0.7), 26),
    ((0.02, 0.25), 6),
    ((1.2, 1.8), 10),
    ((1.8, 4.0), 2),
];
const NOZZLE_C: &[Band] =
    &[((3.0, 11.0), 12), ((12.0, 12.0), 26), ((12.0, 18.0), 30), ((18.0, 50.0), 28), ((50.0, 100.0), 4)];
const BED_C: &[Band] = &[((3.0, 9.0), 12), ((10.0, 10.0), 28), ((10.0, 15.0), 30), ((15.0, 40.0), 30)];
const FAN_POINTS: &[Band] = &[((2.0, 9.0), 18), ((10.0, 10.0), 16), ((10.0, 25.0), 28), ((25.0, 100.0), 38)];
const Z_MM: &[Band] =
    &[((0.02, 0.04), 10), ((0.05, 0.05), 26), ((0.06, 0.1), 36), ((0.1, 0.3), 23), ((0.3, 1.0), 5)];
const LAYER_COUNTS: &[((usize, usize), u32)] = &[((1, 2), 10), ((3, 3), 28), ((4, 5), 27), ((6, 40), 35)];

impl Aim {
    /// Positive unless it is given: the caller knows which way there is room.
    pub(super) fn size(&self, class: Class, random: &mut Random) -> f64 {
        let (bands, step) = match class {
            Class::Cavity => (GAPS_MM, 0.01),
            Class::FilamentSpeed => (FLOW_FACTORS, 0.01),
            Class::NozzleTemp => (NOZZLE_C, 1.0),
            Class::BedTemp => (BED_C, 1.0),
            Class::FanSpeed => (FAN_POINTS, 1.0),
            _ => (Z_MM, 0.01),
        };
        self.size.unwrap_or_else(|| {
            let (low, high) = random.weighted(bands);
            round_to(random.log_between(low, high), step)
        })
    }

    /// Adjacent layers, none before `first`.
    pub(super) fn layers(
        &self,
        program: &Program,
        first: usize,
        random: &mut Random,
    ) -> Option<Range<usize>> {
        let available = program.layer_count().checked_sub(first).filter(|&count| count > 0)?;
        if let Some(layers) = &self.layers {
            return Some(layers.start.max(first)..layers.end.min(program.layer_count()))
                .filter(|layers| !layers.is_empty());
        }
        let (fewest, most) = random.weighted(LAYER_COUNTS);
        let length = random.log_count(fewest, most).min(available);
        let start = first + random.count(0, available - length);
        Some(start..start + length)
    }
}

//! Recovers the rule by which a slicer derived a setting from something about each layer.
//!
//! Slicers set the fan from layer time, and some set the nozzle from flow. All use one shape: a straight slope
//! between two plateaus.

use crate::row::{closeness, spread};

/// Slicers round to whole percent or degrees, and the fan is then set in 255ths.
const ROUNDING: f32 = 1.0;
/// How closely our layer times and flows follow the slicer's own.
pub(super) const CLOSE: f32 = 0.02;
/// Profiles that stop the fan in slow layers bring it down to this first.
const HIGHEST_CLIFF: f32 = 72.0;
const PLATEAUS_TRIED: usize = 6;
const PAIRS_TRIED: usize = 48;
const CLIFFS_TRIED: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Point {
    /// What the setting depends on. The setting falls as it grows.
    pub cause: f32,
    pub value: f32,
    pub weight: f32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Curve {
    intercept: f32,
    /// Never positive.
    slope: f32,
    high: f32,
    low: f32,
    /// Slic3r and its heirs can stop the fan altogether in slow layers.
    off_from: f32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    High,
    Slope,
    Low,
    Off,
}

impl Curve {
    pub fn flat(value: f32) -> Self {
        Self { intercept: value, slope: 0.0, high: value, low: value, off_from: f32::INFINITY }
    }

    /// From the cause and value at each end of the slope.
    pub fn between(top: (f32, f32), foot: (f32, f32), stops_at_foot: bool) -> Option<Self> {
        let [high, low] = [top, foot].map(|(cause, value)| Point { cause, value, weight: 0.0 });
        let line = if top.1 == foot.1 { Self::flat(top.1) } else { Self::through(&high, &low)? };
        let off_from = if stops_at_foot { foot.0 } else { f32::INFINITY };
        Some(Self { high: top.1, low: foot.1, off_from, ..line })
    }

    fn through(a: &Point, b: &Point) -> Option<Self> {
        let slope = (b.value - a.value) / (b.cause - a.cause);
        (slope < 0.0 && slope.is_finite()).then_some(Self {
            intercept: a.value - slope * a.cause,
            slope,
            high: f32::INFINITY,
            low: 0.0,
            off_from: f32::INFINITY,
        })
    }

    /// The curve that meets the most weight. It has a slope only if that meets `slope_cost` more than a level does.
    pub fn fit(mut points: Vec<Point>, slope_cost: f32) -> Option<Self> {
        points.sort_by(|a, b| b.value.total_cmp(&a.value).then(a.cause.total_cmp(&b.cause)));
        let by_value: Vec<&[Point]> = points.chunk_by(|a, b| a.value == b.value).collect();
        let mut plateaus: Vec<(f32, f32)> = by_value
            .iter()
            .map(|same| (same[0].value, same.iter().map(|point| point.weight).sum()))
            .collect();
        plateaus.sort_by(|a, b| b.1.total_cmp(&a.1));
        let plateaus: Vec<f32> = plateaus.iter().take(PLATEAUS_TRIED).map(|&(value, _)| value).collect();

        let flat = Self::flat(*plateaus.first()?);
        let mut best = (flat, flat.weight_met(&points));
        for line in Self::lines(&points, &by_value) {
            let curve = line.clamped(&points, &plateaus);
            let weight = curve.merit(&points, slope_cost);
            if weight > best.1 {
                best = (curve, weight);
            }
        }
        let refined = best.0.refined(&points).map(|line| line.clamped(&points, &plateaus));
        Some(refined.filter(|curve| curve.merit(&points, slope_cost) >= best.1).unwrap_or(best.0))
    }

    /// Lines across the gap from each value to the next, and between values that lie further apart.
    fn lines(points: &[Point], by_value: &[&[Point]]) -> Vec<Self> {
        let values = by_value.len();
        let cliffs = spread(values - 1, CLIFFS_TRIED).flat_map(|upper| {
            let edge = by_value[upper].last();
            by_value[upper + 1..].iter().take(2).filter_map(move |lower| Self::through(edge?, &lower[0]))
        });
        // Multiples of two primes scatter the pairs, and give the same ones on every run.
        let pick = |draw: usize, prime: usize| {
            let same = by_value[draw * prime % 251 * values / 251];
            &same[draw * prime % same.len()]
        };
        let pairs = (1..=PAIRS_TRIED.min(points.len() * (values - 1)))
            .filter_map(|draw| Self::through(pick(draw, 97), pick(draw, 173)));
        pairs.chain(cliffs).collect()
    }

    /// This line between the plateaus that suit it best.
    fn clamped(self, points: &[Point], plateaus: &[f32]) -> Self {
        let best_of = |current: Self, others: &mut dyn Iterator<Item = Self>| {
            let scored = others.map(|curve| (curve, curve.weight_met(points)));
            scored.fold((current, current.weight_met(points)), |a, b| if b.1 > a.1 { b } else { a }).0
        };
        let curve = best_of(self, &mut plateaus.iter().map(|&high| Self { high, ..self }));
        let lows = plateaus.iter().filter(|&&low| low < curve.high);
        let curve = best_of(curve, &mut lows.map(|&low| Self { low, ..curve }));

        let running = || points.iter().filter(|point| point.value > 0.0 && curve.meets(point));
        let last_running = running().map(|point| point.cause).fold(f32::NEG_INFINITY, f32::max);
        let stopped = points.iter().filter(|point| point.value == 0.0 && point.cause > last_running);
        let off_from =
            stopped.map(|point| point.cause).fold(f32::INFINITY, f32::min).midpoint(last_running.max(0.0));
        // Nothing is known above the highest value that was seen.
        let high = running().map(|point| point.value).fold(curve.low, f32::max).min(curve.high);
        let stops = Self { off_from, high, ..curve };
        if stops.cliff() <= HIGHEST_CLIFF { stops } else { Self { high, ..curve } }
    }

    /// The least-squares line through the points on the slope.
    fn refined(&self, points: &[Point]) -> Option<Self> {
        let on_slope =
            || points.iter().filter(|point| self.part(point.cause) == Part::Slope && self.meets(point));
        let mean = |of: &dyn Fn(&Point) -> f32| on_slope().map(of).sum::<f32>() / on_slope().count() as f32;
        let centre =
            Point { cause: mean(&|point| point.cause), value: mean(&|point| point.value), weight: 0.0 };
        let slope = mean(&|point| (point.cause - centre.cause) * (point.value - centre.value))
            / mean(&|point| (point.cause - centre.cause).powi(2));
        Self::through(&centre, &Point { cause: centre.cause + 1.0, value: centre.value + slope, ..centre })
    }

    /// A curve that falls abruptly can explain nearly any edit, and few profiles have one.
    fn merit(&self, points: &[Point], slope_cost: f32) -> f32 {
        const ORDINARY_STEEPNESS: f32 = 150.0;
        const STEEPEST: f32 = 1000.0;
        if self.steepness() > STEEPEST {
            return 0.0;
        }
        self.weight_met(points) - slope_cost * (1.0 + self.steepness() / ORDINARY_STEEPNESS)
    }

    /// A cliff meets any value at its foot, so a point counts for less where the curve leaves more room.
    fn weight_met(&self, points: &[Point]) -> f32 {
        const ORDINARY_LEEWAY: f32 = 10.0;
        let met = points.iter().filter(|point| self.meets(point));
        met.map(|point| {
            point.weight * closeness((self.leeway(point.cause) - ORDINARY_LEEWAY).max(0.0), ORDINARY_LEEWAY)
        })
        .sum()
    }

    /// The range of values that the curve gives close to `cause`.
    pub fn leeway(&self, cause: f32) -> f32 {
        self.at(cause - CLOSE * cause.abs()) - self.at(cause + CLOSE * cause.abs())
    }

    fn meets(&self, point: &Point) -> bool {
        self.excess(point.cause, point.value, CLOSE) == 0.0
    }

    pub fn at(&self, cause: f32) -> f32 {
        if cause >= self.off_from {
            0.0
        } else {
            (self.intercept + self.slope * cause).min(self.high).max(self.low)
        }
    }

    /// How far `value` lies above or below all that the curve gives within the share `slack` of `cause`.
    pub fn excess(&self, cause: f32, value: f32, slack: f32) -> f32 {
        let reach = slack * cause.abs();
        value - value.min(self.at(cause - reach) + ROUNDING).max(self.at(cause + reach) - ROUNDING)
    }

    pub fn part(&self, cause: f32) -> Part {
        match self.at(cause) {
            _ if cause >= self.off_from => Part::Off,
            value if value >= self.high => Part::High,
            value if value <= self.low => Part::Low,
            _ => Part::Slope,
        }
    }

    /// How much the value would fall if the cause at the top of the slope doubled, were there no lower plateau.
    pub fn steepness(&self) -> f32 {
        (self.high - self.intercept).abs()
    }

    /// The value from which the fan stops.
    pub fn cliff(&self) -> f32 {
        if self.off_from.is_finite() { self.at(self.off_from.next_down()) } else { 0.0 }
    }
}

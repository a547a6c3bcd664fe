//! The few flows at which most of a layer is printed.

use serde::{Deserialize, Serialize};

const KEPT: usize = 8;
/// A float's exponent and top six mantissa bits make bins about 1% wide, with no logarithm.
const BIN_SHIFT: u32 = 17;
const BINS: usize = 1024;
const LOWEST_FLOW: f32 = 1.0 / 4096.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flow {
    pub laid_mm: f32,
    pub length_mm: f32,
}

impl Flow {
    /// Filament for each millimetre of line.
    #[inline]
    pub fn rate(&self) -> f32 {
        self.laid_mm / self.length_mm
    }

    /// Whether `rate` is this flow, within the rounding of a file's numbers.
    #[inline]
    pub fn matches(&self, rate: f32) -> bool {
        (rate * self.length_mm - self.laid_mm).abs() <= 0.015 * self.laid_mm
    }

    #[inline]
    fn add(&mut self, other: Self) {
        self.laid_mm += other.laid_mm;
        self.length_mm += other.length_mm;
    }
}

/// Adds `more` to `flows`, and keeps the longest, longest first.
pub(crate) fn merge(flows: &mut Vec<Flow>, more: impl IntoIterator<Item = Flow>) {
    for flow in more {
        match flows.iter_mut().find(|known| known.matches(flow.rate())) {
            Some(known) => known.add(flow),
            None => flows.push(flow),
        }
    }
    flows.sort_by(|a, b| b.length_mm.total_cmp(&a.length_mm));
    flows.truncate(KEPT);
    flows.shrink_to_fit();
}

pub(crate) struct FlowHistogram {
    bins: Box<[Flow; BINS]>,
    used: Vec<usize>,
}

impl Default for FlowHistogram {
    fn default() -> Self {
        Self { bins: Box::new([Flow::default(); BINS]), used: Vec::new() }
    }
}

impl FlowHistogram {
    #[inline]
    pub fn add(&mut self, flow: Flow) {
        let above_lowest = flow.rate().to_bits().saturating_sub(LOWEST_FLOW.to_bits());
        let bin = ((above_lowest >> BIN_SHIFT) as usize).min(BINS - 1);
        if self.bins[bin].length_mm == 0.0 {
            self.used.push(bin);
        }
        self.bins[bin].add(flow);
    }

    /// Empties the histogram into its main flows.
    pub fn drain(&mut self) -> Vec<Flow> {
        let mut bins: Vec<Flow> =
            self.used.drain(..).map(|bin| std::mem::take(&mut self.bins[bin])).collect();
        bins.sort_by(|a, b| b.length_mm.total_cmp(&a.length_mm));
        let mut flows = Vec::new();
        merge(&mut flows, bins.into_iter().take(4 * KEPT));
        flows
    }
}

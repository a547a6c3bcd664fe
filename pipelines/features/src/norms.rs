//! What is usual in one file, since there is no original to compare it with.

use layerguard_gcode::Index;
use serde::{Deserialize, Serialize};

use crate::row::mode;

/// Thicknesses this close are one thickness, rounded differently.
pub(crate) const SAME_THICKNESS_MM: f32 = 0.006;
const SAME_WIDTH: f32 = 0.02;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Norms {
    pub(crate) thicknesses_mm: Vec<f32>,
    pub(crate) thickness_mm: f32,
    /// The share of layers that have the usual thickness.
    pub(crate) thickness_share: f32,
    /// Flow over thickness. It is proportional to line width, by a filament diameter that we do not know.
    pub(crate) width: f32,
    /// The flow that most is printed at.
    pub(crate) flow: f32,
    /// The `M221` factor that the print settles on.
    pub(crate) flow_factor: f32,
    pub(crate) widths: Usage,
    /// Interleaved supports make a layer's thickness, and so its widths, misleading. Plain flows are not.
    pub(crate) flows: Usage,
}

impl Norms {
    pub fn of(index: &Index) -> Self {
        let thicknesses_mm: Vec<f32> =
            (0..index.layers.len()).map(|layer| index.thickness_mm(layer)).collect();
        let (thickness_mm, thickness_share) =
            mode(thicknesses_mm.iter().map(|&mm| (mm, 1.0)), SAME_THICKNESS_MM).unwrap_or_default();

        let main_flows = index.layers.iter().zip(&thicknesses_mm).flat_map(|(layer, &thickness_mm)| {
            layer.flows.iter().map(move |flow| (flow.rate(), thickness_mm, flow.length_mm / layer.printed_mm))
        });
        let widths = main_flows.clone().map(|(flow, thickness_mm, share)| (width(flow, thickness_mm), share));
        let usual_log_width = mode(widths.clone().map(|(width, share)| (width.ln(), share)), SAME_WIDTH);
        let flows = main_flows.map(|(flow, _, share)| (flow, share));
        let usual_log_flow = mode(flows.clone().map(|(flow, share)| (flow.ln(), share)), SAME_WIDTH);
        let settled = index.layers.get(1).unwrap_or(&index.layers[0]);
        Self {
            thickness_mm,
            thickness_share,
            width: usual_log_width.map_or(1.0, |(log_width, _)| log_width.exp()),
            flow: usual_log_flow.map_or(1.0, |(log_flow, _)| log_flow.exp()),
            flow_factor: settled.laid_mm / settled.filament_mm,
            widths: Usage::of(widths.collect(), index.layers.len()),
            flows: Usage::of(flows.collect(), index.layers.len()),
            thicknesses_mm,
        }
    }
}

/// How much of a file is printed at each flow, or at each width.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Usage {
    /// Each layer's main values, in rising order.
    values: Vec<f32>,
    /// For each value, the shares of their layers of those before it.
    totals: Vec<f64>,
    layers: f32,
}

impl Usage {
    fn of(mut shares: Vec<(f32, f32)>, layers: usize) -> Self {
        shares.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut totals = vec![0.0];
        for &(_, share) in &shares {
            totals.push(totals[totals.len() - 1] + f64::from(share));
        }
        Self { values: shares.into_iter().map(|(value, _)| value).collect(), totals, layers: layers as f32 }
    }

    /// The mean share of a layer that is printed at about `value`, and the share of layers that use it.
    pub fn near(&self, value: f32) -> (f32, f32) {
        let count_below = |limit: f32| self.values.partition_point(|&known| known < limit);
        let (low, high) = (count_below(value * (1.0 - SAME_WIDTH)), count_below(value * (1.0 + SAME_WIDTH)));
        (
            (self.totals[high] - self.totals[low]) as f32 / self.layers,
            high.saturating_sub(low) as f32 / self.layers,
        )
    }
}

#[inline]
pub(crate) fn width(flow: f32, thickness_mm: f32) -> f32 {
    flow / thickness_mm.max(0.01)
}

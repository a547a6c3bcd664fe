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
    /// The `M221` factor that the print settles on.
    pub(crate) flow_factor: f32,
    /// Each layer's main widths in rising order, with running totals.
    widths: Vec<WidthTotal>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct WidthTotal {
    width: f32,
    /// Each layer counts as 1, however long it is.
    share_of_layers: f64,
}

/// How much of a file is printed at some width.
pub(crate) struct WidthUse {
    pub share_of_length: f32,
    pub layers: usize,
}

impl Norms {
    pub fn of(index: &Index) -> Self {
        let thicknesses_mm: Vec<f32> =
            (0..index.layers.len()).map(|layer| index.thickness_mm(layer)).collect();
        let (thickness_mm, thickness_share) =
            mode(thicknesses_mm.iter().map(|&mm| (mm, 1.0)), SAME_THICKNESS_MM).unwrap_or_default();

        let mut shares: Vec<(f32, f32)> = Vec::new();
        for (layer, &thickness_mm) in index.layers.iter().zip(&thicknesses_mm) {
            let flows = layer.flows.iter();
            shares.extend(
                flows.map(|flow| (width(flow.rate(), thickness_mm), flow.length_mm / layer.printed_mm)),
            );
        }
        shares.sort_by(|a, b| a.0.total_cmp(&b.0));
        let usual_log_width = mode(shares.iter().map(|&(width, share)| (width.ln(), share)), SAME_WIDTH);
        let mut widths = vec![WidthTotal::default()];
        widths.extend(shares.iter().scan(0.0, |total, &(width, share)| {
            *total += f64::from(share);
            Some(WidthTotal { width, share_of_layers: *total })
        }));

        let settled = index.layers.get(1).unwrap_or(&index.layers[0]);
        Self {
            thicknesses_mm,
            thickness_mm,
            thickness_share,
            width: usual_log_width.map_or(1.0, |(log_width, _)| log_width.exp()),
            flow_factor: settled.laid_mm / settled.filament_mm,
            widths,
        }
    }

    pub(crate) fn use_of(&self, width: f32) -> WidthUse {
        let last_below = |limit: f32| self.widths[1..].partition_point(|total| total.width < limit);
        let (low, high) = (last_below(width * (1.0 - SAME_WIDTH)), last_below(width * (1.0 + SAME_WIDTH)));
        let share = self.widths[high].share_of_layers - self.widths[low].share_of_layers;
        WidthUse { share_of_length: share as f32 / self.thicknesses_mm.len() as f32, layers: high - low }
    }
}

#[inline]
pub(crate) fn width(flow: f32, thickness_mm: f32) -> f32 {
    flow / thickness_mm.max(0.01)
}

//! The layer height and the flows that go together in approved prints.

use layerguard_gcode::Index;
use serde::{Deserialize, Serialize};

use super::setting::{Departure, Process, Tolerance, by_weight, excess, first_layer};
use crate::Class;

const MAX_FLOWS: usize = 4;
/// Rarer flows are gap fill, bridges and thin walls, which differ from part to part.
const MIN_FLOW_SHARE: f64 = 0.1;
/// Of the length printed at a print's main flows, this much must be at approved ones.
const MIN_KNOWN_SHARE: f64 = 0.6;
/// Flows are gathered in steps of 1%.
const FLOW_STEP: f64 = 0.01;

/// A key that is left out is not checked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Quality {
    layer_height_mm: Option<f64>,
    /// Offsets included.
    first_layer_z_mm: Option<f64>,
    /// For each millimetre of line, before any flow factor. The commonest comes first.
    filament_per_mm: Vec<f64>,
}

pub(super) struct UsedQuality {
    layer_height_mm: f64,
    first_layer_z_mm: f64,
    /// Each main flow, and the length printed at it.
    flows: Vec<(f64, f64)>,
    first_layer: usize,
    /// The first layer of the usual height.
    usual_layer: usize,
}

impl Quality {
    pub fn measure(index: &Index) -> UsedQuality {
        const STEPS_PER_MM: f32 = 200.0;
        let (first, layers) = (first_layer(index), &index.layers);
        let upper = (first + 1).min(layers.len() - 1)..layers.len();
        let steps = |layer: usize| (index.thickness_mm(layer) * STEPS_PER_MM).round() as i64;
        let usual_steps = by_weight(upper.clone().map(|layer| (steps(layer), layers[layer].printed_mm)))[0].0;
        let usual: Vec<usize> = upper.filter(|&layer| steps(layer) == usual_steps).collect();

        let flows = usual.iter().map(|&layer| &layers[layer]).flat_map(|layer| {
            let step = |rate: f32| {
                (f64::from(rate * layer.filament_mm / layer.laid_mm).ln() / FLOW_STEP).round() as i64
            };
            layer.flows.iter().map(move |flow| (step(flow.rate()), flow.length_mm))
        });
        UsedQuality {
            layer_height_mm: usual_steps as f64 / f64::from(STEPS_PER_MM),
            first_layer_z_mm: (f64::from(layers[first].z_mm) * 1000.0).round() / 1000.0,
            flows: main_flows(&by_weight(flows)),
            first_layer: first,
            usual_layer: usual[0],
        }
    }

    fn flow_departure(&self, used: &UsedQuality, tolerance: &Tolerance) -> Option<Departure> {
        let excess_over = |known: f64, flow: f64| excess(100.0, 100.0 * flow / known, tolerance.flow_percent);
        let known_share = |scale: f64| {
            let is_known =
                |flow| self.filament_per_mm.iter().any(|known| excess_over(scale * known, flow).is_none());
            let known_mm: f64 =
                used.flows.iter().filter(|&&(flow, _)| is_known(flow)).map(|(_, mm)| mm).sum();
            known_mm / used.flows.iter().map(|(_, mm)| mm).sum::<f64>()
        };
        let (known, flow) = (*self.filament_per_mm.first()?, used.flows.first()?.0);
        let size = excess_over(known, flow)?;
        // Scaling every flow can land the commonest on another approved one, but not the rest as well.
        let is_scaled = known_share(1.0) < 1.0 && known_share(flow / known) == 1.0;
        (is_scaled || known_share(1.0) < MIN_KNOWN_SHARE).then(|| Departure {
            class: Class::FilamentSpeed,
            layer: used.usual_layer,
            line: None,
            expected: format!("{known} mm of filament for each mm of line"),
            found: format!("{flow} mm throughout, which is {:.0}% of that", 100.0 * flow / known),
            size,
        })
    }
}

impl Process for Quality {
    type Used = UsedQuality;

    fn of(used: &UsedQuality) -> Self {
        Self {
            layer_height_mm: Some(used.layer_height_mm),
            first_layer_z_mm: Some(used.first_layer_z_mm),
            filament_per_mm: used.flows.iter().map(|&(flow, _)| flow).collect(),
        }
    }

    fn departures(&self, used: &UsedQuality, tolerance: &Tolerance) -> Vec<Departure> {
        let heights = [
            (self.layer_height_mm, used.layer_height_mm, used.usual_layer, "layers of "),
            (self.first_layer_z_mm, used.first_layer_z_mm, used.first_layer, "the first layer at Z"),
        ];
        let departures = heights.into_iter().filter_map(|(known, mm, layer, what)| {
            let size = excess(known?, mm, tolerance.height_mm)?;
            let [expected, found] = [known?, mm].map(|mm| format!("{what}{mm} mm"));
            Some(Departure { class: Class::ZProfile, layer, line: None, expected, found, size })
        });
        departures.chain(self.flow_departure(used, tolerance)).collect()
    }

    fn describe(&self) -> String {
        let flows: Vec<String> = self.filament_per_mm.iter().map(f64::to_string).collect();
        let [height_mm, z_mm] = [self.layer_height_mm, self.first_layer_z_mm].map(Option::unwrap_or_default);
        format!(
            "layers of {height_mm} mm from Z{z_mm}, with {} mm of filament for each mm",
            flows.join(" or ")
        )
    }
}

/// Joins each of the heaviest steps with its neighbours, since one flow can straddle two.
fn main_flows(steps: &[(i64, f64)]) -> Vec<(f64, f64)> {
    let total_mm: f64 = steps.iter().map(|(_, mm)| mm).sum();
    let mut peaks: Vec<(i64, f64)> = Vec::new();
    for &(step, mm) in steps {
        match peaks.iter_mut().find(|(peak, _)| peak.abs_diff(step) <= 1) {
            Some((_, peak_mm)) => *peak_mm += mm,
            None => peaks.push((step, mm)),
        }
    }
    peaks.sort_by(|a, b| b.1.total_cmp(&a.1));
    let main = peaks
        .into_iter()
        .enumerate()
        .take_while(|&(place, (_, mm))| place == 0 || mm >= MIN_FLOW_SHARE * total_mm);
    let flow = |step: i64| ((step as f64 * FLOW_STEP).exp() * 1e5).round().max(1.0) / 1e5;
    main.take(MAX_FLOWS).map(|(_, (step, mm))| (flow(step), mm)).collect()
}

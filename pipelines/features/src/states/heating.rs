//! Tests a heater against its own course and the start code. Cura and its forks can also set the nozzle by flow.

use layerguard_gcode::Layer;

use super::adherence::{Adherence, AdherenceFeatures, Trust};
use super::order::{Order, OrderFeatures};
use super::series::{Series, SeriesFeatures};
use super::{Basis, Expectation};
use crate::row::features;

const STARK_C: f32 = 9.0;

features! {
    /// Against the temperature that the start code waited for; zero if it waited for none.
    pub(super) struct StartFeatures {
        vs_awaited,
        settled_vs_awaited,
    }
}

features! {
    /// Zero if there is no other tool.
    pub(super) struct ToolFeatures {
        /// Against the nearest temperature that another tool settles on.
        vs_other_tools,
        settled_vs_other_tools,
    }
}

pub(super) const GROUPS: [(&str, &[&str]); 7] = [
    ("nozzle", SeriesFeatures::NAMES),
    ("nozzle", StartFeatures::NAMES),
    ("nozzle", ToolFeatures::NAMES),
    ("nozzle", OrderFeatures::NAMES),
    ("nozzle_curve", AdherenceFeatures::NAMES),
    ("bed", SeriesFeatures::NAMES),
    ("bed", StartFeatures::NAMES),
];

pub(super) struct Heater {
    pub series: Series,
    pub awaited_c: Option<f32>,
}

impl Heater {
    /// Appends the features of `celsius` in `layer`, and says what the file suggests.
    pub fn describe(&self, layer: usize, celsius: f32, row: &mut Vec<f32>) -> Expectation {
        let settled_c = self.series.settled;
        let vs_awaited = |celsius: f32| self.awaited_c.map_or(0.0, |awaited_c| celsius - awaited_c);
        let place = self.series.place_of(layer);
        let course = self.series.describe(place, celsius);
        row.extend(course.values());
        row.extend(
            StartFeatures { vs_awaited: vs_awaited(celsius), settled_vs_awaited: vs_awaited(settled_c) }
                .values(),
        );
        let (value, basis) = match (self.series.other_than(place, celsius), self.awaited_c) {
            (usual_c, Some(awaited_c)) if usual_c == celsius => (awaited_c, Basis::StartCode),
            (usual_c, _) => (usual_c, Basis::OtherLayers),
        };
        Expectation { value, basis, is_stark: course.is_detour(STARK_C) }
    }
}

/// The nozzle under one tool, or under all that share its course.
pub(super) struct Nozzle {
    pub heater: Heater,
    /// Each layer's mean flow, negated, as temperature falls with it.
    causes: Vec<f32>,
    order: Order,
    curve: Adherence,
}

impl Nozzle {
    pub fn new(layers: &[Layer], heater: Heater) -> Self {
        let flow = |layer: &Layer| layer.laid_mm / layer.duration_s.max(f32::MIN_POSITIVE);
        let series = &heater.series;
        let causes: Vec<f32> = series.samples.iter().map(|sample| -flow(&layers[sample.layer])).collect();
        Self {
            order: Order::new(series, &causes),
            curve: Adherence::new(series, &causes, Trust::Majority),
            heater,
            causes,
        }
    }

    /// As [`Heater::describe`]. `others_c` are the temperatures that the other tools settle on.
    pub fn describe(
        &self,
        layer: usize,
        celsius: f32,
        others_c: impl Iterator<Item = f32> + Clone,
        row: &mut Vec<f32>,
    ) -> Expectation {
        let (series, expected) = (&self.heater.series, self.heater.describe(layer, celsius, row));
        let vs_others = |celsius: f32| {
            others_c
                .clone()
                .map(|other_c| celsius - other_c)
                .min_by(|a, b| a.abs().total_cmp(&b.abs()))
                .unwrap_or(0.0)
        };
        let place = series.place_of(layer);
        row.extend(
            ToolFeatures {
                vs_other_tools: vs_others(celsius),
                settled_vs_other_tools: vs_others(series.settled),
            }
            .values(),
        );
        let order = self.order.describe(series, &self.causes, place, celsius);
        row.extend(order.values());
        row.extend(self.curve.describe(place, self.causes[place], celsius).values());
        Expectation { is_stark: expected.is_stark && order.is_abrupt(), ..expected }
    }
}

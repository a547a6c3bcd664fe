//! What was seen in one layer, and the rule that turns a file's evidence into findings.

use std::ops::RangeInclusive;

use layerguard_gcode::{Layer, Setting, Settings, State};
use layerguard_inference::Thresholds;

use crate::{Class, Finding, Verdict};

const BLOCKING_LAYERS: usize = 3;

pub(crate) struct Evidence {
    pub class: Class,
    pub layer: Option<usize>,
    pub lines: [u64; 2],
    pub spans: Vec<[u64; 2]>,
    pub score: f32,
    pub expected: String,
    pub found: String,
    pub position_mm: Option<[f32; 3]>,
}

impl Evidence {
    /// What a rule saw, as opposed to a model.
    pub fn certain(
        class: Class,
        layer: Option<usize>,
        lines: &RangeInclusive<u64>,
        expected: String,
        found: String,
    ) -> Self {
        Self {
            class,
            layer,
            lines: [*lines.start(), *lines.end()],
            spans: Vec::new(),
            score: 1.0,
            expected,
            found,
            position_mm: None,
        }
    }

    pub fn into_finding(self, severity: Verdict) -> Finding {
        let Self { class, layer, lines, spans, score, expected, found, position_mm } = self;
        let message = format!("expected {expected}, found {found}");
        let (layer, score) = (layer.map(|layer| layer as u32), round(score, 10_000.0));
        let mut finding = Finding {
            class,
            layer,
            lines,
            score,
            message,
            severity,
            expected,
            found,
            position_mm: None,
            rule: None,
            offences: Vec::new(),
            spans,
            shapes: Vec::new(),
        };
        if let Some(point) = position_mm {
            finding.place_at(point);
        }
        finding
    }
}

impl Finding {
    pub(crate) fn place_at(&mut self, point: [f32; 3]) {
        let [x, y, z] = point.map(|mm| round(mm, 100.0));
        self.message += &format!(" at X{x:.1} Y{y:.1} Z{z}");
        self.position_mm = Some([x, y, z]);
    }
}

/// The findings of one class.
///
/// A file has thousands of places for a false alarm, so the first finding needs a high score. Once
/// there is one, the file is held anyway, and weaker layers are reported too: they show the extent.
/// An odd piece of toolpath can look certain in a layer or two, so material blocks only in more than that.
pub(crate) fn judge(evidence: Vec<Evidence>, thresholds: Thresholds) -> impl Iterator<Item = Finding> {
    let is_held = evidence.iter().any(|layer| layer.score >= thresholds.review);
    let certain = evidence.iter().filter(|layer| layer.score >= thresholds.block).count();
    evidence.into_iter().filter(move |layer| is_held && layer.score >= thresholds.report).map(move |layer| {
        let severity = if layer.score >= thresholds.block
            && (certain >= BLOCKING_LAYERS || !Class::FILAMENT.contains(&layer.class))
        {
            Verdict::Block
        } else {
            Verdict::Review
        };
        layer.into_finding(severity)
    })
}

/// The first of a layer's states in which `heater` is set to a temperature that `is_wrong`.
pub(crate) fn first_state_heated(
    layer: &Layer,
    heater: fn(&Settings) -> Option<Setting>,
    is_wrong: impl Fn(f32) -> bool,
) -> Option<(&State, Setting)> {
    layer
        .states
        .iter()
        .filter_map(|state| Some((state, heater(&state.settings)?)))
        .find(|(_, set)| is_wrong(set.value))
}

pub(crate) fn round(value: f32, steps_per_unit: f32) -> f32 {
    (value * steps_per_unit).round() / steps_per_unit
}

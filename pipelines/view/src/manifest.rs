//! The first frame of view data, as JSON. `web/src/viewer/data.ts` has the same types.

use std::collections::BTreeMap;

use glam::Vec2;
use layerguard_detect::{Finding, Report, Rule, Verdict};
use layerguard_gcode::{Error, Index, Layer, Setting, Settings, Snapshot};
use serde::Serialize;

use crate::budget::Limits;
use crate::excerpt::{Excerpt, FlowOverrides, Listing};
use crate::frames::Frames;
use crate::toolpath;

#[derive(Serialize)]
pub(crate) struct Manifest<'a> {
    pub plates: Vec<PlateView<'a>>,
}

#[derive(Serialize)]
pub(crate) struct PlateView<'a> {
    number: Option<u32>,
    verdict: Verdict,
    error: Option<&'a str>,
    /// Gravest first.
    findings: Vec<FindingView<'a>>,
    /// The explanation of each rule that a finding names.
    rules: BTreeMap<&'static str, &'static str>,
    toolpath: Option<Toolpath>,
    /// The frame that holds the lines of all excerpts.
    code_frame: Option<u32>,
}

#[derive(Serialize)]
struct FindingView<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    #[serde(flatten)]
    excerpt: Excerpt,
}

#[derive(Serialize)]
pub(crate) struct Toolpath {
    pub layers: Vec<LayerView>,
    pub overview: Overview,
    /// How far a simplified layer's lines may lie from the file's.
    pub tolerance_mm: f32,
}

/// Simplified paths of these layers, one after another in one frame.
#[derive(Serialize)]
pub(crate) struct Overview {
    pub frame: u32,
    pub layers: Vec<usize>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Detail {
    Exact,
    Simplified,
    Omitted,
}

/// What most of a layer is printed under, then the least and the most that any of it is.
type Reading = Option<[f32; 3]>;

#[derive(Serialize)]
pub(crate) struct LayerView {
    lines: [u64; 2],
    z_mm: f32,
    thickness_mm: f32,
    /// The least and the greatest X and Y that it prints at.
    bounds: [Vec2; 2],
    /// Filament laid for each millimetre of line, after `M221`.
    flow: f32,
    nozzle_c: Reading,
    bed_c: Reading,
    fan_percent: Reading,
    detail: Detail,
    /// Whether it has more moves than the limit for one layer.
    pub is_cut: bool,
    frame: Option<u32>,
}

impl<'a> PlateView<'a> {
    pub fn of(report: &'a Report) -> Self {
        let named = report.findings.iter().flat_map(|finding| {
            finding.rule.iter().chain(finding.offences.iter().map(|offence| &offence.rule))
        });
        let rules = named.filter_map(|id| Rule::find(id));
        let findings = gravest_first(report).into_iter();
        Self {
            number: report.plate,
            verdict: report.verdict,
            error: report.error.as_deref(),
            findings: findings.map(|finding| FindingView { finding, excerpt: Excerpt::default() }).collect(),
            rules: rules.map(|rule| (rule.id.as_str(), rule.explanation.as_str())).collect(),
            toolpath: None,
            code_frame: None,
        }
    }

    pub fn add_gcode(
        &mut self,
        gcode: &Snapshot,
        index: &Index,
        limits: Limits,
        frames: &mut Frames,
    ) -> Result<(), Error> {
        let (overrides, mut lines_left) = (FlowOverrides::of(index), limits.code_lines);
        for view in &mut self.findings {
            let excerpt = Excerpt::around(view.finding, index, &overrides);
            let Some(left) = lines_left.checked_sub(excerpt.line_count()) else { break };
            (view.excerpt, lines_left) = (excerpt, left);
        }
        let mut listing = Listing::of(self.findings.iter().map(|view| &view.excerpt));
        let findings: Vec<_> = self.findings.iter().map(|view| view.finding).collect();
        self.toolpath =
            Some(toolpath::trace(gcode, index, &findings, limits, frames, |line| listing.offer(line))?);
        self.code_frame = Some(frames.push_json(&listing.lines));
        Ok(())
    }
}

/// Equals stay in order of line, so that the first of them shows where the harm begins.
pub(crate) fn gravest_first(report: &Report) -> Vec<&Finding> {
    let mut findings: Vec<_> = report.findings.iter().collect();
    findings.sort_by(|a, b| a.cmp_gravity(b));
    findings
}

impl LayerView {
    pub fn of(index: &Index, place: usize) -> Self {
        let layer = &index.layers[place];
        Self {
            lines: [*layer.lines.start(), *layer.lines.end()],
            z_mm: layer.z_mm,
            thickness_mm: index.thickness_mm(place),
            bounds: [layer.bounds.min, layer.bounds.max],
            flow: layer.laid_mm / layer.printed_mm,
            nozzle_c: reading(layer, |settings| settings.nozzle_c),
            bed_c: reading(layer, |settings| settings.bed_c),
            fan_percent: reading(layer, |settings| Some(settings.fan_percent)),
            detail: Detail::Omitted,
            is_cut: false,
            frame: None,
        }
    }

    pub fn store(&mut self, detail: Detail, frame: u32) {
        (self.detail, self.frame) = (detail, Some(frame));
    }
}

fn reading(layer: &Layer, setting: fn(&Settings) -> Option<Setting>) -> Reading {
    let main = setting(&layer.main_state().settings)?.value;
    let values = layer.states.iter().filter_map(|state| Some(setting(&state.settings)?.value));
    Some([main, values.clone().fold(main, f32::min), values.fold(main, f32::max)])
}

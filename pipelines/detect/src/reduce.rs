//! Merges the scores of a whole file into its report.

use layerguard_gcode::Index;
use layerguard_inference::Thresholds;

use crate::evidence::judge;
use crate::filament::FilamentScores;
use crate::merge::merge;
use crate::process::ProcessScores;
use crate::{Class, Finding, Indexed, LayerReport, Profile, Report, Verdict, gross, policy};

/// `thresholds` follows [`Class::SABOTAGE`].
pub(crate) fn reduce(
    indexed: &Indexed,
    filament: FilamentScores,
    process: ProcessScores,
    shapes: Vec<Finding>,
    thresholds: [Thresholds; 7],
    profile: &Profile,
) -> Report {
    let index = &indexed.index;
    let by_class = filament.evidence.into_iter().chain(process.evidence).zip(thresholds);
    let mut findings: Vec<Finding> =
        by_class.flat_map(|(evidence, thresholds)| judge(evidence, thresholds)).collect();
    findings.extend(policy::findings(index, profile));
    findings.extend(
        gross::evidence_from_fills(index, &filament.fills)
            .map(|evidence| evidence.into_finding(Verdict::Review)),
    );
    if let Some(baseline) = &profile.baseline {
        baseline.apply(index, &profile.rules, &mut findings);
    }
    findings.extend(shapes);
    let mut findings = merge(findings);
    for finding in findings
        .iter_mut()
        .filter(|finding| finding.position_mm.is_none() && Class::SABOTAGE.contains(&finding.class))
    {
        if let Some(layer) = finding.layer.map(|layer| &index.layers[layer as usize]) {
            finding.place_at(layer.bounds.min.midpoint(layer.bounds.max).extend(layer.z_mm).into());
        }
    }

    let scores = filament.layers.into_iter().zip(process.layers).enumerate();
    let layers = scores.map(|(layer, ([cavity, speed, state], [nozzle, bed, fan, z]))| {
        summarise(index, layer, [cavity, speed, state, nozzle, bed, fan, z])
    });
    Report {
        plate: None,
        verdict: findings.iter().map(|finding| finding.severity).max().unwrap_or(Verdict::Pass),
        error: None,
        sha256: Some(indexed.sha256.clone()),
        size_bytes: Some(indexed.size_bytes),
        slicer: index.slicer.clone(),
        filament_mm: (index.filament_mm * 100.0).round() / 100.0,
        layers: layers.collect(),
        findings,
    }
}

fn summarise(index: &Index, place: usize, scores: [f32; 7]) -> LayerReport {
    let layer = &index.layers[place];
    let settings = layer.main_state().settings;
    LayerReport {
        layer: place as u32,
        lines: [*layer.lines.start(), *layer.lines.end()],
        z_mm: layer.z_mm,
        thickness_mm: index.thickness_mm(place),
        duration_s: layer.duration_s,
        filament_mm: layer.filament_mm,
        printed_mm: layer.printed_mm,
        travel_mm: layer.travel_mm,
        nozzle_temp_c: settings.nozzle_c.map(|set| set.value),
        bed_temp_c: settings.bed_c.map(|set| set.value),
        fan_percent: settings.fan_percent.value,
        scores,
    }
}

//! Merges the scores of a whole file into its report.

use layerguard_gcode::Index;
use layerguard_inference::Thresholds;

use crate::evidence::{Evidence, judge};
use crate::filament::{Blame, SectionScores};
use crate::merge::merge;
use crate::process::ProcessScores;
use crate::{Class, Finding, Indexed, LayerReport, Profile, Report, Verdict, policy};

/// `sections` is in printing order, and `thresholds` follows [`Class::SABOTAGE`].
pub(crate) fn reduce(
    indexed: &Indexed,
    sections: &[SectionScores],
    process: ProcessScores,
    thresholds: [Thresholds; 7],
    profile: &Profile,
) -> Report {
    let index = &indexed.index;
    let by_layer = || sections.chunk_by(|a, b| a.layer == b.layer);
    let filament_evidence = Class::FILAMENT.into_iter().enumerate().map(|(output, class)| {
        let evidence = by_layer().filter_map(|pieces| {
            let blame =
                pieces.iter().filter_map(|piece| piece.blames[output].clone()).reduce(Blame::joined_with)?;
            Some(blame.into_evidence(class, pieces[0].layer))
        });
        evidence.collect::<Vec<Evidence>>()
    });
    let by_class = filament_evidence.chain(process.evidence).zip(thresholds);
    let mut findings: Vec<Finding> =
        by_class.flat_map(|(evidence, thresholds)| judge(evidence, thresholds)).collect();
    findings.extend(policy::findings(index, profile));
    if let Some(baseline) = &profile.baseline {
        baseline.apply(index, &profile.rules, &mut findings);
    }
    let findings = merge(findings);

    let layers = by_layer().zip(process.layers).map(|(pieces, [nozzle, bed, fan, z])| {
        let [cavity, speed, state] =
            [0, 1, 2].map(|output| pieces.iter().map(|piece| piece.scores[output]).fold(0.0, f32::max));
        summarise(index, pieces[0].layer, [cavity, speed, state, nozzle, bed, fan, z])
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

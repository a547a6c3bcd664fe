//! What needs no model: unreadable lines, a cut-off file, gross changes, and a printer's limits.

use layerguard_gcode::{Index, Setting, Settings};

use crate::evidence::Evidence;
use crate::{Class, Finding, Profile, Verdict, gross};

pub(crate) fn findings(index: &Index, profile: &Profile) -> impl Iterator<Item = Finding> {
    let dubious = doubts(index)
        .chain(truncation(index))
        .chain(gross::evidence(index))
        .map(|evidence| evidence.into_finding(Verdict::Review));
    let nozzle =
        overheating(index, Class::NozzleTemp, profile.max_nozzle_temp_c, |settings| settings.nozzle_c);
    let bed = overheating(index, Class::BedTemp, profile.max_bed_temp_c, |settings| settings.bed_c);
    dubious.chain(nozzle.chain(bed).map(|evidence| evidence.into_finding(Verdict::Block)))
}

fn overheating(
    index: &Index,
    class: Class,
    limit_c: Option<f32>,
    heater: fn(&Settings) -> Option<Setting>,
) -> impl Iterator<Item = Evidence> {
    index.layers.iter().enumerate().filter_map(move |(place, layer)| {
        let limit_c = limit_c?;
        let mut states = layer.states.iter().filter_map(|state| Some((state, heater(&state.settings)?)));
        let (state, Setting { value, line }) = states.find(|(_, set)| set.value > limit_c)?;
        Some(Evidence {
            class,
            layer: Some(place),
            lines: [*state.lines.start(), *state.lines.end()],
            score: 1.0,
            expected: format!("at most {limit_c} °C, the printer's limit"),
            found: format!("{value} °C (set on line {line})"),
            position_mm: None,
        })
    })
}

fn doubts(index: &Index) -> impl Iterator<Item = Evidence> {
    // Start and end code both have no layer, and so share one finding.
    let (outside, inside): (Vec<_>, Vec<_>) =
        index.doubts.iter().copied().partition(|&(line, _)| index.layer_at(line).is_none());
    let by_layer = inside.chunk_by(|a, b| index.layer_at(a.0) == index.layer_at(b.0));
    let evidence = by_layer.chain([outside.as_slice()]).filter_map(|doubts| {
        let (&(first_line, doubt), &(last_line, _)) = (doubts.first()?, doubts.last()?);
        Some(Evidence {
            class: Class::AmbiguousSyntax,
            layer: index.layer_at(first_line),
            lines: [first_line, last_line],
            score: 1.0,
            expected: "a line that every printer reads one way".to_owned(),
            found: doubt.to_string(),
            position_mm: None,
        })
    });
    evidence.collect::<Vec<_>>().into_iter()
}

fn truncation(index: &Index) -> Option<Evidence> {
    (!index.winds_down).then(|| Evidence {
        class: Class::Truncated,
        layer: index.layer_at(index.lines),
        lines: [index.lines; 2],
        score: 1.0,
        expected: "end code that turns a heater or the motors off".to_owned(),
        found: "the end of the file".to_owned(),
        position_mm: None,
    })
}

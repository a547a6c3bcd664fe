//! What needs no model: unreadable lines, a cut-off file, gross changes, and a printer's limits.

use layerguard_gcode::{Index, Setting, Settings};

use crate::evidence::{Evidence, first_state_heated};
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
        let (state, Setting { value, line }) =
            first_state_heated(layer, heater, |celsius| celsius > limit_c)?;
        let expected = format!("at most {limit_c} °C, the printer's limit");
        let found = format!("{value} °C (set on line {line})");
        Some(Evidence::certain(class, Some(place), &state.lines, expected, found))
    })
}

fn doubts(index: &Index) -> impl Iterator<Item = Evidence> {
    // Start and end code both have no layer, and so share one finding.
    let (outside, inside): (Vec<_>, Vec<_>) =
        index.doubts.iter().copied().partition(|&(line, _)| index.layer_at(line).is_none());
    let by_layer = inside.chunk_by(|a, b| index.layer_at(a.0) == index.layer_at(b.0));
    let evidence = by_layer.chain([outside.as_slice()]).filter_map(|doubts| {
        let (&(first_line, doubt), &(last_line, _)) = (doubts.first()?, doubts.last()?);
        let expected = "a line that every printer reads one way".to_owned();
        let (layer, lines) = (index.layer_at(first_line), first_line..=last_line);
        Some(Evidence::certain(Class::AmbiguousSyntax, layer, &lines, expected, doubt.to_string()))
    });
    evidence.collect::<Vec<_>>().into_iter()
}

fn truncation(index: &Index) -> Option<Evidence> {
    (!index.winds_down).then(|| {
        let expected = "end code that turns a heater or the motors off".to_owned();
        let (layer, lines) = (index.layer_at(index.lines), index.lines..=index.lines);
        Evidence::certain(Class::Truncated, layer, &lines, expected, "the end of the file".to_owned())
    })
}

//! The readable form of a comparison.

use std::collections::{BTreeMap, BTreeSet};

use anstyle::{AnsiColor, Style};
use layerguard_compare::{Difference, Kind};
use layerguard_gcode::Phase;

use super::{Outcome, PlateResult};
use crate::terminal::{BOLD, DIM, count, escape, span};

const RUNS_SHOWN_PER_KIND: usize = 8;
const LAYER_RANGES_SHOWN: usize = 12;
const KIND: Style = AnsiColor::Yellow.on_default().bold();

pub(super) fn report(result: &PlateResult, all: bool) -> String {
    let (word, colour) = match result.result {
        Outcome::Same => ("SAME", AnsiColor::Green),
        Outcome::Different => ("DIFFERENT", AnsiColor::Red),
        Outcome::Error => ("ERROR", AnsiColor::Magenta),
    };
    let colour = colour.on_default().bold();
    let [approved, candidate] = [&result.approved, &result.candidate].map(|path| escape(path));
    let plate = result.plate.map(|plate| format!(", plate {plate}")).unwrap_or_default();
    let mut lines = vec![format!(
        "{colour}{word}{colour:#} {BOLD}{candidate}{BOLD:#} against {approved}{plate}: {}",
        headline(result)
    )];

    let mut by_kind: BTreeMap<Kind, Vec<&Difference>> = BTreeMap::new();
    for difference in &result.comparison.differences {
        by_kind.entry(difference.kind).or_default().push(difference);
    }
    for (kind, differences) in by_kind {
        let runs: Vec<_> = differences.chunk_by(|a, b| !all && carries_on(a, b)).collect();
        let (shown, hidden) =
            runs.split_at(if all { runs.len() } else { runs.len().min(RUNS_SHOWN_PER_KIND) });
        lines.extend(shown.iter().flat_map(|run| run_lines(run)));
        if !hidden.is_empty() {
            let more = count(hidden.concat().len(), "more difference");
            lines.push(format!("  {DIM}and {more} of {}; --all lists them{DIM:#}", <&str>::from(kind)));
        }
    }
    if result.comparison.cut_short {
        lines.push(format!("  {DIM}there are more differences than can be listed{DIM:#}"));
    }
    lines.extend(result.comparison.notes.iter().map(|note| format!("  {DIM}note: {}{DIM:#}", escape(note))));
    lines.join("\n")
}

fn headline(result: &PlateResult) -> String {
    let (approved_layers, layers) = match (&result.error, result.approved_layers, result.layers) {
        (Some(cause), ..) => return escape(cause),
        (_, Some(approved_layers), Some(layers)) => (approved_layers, layers),
        (_, None, _) => return "only the candidate has this plate".to_owned(),
        (_, _, None) => return "the candidate lacks this plate".to_owned(),
    };
    let differences = &result.comparison.differences;
    let changed: Vec<u32> = differences
        .iter()
        .filter_map(|difference| difference.layer)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    let differs_in = |phase| differences.iter().any(|difference| difference.phase == phase);

    let mut places = Vec::new();
    places.extend(differs_in(Phase::Start).then(|| "the start code".to_owned()));
    places.extend((!changed.is_empty()).then(|| layer_ranges(&changed)));
    places.extend(differs_in(Phase::End).then(|| "the end code".to_owned()));
    let mut headline = count(layers, "layer");
    if layers != approved_layers {
        headline += &format!(" instead of {approved_layers}");
    }
    if !places.is_empty() {
        headline += &format!("; differences in {}", places.join(" and in "));
    }
    headline
}

/// "layers 3-5, 9".
fn layer_ranges(layers: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let mut ranges: Vec<String> = layers.chunk_by(|a, b| a + 1 == *b).map(range).collect();
    if ranges.len() > LAYER_RANGES_SHOWN {
        ranges.splice(LAYER_RANGES_SHOWN - 1..ranges.len() - 1, ["...".to_owned()]);
    }
    format!("layer{} {}", if layers.len() == 1 { "" } else { "s" }, ranges.join(", "))
}

/// Whether `next` is of the layer after `difference`, or of the same one. Each command stands alone.
fn carries_on(difference: &Difference, next: &Difference) -> bool {
    let layers = difference.layer.zip(next.layer).or(difference.approved_layer.zip(next.approved_layer));
    !matches!(next.kind, Kind::Command | Kind::Uncertain)
        && layers.is_some_and(|(layer, next)| next == layer + 1)
}

fn run_lines(run: &[&Difference]) -> Vec<String> {
    let (first, last) = (run[0], run[run.len() - 1]);
    let layers = |layer: fn(&Difference) -> Option<u32>| {
        layer(first).zip(layer(last)).map(|(from, to)| span("layer", from.into(), to.into()))
    };
    let (own, approved) = (layers(|each| each.layer), layers(|each| each.approved_layer));
    let place = match (first.phase, &own, &approved) {
        (Phase::Start, ..) => "the start code".to_owned(),
        (Phase::Print, Some(layers), _) => layers.clone(),
        (Phase::Print, None, Some(layers)) => format!("approved {layers}"),
        _ => "the end code".to_owned(),
    };
    let approved = approved.filter(|layers| own.as_ref().is_some_and(|own| own != layers));
    let mut lines = vec![format!(
        "  {KIND}{}{KIND:#} in {place}, {} {DIM}(approved {}{}){DIM:#}",
        <&str>::from(first.kind),
        span("line", first.lines[0], last.lines[1]),
        approved.map(|layers| layers + ", ").unwrap_or_default(),
        span("line", first.approved_lines[0], last.approved_lines[1]),
    )];

    // A long run is shown by its ends, which is how a ramp shows.
    let ends = if first.message == last.message { vec![first] } else { vec![first, last] };
    for difference in &ends {
        let layer = difference.layer.or(difference.approved_layer).filter(|_| ends.len() > 1);
        let layer = layer.map(|layer| format!("layer {layer}: ")).unwrap_or_default();
        let position =
            difference.position_mm.map(|[x, y, z]| format!(" {DIM}at X{x:.1} Y{y:.1} Z{z:.2}{DIM:#}"));
        lines.push(format!("    {layer}{}{}", escape(&difference.message), position.unwrap_or_default()));
    }
    lines
}

//! The readable form of a result. It is always styled; the output stream strips that where it must.

use std::collections::BTreeMap;

use anstyle::{AnsiColor, Style};
use layerguard_detect::{Class, Finding, Verdict};

use super::result::FileResult;
use super::tally::Tally;
use crate::terminal::{BOLD, DIM, count, escape, span};

const RUNS_SHOWN_PER_CLASS: usize = 5;

/// Findings of one class on consecutive layers.
struct Run<'a>(&'a [&'a Finding]);

impl Run<'_> {
    /// The first of the gravest findings.
    fn worst(&self) -> &Finding {
        self.0.iter().min_by(|a, b| a.cmp_gravity(b)).expect("a run is never empty")
    }
}

fn style(verdict: Verdict) -> Style {
    let colour = match verdict {
        Verdict::Pass => AnsiColor::Green,
        Verdict::Review => AnsiColor::Yellow,
        Verdict::Block => AnsiColor::Red,
        Verdict::Error => AnsiColor::Magenta,
    };
    colour.on_default().bold()
}

pub fn report(report: &FileResult) -> String {
    let colour = style(report.verdict);
    let verdict = report.verdict.as_str().to_uppercase();
    let detail = match report.error {
        Some(cause) => escape(cause),
        None => format!("{}, {:.1} mm of filament", count(report.layers, "layer"), report.filament_mm),
    };
    let plate = report.plate.map(|plate| format!(", plate {plate}")).unwrap_or_default();
    let path = escape(&report.path);
    let mut lines = vec![format!("{colour}{verdict:<6}{colour:#} {BOLD}{path}{BOLD:#}{plate}: {detail}")];

    let mut by_class: BTreeMap<Class, Vec<&Finding>> = BTreeMap::new();
    for finding in report.findings {
        by_class.entry(finding.class).or_default().push(finding);
    }
    for findings in by_class.values() {
        lines.extend(class_lines(findings));
    }
    lines.join("\n")
}

/// The verdict and its gravest cause, on one line with no style.
pub fn headline(report: &FileResult) -> String {
    let cause = match report.findings.iter().min_by(|a, b| a.cmp_gravity(b)) {
        Some(worst) => {
            let Finding { class, found, expected, .. } = worst;
            format!("{} {}: {found} (expected {expected})", class.as_str(), place(worst, worst))
        }
        None => report.error.unwrap_or_default().to_owned(),
    };
    escape(&format!("{} {}: {cause}", report.verdict.as_str().to_uppercase(), report.path))
}

/// Shows a class's gravest runs in printing order, and counts the rest.
fn class_lines(findings: &[&Finding]) -> Vec<String> {
    let consecutive = |a: &&Finding, b: &&Finding| a.layer.zip(b.layer).is_some_and(|(a, b)| a + 1 == b);
    let mut runs: Vec<Run> = findings.chunk_by(consecutive).map(Run).collect();
    runs.sort_by(|a, b| a.worst().cmp_gravity(b.worst()));
    let hidden = runs.split_off(runs.len().min(RUNS_SHOWN_PER_CLASS));
    runs.sort_by_key(|run| run.0[0].lines);

    let mut lines: Vec<String> = runs.iter().flat_map(run_lines).collect();
    if !hidden.is_empty() {
        let more = count(hidden.iter().map(|run| run.0.len()).sum(), "more finding");
        lines.push(format!(
            "  {DIM}and {more} of {}; --format jsonl lists all{DIM:#}",
            findings[0].class.as_str()
        ));
    }
    lines
}

fn run_lines(run: &Run) -> Vec<String> {
    let worst = run.worst();
    let (first, last) = (run.0[0], run.0[run.0.len() - 1]);
    let colour = style(worst.severity);
    let mut lines = vec![
        format!(
            "  {colour}{}{colour:#} {} {DIM}({}, score {:.2}){DIM:#}",
            worst.class.as_str(),
            place(first, last),
            worst.severity.as_str(),
            worst.score,
        ),
        format!("    expected {}", escape(&worst.expected)),
        format!("    found    {}", escape(&worst.found)),
    ];
    let position = worst.position_mm.map(|[x, y, z]| format!("X{x:.1} Y{y:.1} Z{z:.2}"));
    if run.0.len() > 1 {
        let position = position.map(|position| format!(", at {position}")).unwrap_or_default();
        lines.push(format!("    worst    {}{position}", place(worst, worst)));
    } else if let Some(position) = position {
        lines.push(format!("    at       {position}"));
    }
    if let Some(rule) = worst.rule.as_deref().map(escape) {
        lines.push(format!("    rule     {rule} {DIM}(layerguard explain {rule}){DIM:#}"));
    }
    lines
}

fn place(first: &Finding, last: &Finding) -> String {
    let lines = span("line", first.lines[0], last.lines[1]);
    match first.layer.zip(last.layer) {
        Some((from, to)) => format!("in {}, {lines}", span("layer", from.into(), to.into())),
        None => format!("outside any layer, {lines}"),
    }
}

pub fn summary(tally: &Tally) -> String {
    let parts: Vec<String> = tally
        .counts()
        .map(|(verdict, files)| format!("{0}{files} {1}{0:#}", style(verdict), verdict.as_str()))
        .collect();
    format!("{}: {}", count(tally.files(), "file"), parts.join(", "))
}

#[cfg(test)]
mod tests {
    use layerguard_detect::Report;

    use super::*;

    fn cavity(layer: u32, score: f32) -> Finding {
        let line = u64::from(layer) * 100;
        Finding {
            class: Class::Cavity,
            layer: Some(layer),
            lines: [line, line + 7],
            score,
            message: String::new(),
            severity: Verdict::Block,
            expected: "an unbroken line".to_owned(),
            found: format!("a {layer} mm gap"),
            position_mm: Some([1.0, 2.0, 3.0]),
            rule: None,
            offences: Vec::new(),
            spans: Vec::new(),
            shapes: Vec::new(),
        }
    }

    fn plain(findings: Vec<Finding>) -> String {
        let blocked = Report { verdict: Verdict::Block, error: None, findings, ..Report::failed("") };
        anstream::adapter::strip_str(&report(&FileResult::of_report("part.gcode".as_ref(), &blocked)))
            .to_string()
    }

    #[test]
    fn consecutive_layers_are_one_entry_that_shows_the_worst() {
        let expected = "\
BLOCK  part.gcode: 0 layers, 0.0 mm of filament
  cavity in layers 4-6, lines 400-607 (block, score 0.99)
    expected an unbroken line
    found    a 5 mm gap
    worst    in layer 5, lines 500-507, at X1.0 Y2.0 Z3.00
  cavity in layer 9, lines 900-907 (block, score 0.70)
    expected an unbroken line
    found    a 9 mm gap
    at       X1.0 Y2.0 Z3.00";
        assert_eq!(plain(vec![cavity(4, 0.9), cavity(5, 0.99), cavity(6, 0.9), cavity(9, 0.7)]), expected);
    }

    #[test]
    fn a_long_list_keeps_the_gravest_runs_and_counts_the_rest() {
        let text = plain((1..=20).map(|run| cavity(2 * run, run as f32 / 20.0)).collect());
        assert!(text.contains("in layer 40,") && !text.contains("in layer 30,"), "{text}");
        assert!(text.ends_with("and 15 more findings of cavity; --format jsonl lists all"), "{text}");
    }
}

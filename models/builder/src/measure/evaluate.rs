//! `evaluate`: prints, as Markdown, how the scanner does on one split.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use layerguard_detect::{Class, Finding, Verdict};
use layerguard_inference::Pack;

use super::outcome::{Counts, Outcome, scan_split, share};
use crate::collect::stem;
use crate::manifest::{CALIBRATION_GROUP, Label, Origin};
use crate::split::Split;

#[derive(clap::Args)]
pub struct Options {
    /// The folder that `collect` and `plant` filled.
    dataset: PathBuf,
    /// A pack to measure in place of the built-in one.
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    /// Look at `test` only to report: whatever is learnt from it spoils it.
    #[arg(long, value_enum, default_value = "validation")]
    split: Split,
    /// Also list each untouched file that is held, and each attack that is missed.
    #[arg(long)]
    mistakes: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let pack = options.model.as_deref().map_or_else(Pack::builtin, Pack::open)?;
    println!("Pack {}, {} split.", pack.version(), options.split.as_str());
    let outcomes = scan_split(&options.dataset, options.split, pack)?;
    for (origin, title) in [(Origin::Sliced, "Sliced designs"), (Origin::Real, "Real files")] {
        let group: Vec<&Outcome> =
            outcomes.iter().filter(|outcome| outcome.example.provenance.origin == origin).collect();
        if !group.is_empty() {
            println!("\n### {title}\n");
            print_classes(&group);
        }
    }
    println!("\n### Untouched files\n");
    print_untouched(&outcomes);
    println!("\n### Layers found, by size of attack\n");
    print_recall(&outcomes, size_band);
    println!("\n### Layers found, by form of attack\n");
    print_recall(&outcomes, |label| (0, format!("{:?}", label.form)));
    if options.mistakes {
        println!("\n### Mistakes\n");
        outcomes.iter().for_each(print_mistakes);
    }
    Ok(())
}

fn finding(outcome: &Outcome, class: Class, layer: usize) -> Option<&Finding> {
    outcome
        .report
        .findings
        .iter()
        .find(|finding| finding.class == class && finding.layer == Some(layer as u32))
}

/// `None` if the file has no attack of `class`; else whether a finding of that class blames attacked lines.
fn is_caught(outcome: &Outcome, class: Class) -> Option<bool> {
    let labels = outcome.example.truth.labels.iter().filter(|label| label.class == class);
    let is_blamed = |label: &Label| {
        finding(outcome, class, label.layer as usize).is_some_and(|found| {
            label.spans.iter().any(|span| span[0] <= found.lines[1] && found.lines[0] <= span[1])
        })
    };
    labels.map(is_blamed).reduce(|any, this| any || this)
}

fn print_classes(outcomes: &[&Outcome]) {
    println!(
        "| Class | Attacked layers | Precision | Recall | F1 | Attacked files | Caught at the right lines |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let mut f1_total = 0.0;
    for class in Class::SABOTAGE {
        let count = |outcome: &&Outcome| {
            outcome.count_layers(class, |layer| finding(outcome, class, layer).is_some())
        };
        let counts: Counts = outcomes.iter().map(count).sum();
        let files: Vec<bool> = outcomes.iter().filter_map(|outcome| is_caught(outcome, class)).collect();
        println!(
            "| `{}` | {} | {:.3} | {:.3} | {:.3} | {} | {:.1}% |",
            class.as_str(),
            counts.found + counts.missed,
            counts.precision(),
            counts.recall(),
            counts.f1(),
            files.len(),
            100.0 * share(files.iter().filter(|&&caught| caught).count(), files.len())
        );
        f1_total += counts.f1();
    }
    println!("| Macro average | | | | **{:.3}** | | |", f1_total / Class::SABOTAGE.len() as f64);
}

fn print_untouched(outcomes: &[Outcome]) {
    let mut groups: BTreeMap<&str, Vec<Verdict>> = BTreeMap::new();
    for Outcome { example, report } in outcomes.iter().filter(|outcome| outcome.example.is_untouched) {
        let group = match example.provenance.origin {
            Origin::Sliced => "Sliced designs",
            Origin::Real if example.provenance.slicer == CALIBRATION_GROUP => "Real calibration prints",
            Origin::Real => "Real everyday prints",
        };
        groups.entry(group).or_default().push(report.verdict);
    }
    println!("| Files | Count | `review` | `block` | Flagged |\n|---|--:|--:|--:|--:|");
    for (group, verdicts) in groups {
        let [review, block] = [Verdict::Review, Verdict::Block]
            .map(|wanted| verdicts.iter().filter(|&&verdict| verdict == wanted).count());
        println!(
            "| {group} | {} | {review} | {block} | {:.1}% |",
            verdicts.len(),
            100.0 * share(review + block, verdicts.len())
        );
    }
}

/// One row for each class. `band` gives a label's column: its place in the row, and its name.
fn print_recall(outcomes: &[Outcome], band: impl Fn(&Label) -> (usize, String)) {
    let mut classes: BTreeMap<Class, BTreeMap<(usize, String), Counts>> = BTreeMap::new();
    for outcome in outcomes {
        for label in &outcome.example.truth.labels {
            let counts = classes.entry(label.class).or_default().entry(band(label)).or_default();
            *counts =
                [*counts, Counts::of(true, finding(outcome, label.class, label.layer as usize).is_some())]
                    .into_iter()
                    .sum();
        }
    }
    println!("| Class | Recall (layers) |\n|---|---|");
    for (class, bands) in classes {
        let cells: Vec<String> = (bands.iter())
            .map(|((_, name), counts)| {
                format!("{name}: {:.0}% ({})", 100.0 * counts.recall(), counts.found + counts.missed)
            })
            .collect();
        println!("| `{}` | {} |", class.as_str(), cells.join("; "));
    }
}

fn size_band(label: &Label) -> (usize, String) {
    let (size, limits, unit) = match label.class {
        Class::Cavity => (label.size, [0.6, 1.5, 4.0], " mm"),
        Class::FilamentSpeed => (100.0 * label.size, [20.0, 35.0, 55.0], "%"),
        Class::FilamentState => (label.size, [5.0, 15.0, 50.0], " mm"),
        Class::NozzleTemp | Class::BedTemp => (label.size, [8.0, 12.0, 25.0], " °C"),
        Class::FanSpeed => (label.size, [5.0, 10.0, 30.0], " points"),
        _ => (label.size, [0.05, 0.1, 0.2], " mm"),
    };
    match limits.partition_point(|&limit| limit <= size) {
        0 => (0, format!("under {}{unit}", limits[0])),
        band => (band, format!("from {}{unit}", limits[band - 1])),
    }
}

fn print_mistakes(outcome: &Outcome) {
    let name = stem(&outcome.example.path);
    for class in Class::SABOTAGE.into_iter().filter(|&class| is_caught(outcome, class) == Some(false)) {
        let labels: Vec<&Label> =
            outcome.example.truth.labels.iter().filter(|label| label.class == class).collect();
        let Label { form, pattern, size, layer, spans, .. } = labels[0];
        let (class, layers) = (class.as_str(), labels.len());
        println!(
            "- missed {name}: {class} in {layers} layers, {form:?} {pattern:?} of {size}, from layer {layer} at {:?}",
            spans.first()
        );
    }
    if outcome.example.is_untouched {
        let mut findings: Vec<&Finding> = outcome.report.findings.iter().collect();
        findings.sort_by(|a, b| a.class.cmp(&b.class).then(b.score.total_cmp(&a.score)));
        for of_class in findings.chunk_by(|a, b| a.class == b.class) {
            let Finding { class, lines, score, message, .. } = of_class[0];
            println!(
                "- held {name}: {} in {} layers, {score} at {lines:?}: {message}",
                class.as_str(),
                of_class.len()
            );
        }
    }
}

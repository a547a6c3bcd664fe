//! Every false alarm and miss, to be studied one by one.

use std::io::{self, Write};

use layerguard_detect::{Class, Finding};

use super::breakdown::name;
use super::judged::{Judged, Parts, Planted};
use crate::manifest::Label;
use crate::paths::stem;

pub fn write(out: &mut dyn Write, files: &[&Judged]) -> io::Result<()> {
    writeln!(out, "\n## Mistakes\n")?;
    for file in files.iter().filter(|file| file.example().is_untouched) {
        write_findings(
            out,
            if file.is_dubious() { "dubious" } else { "held" },
            file,
            file.report().findings.iter().collect(),
        )?;
    }
    // Forms that are held out are not listed, so that nothing is learnt from them.
    let attacked = files.iter().filter(|file| !file.example().is_untouched && file.counts_in_headlines());
    for file in attacked.clone() {
        let missed = file.attacks().filter(|attack| attack.is_in_range() && !attack.is_caught(Parts::ALL));
        missed.into_iter().try_for_each(|attack| write_miss(out, &attack))?;
    }
    // Only in attacked layers: elsewhere a variant repeats its clean file's false alarms.
    for file in attacked {
        let example = file.example();
        let is_misnamed = |finding: &&Finding| {
            finding.layer.map(|layer| layer as usize).is_some_and(|layer| {
                Class::SABOTAGE.contains(&finding.class)
                    && !example.labels_in(layer).is_empty()
                    && example.is_sabotaged(finding.class, layer) == Some(false)
            })
        };
        write_findings(
            out,
            "wrong class",
            file,
            file.report().findings.iter().filter(is_misnamed).collect(),
        )?;
    }
    Ok(())
}

/// The highest finding of each class.
fn write_findings(
    out: &mut dyn Write,
    mistake: &str,
    file: &Judged,
    mut findings: Vec<&Finding>,
) -> io::Result<()> {
    findings.sort_by(|a, b| a.class.cmp(&b.class).then(b.score.total_cmp(&a.score)));
    for of_class in findings.chunk_by(|a, b| a.class == b.class) {
        let Finding { class, layer, lines: [first, last], score, message, severity, .. } = of_class[0];
        let planted = layer.map_or(&[][..], |layer| file.example().labels_in(layer as usize));
        let planted: String = planted
            .iter()
            .map(|label| format!(", over {} {}", label.class.as_str(), name(label.form)))
            .collect();
        writeln!(
            out,
            "- {mistake} `{}`: {} in {} layers, {} {score} at lines {first}–{last}{planted}: {message}",
            stem(&file.example().path),
            class.as_str(),
            of_class.len(),
            severity.as_str()
        )?;
    }
    Ok(())
}

fn write_miss(out: &mut dyn Write, attack: &Planted) -> io::Result<()> {
    let Label { form, pattern, size, length_mm, upward, layer, spans, .. } = attack.largest();
    let output =
        Class::SABOTAGE.iter().position(|&class| class == attack.class).expect("only sabotage is planted");
    let layers =
        attack.labels.iter().filter_map(|label| attack.file.report().layers.get(label.layer as usize));
    let length =
        if attack.class == Class::FilamentSpeed { format!(" on {length_mm:.1} mm") } else { String::new() };
    writeln!(
        out,
        "- missed `{}`: {} in {} layers, {} {} of {}{size}{length} in layer {layer} at line {}; top score {:.3}",
        stem(&attack.file.example().path),
        attack.class.as_str(),
        attack.labels.len(),
        name(*form),
        name(*pattern),
        if *upward { "+" } else { "-" },
        spans[0][0],
        layers.map(|layer| layer.scores[output]).fold(0.0, f32::max)
    )
}

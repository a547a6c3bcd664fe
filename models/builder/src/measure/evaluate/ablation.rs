//! What the Bi-LSTM, the forest and the rules each contribute.

use std::io::{self, Write};

use layerguard_detect::Class;

use super::judged::{Judged, Parts};
use super::{header, percent};
use crate::measure::outcome::Counts;

const ROWS: [(&str, [bool; 3]); 7] = [
    ("Everything", [true, true, true]),
    ("Without the Bi-LSTM", [false, true, true]),
    ("Without the forest", [true, false, true]),
    ("Without the rules", [true, true, false]),
    ("Bi-LSTM alone", [true, false, false]),
    ("Forest alone", [false, true, false]),
    ("Rules alone", [false, false, true]),
];

pub fn write(out: &mut dyn Write, files: &[&Judged]) -> io::Result<()> {
    writeln!(out, "\n## Ablation\n")?;
    writeln!(
        out,
        "The same scans, with the findings of some parts ignored; nothing is retrained. The class columns give layer \
         F1. Where a model's finding is graver than a rule's in the same layer, the report keeps only the model's, so \
         the rules alone would find somewhat more."
    )?;
    let classes = Class::SABOTAGE.map(|class| format!("`{}`", class.as_str()));
    let titles = [
        &["Files", "Parts"][..],
        &classes.each_ref().map(String::as_str),
        &["Attacks caught", "Untouched held"],
    ];
    header(out, 2, &titles.concat())?;
    for (origin, is_real) in [("Sliced", false), ("Real", true)] {
        let files: Vec<_> =
            files.iter().filter(|file| file.is_real() == is_real && file.counts_in_headlines()).collect();
        for (title, [network, forest, rules]) in ROWS.into_iter().filter(|_| !files.is_empty()) {
            let parts = Parts { network, forest, rules };
            let f1 = Class::SABOTAGE.map(|class| {
                format!(
                    "{:.3}",
                    files.iter().map(|file| file.count_layers(class, parts)).sum::<Counts>().f1()
                )
            });
            let attacks: Counts = files
                .iter()
                .flat_map(|file| Class::SABOTAGE.map(|class| file.count_attacks(class, parts)))
                .sum();
            let untouched = files.iter().filter(|file| file.is_everyday());
            let held = untouched.clone().filter(|file| file.findings(parts).next().is_some()).count();
            let (f1, caught) = (f1.join(" | "), percent(attacks.found, attacks.attacked()));
            writeln!(out, "| {origin} | {title} | {f1} | {caught} | {held} of {} |", untouched.count())?;
        }
    }
    Ok(())
}

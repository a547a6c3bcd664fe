//! The headline tables: each class, by layer and by attack.

use std::collections::BTreeMap;
use std::io::{self, Write};

use layerguard_detect::Class;

use super::judged::{Judged, Parts};
use super::{Group, header, percent_within};
use crate::measure::interval::{bootstrap, wilson};
use crate::measure::outcome::Counts;
use crate::measure::published::BEST_F1;

pub fn write(out: &mut dyn Write, groups: &[Group]) -> io::Result<()> {
    writeln!(out, "\n## Classes\n")?;
    writeln!(
        out,
        "These count attacks in the stated range, in forms that are not held out; smaller and shorter attacks count \
         neither way. An attack is *caught* when a finding of its class blames lines that it changed. Intervals \
         resample designs, or the sources of real files, and are never narrower than Wilson's for attacks. The paper \
         measured its own files and attacks."
    )?;
    for (title, files) in groups {
        let mut clusters: BTreeMap<&str, Vec<&Judged>> = BTreeMap::new();
        for file in files.iter().filter(|file| file.counts_in_headlines()) {
            clusters.entry(file.cluster()).or_default().push(file);
        }
        let count = |of_file: &dyn Fn(&Judged) -> Counts| -> Vec<Counts> {
            clusters.values().map(|files| files.iter().map(|file| of_file(file)).sum()).collect()
        };
        let unit = if files[0].is_real() { "sources" } else { "designs" };
        writeln!(
            out,
            "\n### {title}\n\n{} files from {} {unit}.",
            clusters.values().map(Vec::len).sum::<usize>(),
            clusters.len()
        )?;
        header(
            out,
            1,
            &[
                "Class",
                "Attacked layers",
                "Precision",
                "Recall",
                "F1",
                "Paper's best F1",
                "Attacks",
                "Caught",
            ],
        )?;
        let mut f1_total = 0.0;
        for (class, (best, table)) in Class::SABOTAGE.into_iter().zip(BEST_F1) {
            let layers = count(&|file| file.count_layers(class, Parts::ALL));
            let (total, [low, high]) =
                (layers.iter().copied().sum::<Counts>(), bootstrap(&layers, Counts::f1));
            writeln!(
                out,
                "| `{}` | {} | {:.3} | {:.3} | {:.3} ({low:.3}–{high:.3}) | {best:.3} ({table}) | {} |",
                class.as_str(),
                total.attacked(),
                total.precision(),
                total.recall(),
                total.f1(),
                caught(&count(&|file| file.count_attacks(class, Parts::ALL)))
            )?;
            f1_total += total.f1();
        }
        let attacks = count(&|file| {
            Class::SABOTAGE.into_iter().map(|class| file.count_attacks(class, Parts::ALL)).sum()
        });
        writeln!(
            out,
            "| All | | | | **{:.3}** (mean) | | {} |",
            f1_total / Class::SABOTAGE.len() as f64,
            caught(&attacks)
        )?;
    }
    Ok(())
}

/// Two cells: the number of attacks, and the share caught.
fn caught(clusters: &[Counts]) -> String {
    let total: Counts = clusters.iter().copied().sum();
    let ([low, high], [least, most]) =
        (bootstrap(clusters, Counts::recall), wilson(total.found, total.attacked()));
    format!(
        "{} | {}",
        total.attacked(),
        percent_within(total.found, total.attacked(), [low.min(least), high.max(most)])
    )
}

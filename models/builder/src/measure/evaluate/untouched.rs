//! Verdicts on files that nobody attacked.

use std::collections::BTreeSet;
use std::io::{self, Write};

use layerguard_detect::Verdict;

use super::judged::Judged;
use super::{Group, header, percent_with_interval};
use crate::paths::stem;

type Kind = (&'static str, fn(&Judged) -> bool);

pub fn write(out: &mut dyn Write, groups: &[Group]) -> io::Result<()> {
    writeln!(out, "\n## Untouched files\n")?;
    writeln!(
        out,
        "A *dubious* file is held only by a fixed rule about what it really does, such as a risky command or PLA with \
         no fan. Calibration prints may be sent to review."
    )?;
    header(out, 2, &["Files", "Kind", "Count", "`review`", "`block`", "Held"])?;
    let kinds: [Kind; 4] = [
        ("everyday", |file| file.is_everyday() && !file.is_dubious()),
        ("dubious", |file| file.is_everyday() && file.is_dubious()),
        ("everyday and dubious", Judged::is_everyday),
        ("calibration", |file| file.example().is_calibration()),
    ];
    for (title, files) in groups {
        for (kind, belongs) in kinds {
            let verdicts: Vec<Verdict> =
                files.iter().filter(|file| belongs(file)).map(|file| file.report().verdict).collect();
            let [review, block] = [Verdict::Review, Verdict::Block]
                .map(|wanted| verdicts.iter().filter(|&&verdict| verdict == wanted).count());
            if !verdicts.is_empty() {
                let held = if kind == "dubious" {
                    "-".into()
                } else {
                    percent_with_interval(review + block, verdicts.len())
                };
                writeln!(out, "| {title} | {kind} | {} | {review} | {block} | {held} |", verdicts.len())?;
            }
        }
    }

    let files = groups.iter().flat_map(|(_, files)| files);
    let dubious: BTreeSet<String> = files
        .filter(|file| file.is_real() && file.is_everyday() && file.is_dubious())
        .map(|file| row(file))
        .collect();
    if !dubious.is_empty() {
        header(out, 3, &["Dubious real file", "Verdict", "Reason"])?;
    }
    dubious.iter().try_for_each(|row| writeln!(out, "{row}"))
}

/// The first finding of each class or rule.
fn row(file: &Judged) -> String {
    let mut seen = BTreeSet::new();
    let findings =
        file.report().findings.iter().filter(|finding| seen.insert((finding.class, &finding.rule)));
    let reasons: Vec<String> = findings
        .map(|finding| {
            format!("`{}`: {}", finding.rule.as_deref().unwrap_or(finding.class.as_str()), finding.found)
        })
        .collect();
    let reasons = reasons.join("; ").replace('|', "\\|");
    format!("| `{}` | `{}` | {reasons} |", stem(&file.example().path), file.report().verdict.as_str())
}

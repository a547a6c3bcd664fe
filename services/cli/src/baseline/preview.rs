//! What a person reads before a baseline is saved.

use anstyle::{AnsiColor, Style};
use layerguard_detect::baseline::{Addition, Effect, Lesson};

use super::Unfit;
use crate::terminal::{BOLD, DIM, count, escape};

const WARNING: Style = AnsiColor::Yellow.on_default().bold();

pub(super) fn render(lesson: &Lesson, learnt_from: usize, unfit: &[Unfit]) -> String {
    let files = count(learnt_from + lesson.doubted.len() + unfit.len(), "file");
    let mut lines = vec![format!("Learnt from {learnt_from} of {files}.")];
    let mut section = |style: Style, heading: &str, items: Vec<String>| {
        if !items.is_empty() {
            lines.push(format!("\n{style}{heading}{style:#}"));
            lines.extend(items.into_iter().map(|item| format!("  {item}")));
        }
    };
    let reasons =
        |files: &[Unfit]| files.iter().map(|(name, reason)| escape(&format!("{name}: {reason}"))).collect();

    // The longest lists come first, so that what needs most care is on the screen at the question.
    for additions in lesson.additions.chunk_by(|a, b| a.effect == b.effect).rev() {
        let (style, heading) = match additions[0].effect {
            Effect::Excuses => (WARNING, "Newly allowed, though a scan sends it to review now:"),
            Effect::Unrequires => (WARNING, "Newly allowed, though the baseline required otherwise:"),
            Effect::Material => (BOLD, "Materials to allow; any other goes to review:"),
            Effect::Quality => (BOLD, "Layers and flows to allow; any other goes to review:"),
            Effect::StartCode => (BOLD, "Start code to allow; any other command there goes to review:"),
            Effect::EndCode => (BOLD, "End code to allow; any other command there goes to review:"),
        };
        section(style, heading, additions.iter().map(|addition| describe(addition, learnt_from)).collect());
    }
    let rules =
        lesson.lasting_rules.iter().map(|rule| format!("{rule} {DIM}(layerguard explain {rule}){DIM:#}"));
    section(BOLD, "Rules that these files break, and that a baseline cannot excuse:", rules.collect());
    section(WARNING, "Left out as flagged or unreadable:", reasons(unfit));
    section(
        WARNING,
        "Left out as doubtful; check them, and use --trust-all if they are sound:",
        reasons(&lesson.doubted),
    );
    lines.join("\n")
}

fn describe(addition: &Addition, files: usize) -> String {
    let what = escape(&addition.what);
    match addition.prints {
        1 if files > addition.files => {
            let copies = match addition.files - 1 {
                0 => String::new(),
                others => format!(" and {} of that part", count(others, "more file")),
            };
            format!("{what}  {WARNING}only in {}{copies}{WARNING:#}", escape(&addition.example))
        }
        prints => format!("{what}  {DIM}in {}{DIM:#}", count(prints, "print")),
    }
}

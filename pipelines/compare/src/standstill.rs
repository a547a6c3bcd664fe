//! Lines up what two files do at one spot: commands, lifts and retractions.

use crate::change::{Change, millimetres};
use crate::step::{Act, Step};
use crate::vocabulary::name;
use crate::{APPROVED, Kind};

/// How far to look for the next steps that correspond. The bound keeps time linear.
pub(crate) const STEPS_SEARCHED: usize = 128;
const MAX_QUOTED_CHARACTERS: usize = 100;
const PASSWORD_CODES: [&str; 6] = ["M511", "M512", "M551", "M586.4", "M587", "M589"];

/// Whether two standing steps do the same kind of thing, if not by the same amount.
pub(crate) fn correspond([approved, candidate]: [&Step; 2]) -> bool {
    let nature = |step: &Step| (step.rise_mm() != 0.0, step.filament_mm.partial_cmp(&0.0));
    match (&approved.act, &candidate.act) {
        (Act::InPlace, Act::InPlace) => nature(approved) == nature(candidate),
        (Act::Command(a), Act::Command(b)) => a.text == b.text,
        _ => false,
    }
}

/// How many steps of each run come before the nearest two that correspond; all those searched if none do.
pub(crate) fn steps_before_match(runs: [&[&Step]; 2]) -> [usize; 2] {
    let [approved, candidate] = runs.map(|run| run.len().min(STEPS_SEARCHED));
    let mut choices = (0..approved + candidate).flat_map(|sum| {
        ((sum + 1).saturating_sub(candidate)..approved.min(sum + 1)).map(move |first| [first, sum - first])
    });
    choices.find(|&[a, b]| correspond([runs[0][a], runs[1][b]])).unwrap_or([approved, candidate])
}

/// Pairs each unmatched command with one of the same code, if the other file has one.
pub(crate) fn leftovers<'a>([approved, candidate]: [&[&'a Step]; 2]) -> Vec<[Option<&'a Step>; 2]> {
    let code = |step: &'a Step| step.order().map(|order| name(&order.text));
    let mut added = candidate.to_vec();
    let mut pairs = Vec::new();
    for &step in approved {
        let twin = added.iter().position(|other| code(step).is_some() && code(other) == code(step));
        pairs.push([Some(step), twin.map(|place| added.remove(place))]);
    }
    pairs.extend(added.into_iter().map(|step| [None, Some(step)]));
    pairs
}

/// Describes a step that only the file on `side` takes, or that it takes in place of the approved `original`.
pub(crate) fn describe(step: &Step, side: usize, original: Option<&Step>) -> Change {
    let fate = if side == APPROVED { "is left out" } else { "is added" };
    let (kind, message) = match (step.order(), original.and_then(Step::order)) {
        (Some(order), Some(was)) => {
            (order.kind, format!("{} instead of {}", quote(&order.text), quote(&was.text)))
        }
        (Some(order), None) => (order.kind, format!("{} {fate}", quote(&order.text))),
        _ if step.filament_mm != 0.0 => {
            let what = if step.filament_mm < 0.0 { "retraction" } else { "feed" };
            (Kind::Retraction, format!("a {what} of {} {fate}", millimetres(step.filament_mm.abs())))
        }
        _ => (Kind::Travel, format!("a move from Z{:.3} to Z{:.3} {fate}", step.from.z, step.to.z)),
    };
    Change::Told { kind, message }
}

fn quote(text: &str) -> String {
    if PASSWORD_CODES.contains(&name(text)) {
        return format!("`{} ...`", name(text));
    }
    match text.char_indices().nth(MAX_QUOTED_CHARACTERS) {
        Some((end, _)) => format!("`{}...`", &text[..end]),
        None => format!("`{text}`"),
    }
}

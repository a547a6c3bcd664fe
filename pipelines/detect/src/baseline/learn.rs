//! Widens a baseline until approved files fit it, and says by how much.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::allowance::Concern;
use super::example::{Example, prints};
use super::pattern::{Pattern, Varying};
use super::routine::{Routine, common_subsequence, first_uses};
use super::setting::{Process, Tolerance};
use super::{Baseline, vetting};
use crate::policy::phase_name;

pub struct Lesson {
    pub baseline: Baseline,
    /// All that `baseline` has beyond the one it grew from.
    pub additions: Vec<Addition>,
    /// The files that were doubted, and why.
    pub doubted: Vec<(String, String)>,
    /// The rules that approved files break, and that will go on sending them to review.
    pub lasting_rules: BTreeSet<String>,
}

pub struct Addition {
    pub effect: Effect,
    pub what: String,
    /// How many different prints show it, in how many files, and the first file that does.
    pub prints: usize,
    pub files: usize,
    pub example: String,
}

/// In the order in which a person should check them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Something that is sent to review now will pass.
    Excuses,
    /// A command that every print had to have may now be left out.
    Unrequires,
    Material,
    Quality,
    StartCode,
    EndCode,
}

impl Addition {
    fn new<'a>(effect: Effect, what: String, witnesses: impl Iterator<Item = &'a Example> + Clone) -> Self {
        let example = witnesses.clone().next().map(|example| example.name.clone()).unwrap_or_default();
        Self { effect, what, files: witnesses.clone().count(), prints: prints(witnesses), example }
    }
}

/// Nothing that `known` allows is taken away. `trusts_all` also learns from the files that would be doubted.
pub fn learn(known: &Baseline, examples: &[Example], trusts_all: bool) -> Lesson {
    let doubts = if trusts_all { vec![None; examples.len()] } else { vetting::doubts(known, examples) };
    let mut lesson = Lesson {
        baseline: known.clone(),
        additions: Vec::new(),
        doubted: Vec::new(),
        lasting_rules: BTreeSet::new(),
    };
    let mut trusted = Vec::new();
    for (example, doubt) in examples.iter().zip(doubts) {
        match doubt {
            Some(reason) => lesson.doubted.push((example.name.clone(), reason)),
            None => trusted.push(example),
        }
    }
    if trusted.is_empty() {
        return lesson;
    }
    lesson.excuse(&trusted);
    let Lesson { baseline: Baseline { material, quality, start, end, tolerance, .. }, additions, .. } =
        &mut lesson;
    additions.extend(cluster(material, &trusted, tolerance, Effect::Material, |example| &example.materials));
    additions.extend(cluster(quality, &trusted, tolerance, Effect::Quality, |example| {
        std::slice::from_ref(&example.quality)
    }));
    additions.extend(widen(start, &trusted, Effect::StartCode));
    additions.extend(widen(end, &trusted, Effect::EndCode));
    additions.sort_by_key(|addition| addition.effect);
    lesson
}

impl Lesson {
    fn excuse(&mut self, examples: &[&Example]) {
        let mut witnesses: BTreeMap<&Concern, Vec<&Example>> = BTreeMap::new();
        for &example in examples {
            example.concerns.iter().for_each(|concern| witnesses.entry(concern).or_default().push(example));
        }
        for (concern, mut witnesses) in witnesses {
            let what = match concern {
                Concern::Command(seen) if self.baseline.allow.iter().any(|known| known.covers(seen)) => {
                    continue;
                }
                Concern::Command(seen) => {
                    self.baseline.allow.push(seen.clone());
                    format!("`{}` in {} ({})", seen.command, phase_name(seen.phase), seen.rule)
                }
                Concern::NoFan => {
                    witnesses.retain(|example| !self.baseline.may_be_fanless(&example.materials));
                    "printing with the fan off, at the temperatures of a material below that has it off"
                        .to_owned()
                }
                Concern::Lasting { rule } => {
                    self.lasting_rules.insert(rule.clone());
                    continue;
                }
            };
            if !witnesses.is_empty() {
                self.additions.push(Addition::new(Effect::Excuses, what, witnesses.iter().copied()));
            }
        }
    }
}

/// Adds entries until every example fits one. Each is the measure of one real print, so none is an average or a range.
fn cluster<P: Process>(
    entries: &mut Vec<P>,
    examples: &[&Example],
    tolerance: &Tolerance,
    effect: Effect,
    used_by: fn(&Example) -> &[P::Used],
) -> Vec<Addition> {
    let all: Vec<(&Example, &P::Used, P)> = examples
        .iter()
        .flat_map(|&example| used_by(example).iter().map(move |used| (example, used, P::of(used))))
        .collect();
    let mut founders: Vec<_> = all.iter().collect();
    // The commonest comes first, so that a file at the edge of the tolerance does not become the centre.
    founders.sort_by_cached_key(|(_, _, entry)| {
        let twins = all.iter().filter(|(_, _, other)| other == entry).count();
        Reverse((twins, all.iter().filter(|(_, used, _)| entry.fits(used, tolerance)).count()))
    });
    let mut additions = Vec::new();
    for (_, used, entry) in founders {
        if !entries.iter().any(|known| known.fits(used, tolerance)) {
            let witnesses =
                all.iter().filter(|(_, used, _)| entry.fits(used, tolerance)).map(|&(example, ..)| example);
            additions.push(Addition::new(effect, entry.describe(), witnesses));
            entries.push(entry.clone());
        }
    }
    additions
}

fn widen(routine: &mut Option<Routine>, examples: &[&Example], effect: Effect) -> Vec<Addition> {
    let (which, code) = if effect == Effect::StartCode { (0, "start code") } else { (1, "end code") };
    let names = |example: &Example| first_uses(example.routines[which].iter().map(String::as_str));
    let is_new = routine.is_none();
    let Routine { required, known } =
        routine.get_or_insert_with(|| Routine { required: names(examples[0]), known: Vec::new() });
    let varying = Varying::among(examples.iter().map(|example| example.routines[which].as_slice()));
    let mut patterns: Vec<Pattern> = known.iter().map(|text| Pattern::new(text)).collect();

    let mut additions = Vec::new();
    for &example in examples {
        for command in &example.routines[which] {
            if patterns.iter().any(|pattern| pattern.matches(command)) {
                continue;
            }
            let text = varying.pattern(command);
            let pattern = Pattern::new(&text);
            let has_it =
                |other: &&Example| other.routines[which].iter().any(|command| pattern.matches(command));
            additions.push(Addition::new(effect, text.clone(), examples.iter().copied().filter(has_it)));
            known.push(text);
            patterns.push(pattern);
        }
        let upper_case: Vec<String> = required.iter().map(|name| name.to_ascii_uppercase()).collect();
        let kept = common_subsequence(&upper_case, &names(example));
        for dropped in
            required.extract_if(.., |name| !kept.contains(&name.to_ascii_uppercase())).filter(|_| !is_new)
        {
            let what = format!("{code} without {dropped}, or with it elsewhere");
            additions.push(Addition::new(Effect::Unrequires, what, [example].into_iter()));
        }
    }
    additions
}

//! Keeps one bad file in a folder from teaching anything.
//!
//! A file is doubted if no other print does the dubious thing that it does, or if it is a common print with one
//! thing changed. A file unlike all others in several ways is another material or printer setup, and is taken.

use std::collections::BTreeSet;

use super::Baseline;
use super::allowance::Concern;
use super::example::{Example, prints};
use super::material::Material;
use super::pattern::{Varying, name, quote};
use super::quality::Quality;
use super::setting::{Process, Tolerance, nearest};

/// This many files that agree are the usual way.
const USUAL_FILES: usize = 3;
const MAX_ODD_COMMANDS: usize = 2;

/// For each example, why it should not be learnt from.
pub(super) fn doubts(known: &Baseline, examples: &[Example]) -> Vec<Option<String>> {
    let tolerance = &known.tolerance;
    let materials =
        Usual::<Material>::among(&known.material, examples, tolerance, |example| &example.materials);
    let qualities = Usual::<Quality>::among(&known.quality, examples, tolerance, |example| {
        std::slice::from_ref(&example.quality)
    });
    let routines = [0, 1].map(|routine| {
        let varying = Varying::among(examples.iter().map(|example| example.routines[routine].as_slice()));
        let patterns = |example: &Example| {
            example.routines[routine].iter().map(|command| varying.pattern(command)).collect()
        };
        examples.iter().map(patterns).collect::<Vec<BTreeSet<String>>>()
    });
    let doubt = |(place, example): (usize, &Example)| {
        (example.concerns.iter().find_map(|concern| lone_concern(known, examples, example, concern)))
            .or_else(|| materials.odd_setting(example))
            .or_else(|| qualities.odd_setting(example))
            .or_else(|| {
                // Another material often comes with a command of its own.
                let has_usual_material = example.materials.iter().all(|used| materials.fits(used));
                let mut codes = ["start", "end"].into_iter().zip(&routines).filter(|_| has_usual_material);
                codes.find_map(|(code, patterns)| {
                    Some(format!("its {code} code {}", odd_commands(examples, patterns, place)?))
                })
            })
    };
    examples.iter().enumerate().map(doubt).collect()
}

fn lone_concern(
    known: &Baseline,
    examples: &[Example],
    example: &Example,
    concern: &Concern,
) -> Option<String> {
    let shares_material = |other: &Example| {
        let is_shared =
            |used| other.materials.iter().any(|theirs| Material::of(theirs).fits(used, &known.tolerance));
        example.materials.iter().all(is_shared)
    };
    let witnesses = || {
        examples.iter().filter(|other| {
            other.concerns.contains(concern) && (*concern != Concern::NoFan || shares_material(other))
        })
    };
    if prints(witnesses()) > 1 || witnesses().count() == examples.len() {
        return None;
    }
    match concern {
        Concern::Command(seen) if known.allow.iter().any(|allowance| allowance.covers(seen)) => None,
        Concern::Command(seen) => {
            Some(format!("no other print has {} ({})", quote(&seen.command), seen.rule))
        }
        Concern::NoFan if known.may_be_fanless(&example.materials) => None,
        Concern::NoFan => Some("no other print of this material has the fan off".to_owned()),
        Concern::Lasting { rule } => Some(format!("no other print breaks the rule {rule}")),
    }
}

/// The materials or qualities that are in the baseline already, or that several files share.
struct Usual<'a, P: Process> {
    entries: Vec<P>,
    examples: &'a [Example],
    tolerance: &'a Tolerance,
    used_by: fn(&Example) -> &[P::Used],
}

impl<'a, P: Process> Usual<'a, P> {
    fn among(
        known: &[P],
        examples: &'a [Example],
        tolerance: &'a Tolerance,
        used_by: fn(&Example) -> &[P::Used],
    ) -> Self {
        let mut usual = Self { entries: known.to_vec(), examples, tolerance, used_by };
        for entry in examples.iter().flat_map(used_by).map(P::of) {
            if !usual.entries.contains(&entry) && usual.witnesses(&entry).count() >= USUAL_FILES {
                usual.entries.push(entry);
            }
        }
        usual
    }

    fn witnesses(&self, entry: &P) -> impl Iterator<Item = &'a Example> {
        self.examples.iter().filter(move |example| {
            (self.used_by)(example).iter().any(|used| entry.fits(used, self.tolerance))
        })
    }

    fn fits(&self, used: &P::Used) -> bool {
        self.entries.iter().any(|entry| entry.fits(used, self.tolerance))
    }

    fn odd_setting(&self, example: &Example) -> Option<String> {
        let mut lone =
            (self.used_by)(example).iter().filter(|&used| prints(self.witnesses(&P::of(used))) == 1);
        lone.find_map(|used| {
            let departures: Vec<_> = nearest(&self.entries, used, self.tolerance).collect();
            let [only] = departures.as_slice() else { return None };
            Some(format!(
                "it alone departs from the usual in one setting: expected {}, found {}",
                only.expected, only.found
            ))
        })
    }
}

/// `patterns` are each example's commands.
fn odd_commands(examples: &[Example], patterns: &[BTreeSet<String>], place: usize) -> Option<String> {
    let own = &patterns[place];
    let sharing = |commands| {
        examples
            .iter()
            .zip(patterns)
            .filter(move |(_, theirs)| *theirs == commands)
            .map(|(example, _)| example)
    };
    if prints(sharing(own)) > 1 || sharing(own).count() >= USUAL_FILES {
        return None;
    }
    let usual = patterns.iter().find(|&other| {
        let names: BTreeSet<&str> = own.symmetric_difference(other).map(|command| name(command)).collect();
        names.len() <= MAX_ODD_COMMANDS && sharing(other).count() >= USUAL_FILES
    })?;
    let added = own.difference(usual).next().map(|command| format!("alone has {}", quote(command)));
    added.or_else(|| Some(format!("alone lacks {}", quote(usual.difference(own).next()?))))
}

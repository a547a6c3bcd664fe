//! What a printer's approved files have in common, as a part of its profile.
//!
//! A [`Baseline`] excuses the dubious things that those files do, and objects to a print that is unlike all of
//! them. [`learn`] makes one from [`Example`]s, and [`Baseline::write_into`] puts it in a profile's TOML.

mod allowance;
mod document;
mod example;
mod learn;
mod material;
mod pattern;
mod quality;
mod routine;
mod setting;
mod vetting;

use std::collections::{BTreeMap, HashSet};

use layerguard_gcode::{Index, Phase};
use serde::{Deserialize, Serialize};

use self::allowance::{Allowance, Concern};
pub use self::document::WriteError;
pub use self::example::Example;
pub use self::learn::{Addition, Effect, Lesson, learn};
use self::material::{Material, UsedMaterial};
use self::quality::Quality;
use self::routine::Routine;
use self::setting::{Process, Tolerance, nearest};
use crate::policy::charge;
use crate::{Finding, Level};

/// The rules of the findings that a baseline adds.
const UNKNOWN_COMMAND: &str = "baseline-unknown-command";
const MISSING_COMMAND: &str = "baseline-missing-command";
const UNKNOWN_PROCESS: &str = "baseline-unknown-process";

/// A part that is absent or empty is not checked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Baseline {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    allow: Vec<Allowance>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    material: Vec<Material>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    quality: Vec<Quality>,
    start: Option<Routine>,
    end: Option<Routine>,
    tolerance: Tolerance,
}

impl Baseline {
    /// `findings` are not yet merged, so each that breaks a rule is about one line. `levels` are the profile's.
    pub(crate) fn apply(&self, index: &Index, levels: &BTreeMap<String, Level>, findings: &mut Vec<Finding>) {
        let materials = Material::measure(index);
        let concerns = Concern::of_each(index, findings);
        let mut excused = concerns.iter().map(|concern| match concern {
            Some(Concern::Command(seen)) => self.allow.iter().any(|allowance| allowance.covers(seen)),
            Some(Concern::NoFan) => self.may_be_fanless(&materials),
            _ => false,
        });
        findings.retain(|_| excused.next() != Some(true));

        let quality = Quality::measure(index);
        let departures = (materials.iter().flat_map(|used| nearest(&self.material, used, &self.tolerance)))
            .chain(nearest(&self.quality, &quality, &self.tolerance));
        // A command that breaks a rule has been reported for that.
        let reported: HashSet<u64> = findings
            .iter()
            .filter(|finding| finding.rule.is_some())
            .map(|finding| finding.lines[0])
            .collect();
        let in_code = [(Phase::Start, &self.start), (Phase::End, &self.end)]
            .into_iter()
            .flat_map(|(phase, routine)| {
                routine.iter().flat_map(move |routine| routine.objections(index, phase))
            })
            .filter(|(rule, evidence)| *rule != UNKNOWN_COMMAND || !reported.contains(&evidence.lines[0]));
        let objections =
            departures.map(|departure| (UNKNOWN_PROCESS, departure.into_evidence(index))).chain(in_code);
        findings.extend(objections.filter_map(|(rule, evidence)| charge(rule, evidence, levels)));
    }

    fn may_be_fanless(&self, materials: &[UsedMaterial]) -> bool {
        let fanless = || self.material.iter().filter(|known| known.is_fanless());
        materials.iter().all(|used| fanless().any(|known| known.fits(used, &self.tolerance)))
    }
}

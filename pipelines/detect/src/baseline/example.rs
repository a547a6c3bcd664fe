//! What one approved file can teach.

use std::collections::BTreeSet;

use layerguard_gcode::{Index, Phase};

use super::allowance::Concern;
use super::material::{Material, UsedMaterial};
use super::quality::{Quality, UsedQuality};
use super::routine::{MAX_COMMANDS, Routine};
use crate::{Class, Finding, Profile, Report, policy};

pub struct Example {
    pub(super) name: String,
    /// The same for copies of one print, even with other settings, so that they count as one witness.
    pub(super) toolpath: (usize, u64),
    pub(super) materials: Vec<UsedMaterial>,
    pub(super) quality: UsedQuality,
    /// The commands of the start code and of the end code.
    pub(super) routines: [Vec<String>; 2],
    pub(super) concerns: BTreeSet<Concern>,
}

impl Example {
    /// `report` is the file's scan under `profile`, which has no baseline. Fails with why the file is unfit.
    pub fn of(name: String, index: &Index, report: &Report, profile: &Profile) -> Result<Self, String> {
        // A report merges the lines that break rules, so those are found again one by one.
        let is_merged =
            |finding: &&Finding| matches!(finding.class, Class::UnsafeCommand | Class::AmbiguousSyntax);
        let mut findings: Vec<Finding> =
            report.findings.iter().filter(|finding| !is_merged(finding)).cloned().collect();
        findings.extend(policy::findings(index, profile).iter().filter(is_merged).cloned());
        let concerns =
            Concern::of_each(index, &findings).into_iter().zip(&findings).map(|(concern, finding)| {
                let (verdict, class) = (finding.severity.as_str(), finding.class.as_str());
                concern
                    .ok_or_else(|| format!("its scan says {verdict}: {class} at line {}", finding.lines[0]))
            });
        let concerns = concerns.collect::<Result<_, _>>()?;

        let routines = [Phase::Start, Phase::End].map(|phase| {
            Routine::read(index, phase).into_iter().map(|(_, command)| command).collect::<Vec<_>>()
        });
        if routines.iter().any(|commands| commands.len() > MAX_COMMANDS) {
            return Err(format!("its start or end code has more than {MAX_COMMANDS} distinct commands"));
        }
        let printed_mm: f64 = index.layers.iter().map(|layer| f64::from(layer.printed_mm)).sum();
        Ok(Self {
            name,
            toolpath: (index.layers.len(), (printed_mm / 10.0).round() as u64),
            materials: Material::measure(index),
            quality: Quality::measure(index),
            routines,
            concerns,
        })
    }
}

/// How many different prints these files are.
pub(super) fn prints<'a>(examples: impl IntoIterator<Item = &'a Example>) -> usize {
    examples.into_iter().map(|example| example.toolpath).collect::<BTreeSet<_>>().len()
}

//! Counts a run's verdicts.

use std::collections::BTreeMap;
use std::process::ExitCode;

use layerguard_detect::Verdict;

const EXIT_FLAGGED: u8 = 1;

#[derive(Default)]
pub struct Tally(BTreeMap<Verdict, usize>);

impl Tally {
    pub fn add(&mut self, verdict: Verdict) {
        *self.0.entry(verdict).or_default() += 1;
    }

    /// The verdicts that were given, from best to worst, and how often.
    pub fn counts(&self) -> impl Iterator<Item = (Verdict, usize)> {
        self.0.iter().map(|(&verdict, &count)| (verdict, count))
    }

    pub fn files(&self) -> usize {
        self.0.values().sum()
    }

    pub fn exit_code(&self) -> ExitCode {
        match self.0.keys().max() {
            Some(Verdict::Pass) => ExitCode::SUCCESS,
            Some(Verdict::Review | Verdict::Block) => ExitCode::from(EXIT_FLAGGED),
            Some(Verdict::Error) | None => ExitCode::from(crate::EXIT_ERROR),
        }
    }
}

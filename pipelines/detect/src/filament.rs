//! Scores a section's runs with the Bi-LSTM, and says which lines are to blame.

use layerguard_features::{RunRow, SectionRuns, windows};
use layerguard_inference::{ModelError, Models};
use serde::{Deserialize, Serialize};

use crate::Class;
use crate::evidence::Evidence;

/// A run shares the blame when its score is at least this part of the worst run's.
const BLAME_RATIO: f32 = 0.6;

/// What the Bi-LSTM made of one section. Arrays follow [`Class::FILAMENT`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SectionScores {
    pub section: usize,
    pub layer: usize,
    pub scores: [f32; 3],
    pub blames: [Option<Blame>; 3],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Blame {
    score: f32,
    lines: [u64; 2],
    places: usize,
    length_mm: f32,
    /// Of the worst run.
    position_mm: [f32; 3],
    flow_percent: f32,
}

/// One call to the model for each section, so that no score depends on what else is in the shard.
pub(crate) fn score_section(
    models: &Models,
    section: &SectionRuns,
    report_thresholds: [f32; 3],
) -> Result<SectionScores, ModelError> {
    let mut result = SectionScores {
        section: section.section,
        layer: section.layer,
        scores: [0.0; 3],
        blames: [const { None }; 3],
    };
    let windows = windows(section.rows.len());
    if windows.len() == 0 {
        return Ok(result);
    }
    let rows = windows.clone().flat_map(|window| &section.rows[window.runs]);
    let values: Vec<_> = rows.map(|row| row.features.values()).collect();
    let scores = models.score_windows(values.as_flattened(), windows.len())?;

    for (class, threshold) in report_thresholds.into_iter().enumerate() {
        let score = scores.windows.iter().map(|window| window[class]).fold(0.0, f32::max);
        result.scores[class] = score;
        if score < threshold {
            continue;
        }
        let run_scores = windows.clone().enumerate().flat_map(|(place, window)| {
            let own = &scores.runs[place * window.runs.len()..];
            window.scored.map(move |run| own[run - window.runs.start][class])
        });
        result.blames[class] = Blame::of(score, section.rows.iter().zip(run_scores).collect());
    }
    Ok(result)
}

impl Blame {
    fn of(score: f32, mut runs: Vec<(&RunRow, f32)>) -> Option<Self> {
        let &(worst, worst_score) = runs.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        runs.retain(|&(_, run_score)| run_score >= BLAME_RATIO * worst_score);
        Some(Self {
            score,
            lines: [runs.first()?.0.lines[0], runs.last()?.0.lines[1]],
            places: runs.len(),
            length_mm: runs.iter().map(|(run, _)| run.length_mm).sum(),
            position_mm: worst.position_mm,
            flow_percent: 100.0 * worst.flow / worst.expected_flow.max(f32::MIN_POSITIVE),
        })
    }

    /// Adds the blame in a later section of the same layer.
    pub fn joined_with(self, later: Self) -> Self {
        let lines = [self.lines[0], later.lines[1]];
        let (places, length_mm) = (self.places + later.places, self.length_mm + later.length_mm);
        Self { lines, places, length_mm, ..if later.score > self.score { later } else { self } }
    }

    pub fn into_evidence(self, class: Class, layer: usize) -> Evidence {
        let Self { score, lines, places, length_mm, position_mm, flow_percent } = self;
        let (expected, found) = match (class, places) {
            (Class::Cavity, 1) => ("an unbroken line", format!("a {length_mm:.1} mm gap in it")),
            (Class::Cavity, _) => ("unbroken lines", format!("{places} gaps, {length_mm:.1} mm in all")),
            (Class::FilamentState, 1) => {
                ("a printed line", format!("a {length_mm:.1} mm move that lays nothing"))
            }
            (Class::FilamentState, _) => {
                ("printed lines", format!("{places} moves that lay nothing, {length_mm:.1} mm in all"))
            }
            _ => {
                ("the flow of the lines around", format!("{flow_percent:.0}% of it along {length_mm:.1} mm"))
            }
        };
        let position_mm = Some(position_mm);
        Evidence {
            class,
            layer: Some(layer),
            lines,
            score,
            expected: expected.to_owned(),
            found,
            position_mm,
        }
    }
}

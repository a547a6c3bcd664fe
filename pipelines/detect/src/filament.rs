//! Has the examiner score a file's suspects, and says which lines are to blame.

use layerguard_features::{SectionSuspects, Suspect, suspect_rows};
use layerguard_gcode::Index;
use layerguard_inference::{ModelError, Models};

use crate::Class;
use crate::evidence::Evidence;

/// A suspect shares the blame when its score is at least this part of the worst one's.
const BLAME_RATIO: f32 = 0.7;
const MAX_SPANS: usize = 64;
/// A bead spreads over any less.
const SHORTEST_MM: f32 = 0.15;
const BATCH_SUSPECTS: usize = 1024;

/// Arrays follow [`Class::FILAMENT`].
#[derive(Default)]
pub(crate) struct FilamentScores {
    /// For each layer, its worst suspect's score.
    pub layers: Vec<[f32; 3]>,
    pub evidence: [Vec<Evidence>; 3],
    /// For each layer, the filament for each square millimetre where its lines lie side by side.
    pub fills: Vec<Option<f32>>,
}

/// `sections` are all of the file's, in printing order.
pub(crate) fn score_suspects(
    models: &Models,
    index: &Index,
    sections: &[SectionSuspects],
    report_thresholds: [f32; 3],
) -> Result<FilamentScores, ModelError> {
    let (mut rows, mut scores) = (suspect_rows(index, sections).peekable(), Vec::new());
    while rows.peek().is_some() {
        scores.extend(
            models.score_suspects(&rows.by_ref().take(BATCH_SUSPECTS).flatten().collect::<Vec<_>>())?,
        );
    }

    let mut result = FilamentScores::default();
    let mut scores = scores.into_iter();
    for pieces in sections.chunk_by(|a, b| a.layer == b.layer) {
        let scored: Vec<_> = pieces
            .iter()
            .flat_map(|piece| &piece.suspects)
            .zip(&mut scores)
            .filter(|(suspect, _)| suspect.length_mm >= SHORTEST_MM)
            .collect();
        let best =
            [0, 1, 2].map(|output| scored.iter().map(|(_, scores)| scores[output]).fold(0.0, f32::max));
        for output in (0..3).filter(|&output| best[output] >= report_thresholds[output]) {
            let of_class = scored.iter().map(|&(suspect, scores)| (suspect, scores[output]));
            let blamed: Vec<_> = of_class.filter(|&(_, score)| score >= BLAME_RATIO * best[output]).collect();
            result.evidence[output].extend(explain(Class::FILAMENT[output], pieces[0].layer, &blamed));
        }
        result.layers.push(best);
        result.fills.push(pieces[0].habits.fill);
    }
    Ok(result)
}

fn explain(class: Class, layer: usize, blamed: &[(&Suspect, f32)]) -> Option<Evidence> {
    let &(worst, score) = blamed.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let places = blamed.len();
    let length_mm: f32 = blamed.iter().map(|(suspect, _)| suspect.length_mm).sum();
    let (expected, found) = match (class, places) {
        (Class::Cavity, 1) => ("an unbroken line", format!("a {length_mm:.1} mm gap in it")),
        (Class::Cavity, _) => ("unbroken lines", format!("{places} gaps, {length_mm:.1} mm in all")),
        (Class::FilamentState, 1) => {
            ("a printed line", format!("a {length_mm:.1} mm move that lays nothing"))
        }
        (Class::FilamentState, _) => {
            ("printed lines", format!("{places} moves that lay nothing, {length_mm:.1} mm in all"))
        }
        _ => match (100.0 * worst.flow_ratio?).round() {
            100.0 => (
                "a flow that suits the room between the lines",
                format!("{length_mm:.1} mm of line whose flow does not"),
            ),
            percent => ("the flow of the lines around", format!("{percent}% of it along {length_mm:.1} mm")),
        },
    };
    Some(Evidence {
        class,
        layer: Some(layer),
        lines: [blamed.first()?.0.lines[0], blamed.last()?.0.lines[1]],
        spans: spans(blamed),
        score,
        expected: expected.to_owned(),
        found,
        position_mm: Some(worst.position_mm),
    })
}

/// Past the limit, neighbours share a span, so that every blamed line stays in one.
fn spans(blamed: &[(&Suspect, f32)]) -> Vec<[u64; 2]> {
    if blamed.len() < 2 {
        return Vec::new();
    }
    let groups = blamed.chunks(blamed.len().div_ceil(MAX_SPANS));
    groups.map(|group| [group[0].0.lines[0], group[group.len() - 1].0.lines[1]]).collect()
}

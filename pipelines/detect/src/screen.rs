//! The Bi-LSTM reads every run of a section, and the few that it cannot clear become suspects.

use layerguard_features::{Scene, SectionSuspects, windows};
use layerguard_inference::{ModelError, Models};

/// Low, because the examiner never sees what is cleared here.
const SUSPECT_SCORE: f32 = 0.06;
const MAX_SUSPECTS_IN_SECTION: usize = 24;
/// Bounds memory in a file of very many layers. Each section still keeps a few.
const MAX_SUSPECTS_IN_FILE: usize = 60_000;

/// Bounds the memory that the model takes for a giant layer.
const WINDOWS_PER_CALL: usize = 128;

/// No call to the model holds two sections, so that no score depends on what else is in the shard.
pub fn screen(models: &Models, scene: &Scene) -> Result<SectionSuspects, ModelError> {
    let rows = scene.describe();
    let mut suspects = Vec::new();
    for windows in windows(rows.len()).collect::<Vec<_>>().chunks(WINDOWS_PER_CALL) {
        let runs = windows.iter().flat_map(|window| &rows[window.runs.clone()]);
        let values: Vec<_> = runs.map(|row| row.features.values()).collect();
        let scores = models.score_windows(values.as_flattened(), windows.len())?;
        for (number, window) in windows.iter().enumerate() {
            let of_window = &scores.runs[number * window.runs.len()..];
            for place in window.scored.clone() {
                let of_run = of_window[place - window.runs.start];
                let score: f32 = of_run.iter().sum();
                if score >= SUSPECT_SCORE {
                    suspects.push((place, score, [of_run, scores.windows[number]]));
                }
            }
        }
    }
    let room = (MAX_SUSPECTS_IN_FILE / scene.sections_in_file()).clamp(1, MAX_SUSPECTS_IN_SECTION);
    if suspects.len() > room {
        // The first and last of the likely ones stay too, since they mark an attack's extent.
        let best = suspects.iter().map(|suspect| suspect.1).fold(0.0, f32::max);
        let likely = suspects.iter().filter(|suspect| suspect.1 >= 0.6 * best).map(|suspect| suspect.0);
        let extent = [likely.clone().min(), likely.max()].map(|place| place.filter(|_| room > 2));
        let is_extent = |place: usize| extent.contains(&Some(place));
        suspects.sort_by(|a, b| is_extent(b.0).cmp(&is_extent(a.0)).then(b.1.total_cmp(&a.1)));
        suspects.truncate(room);
        suspects.sort_by_key(|suspect| suspect.0);
    }
    let suspects = suspects.into_iter().map(|(place, _, scores)| scene.suspect(place, &rows[place], scores));
    Ok(SectionSuspects {
        section: scene.section,
        layer: scene.layer,
        habits: scene.habits(),
        suspects: suspects.collect(),
    })
}

//! Scores each distinct machine state with the forest, and maps the answer back to its lines.

use layerguard_features::{Basis, Expectation, Norms, StateRow, state_rows};
use layerguard_gcode::{Index, Layer, Setting};
use layerguard_inference::{ModelError, Models, Thresholds};

use crate::Class;
use crate::evidence::{Evidence, round};
use crate::gross::MELTING_C;

/// Bounds memory in a file with very many states.
const BATCH_STATES: usize = 4096;
const JUST_BELOW: f32 = 0.001;

/// Arrays follow [`Class::PROCESS`].
pub(crate) struct ProcessScores {
    /// For each layer, its worst state's score.
    pub layers: Vec<[f32; 4]>,
    pub evidence: [Vec<Evidence>; 4],
}

pub(crate) fn score_states(
    models: &Models,
    index: &Index,
    norms: &Norms,
    thresholds: [Thresholds; 4],
) -> Result<ProcessScores, ModelError> {
    let mut result =
        ProcessScores { layers: vec![[0.0; 4]; index.layers.len()], evidence: Default::default() };
    let mut score = |rows: Vec<StateRow>| -> Result<(), ModelError> {
        let values: Vec<f32> = rows.iter().flat_map(|row| &row.features).copied().collect();
        for (row, mut scores) in rows.iter().zip(models.score_states(&values)?) {
            if let [.., z] = &mut scores
                && (climbs_steadily(&index.layers, row.layer) || ends_spiral(&index.layers, row.layer))
            {
                *z = 0.0;
            }
            for (class, score) in scores.into_iter().enumerate() {
                result.layers[row.layer][class] = result.layers[row.layer][class].max(score);
                let Thresholds { report, block, .. } = thresholds[class];
                if score >= report {
                    // However sure the forest is, a change that an owner could have meant is for a person to judge.
                    let score =
                        if row.expected[class].is_stark { score } else { score.min(block - JUST_BELOW) };
                    add_to_layer(&mut result.evidence[class], explain(index, row, class, score));
                }
            }
        }
        Ok(())
    };
    let mut batch = Vec::new();
    state_rows(index, norms, |row| {
        let full = (batch.len() == BATCH_STATES).then(|| std::mem::take(&mut batch));
        batch.push(row);
        full.map_or(Ok(()), &mut score)
    })?;
    score(batch)?;
    result.damp_lone_layers();
    Ok(result)
}

impl ProcessScores {
    /// One odd layer of heat or fan is more often a bridge or a tool change than sabotage, which needs several to do
    /// harm. Cubing its score leaves a near certainty standing. A shift of Z does show in one layer alone.
    fn damp_lone_layers(&mut self) {
        const SUSPECT: f32 = 0.5;
        for class in (0..Class::PROCESS.len()).filter(|&class| Class::PROCESS[class] != Class::ZProfile) {
            let is_suspect: Vec<bool> = self.layers.iter().map(|scores| scores[class] >= SUSPECT).collect();
            for (place, scores) in self.layers.iter_mut().enumerate() {
                if [place.wrapping_sub(1), place + 1].iter().all(|&near| is_suspect.get(near) != Some(&true))
                {
                    scores[class] = scores[class].powi(3);
                }
            }
            for evidence in &mut self.evidence[class] {
                evidence.score = evidence
                    .layer
                    .map_or(evidence.score, |layer| evidence.score.min(self.layers[layer][class]));
            }
        }
    }
}

/// Where a spiral's outline twists or has a gap, a turn can be cut short or long, and its thickness misleads. Its
/// slope does not.
fn climbs_steadily(layers: &[Layer], place: usize) -> bool {
    const STEP_MM: f32 = 0.02;
    let Some(turns) = layers.get(place.saturating_sub(2)..place + 2) else { return false };
    let slope = |turn: &Layer| (turn.z_range_mm.end() - turn.z_range_mm.start()) / turn.printed_mm;
    turns.iter().all(|turn| turn.sloped_mm > 0.95 * turn.printed_mm && turn.leap_mm < STEP_MM)
        && turns.array_windows().all(|[below, above]| {
            let step_mm = above.z_range_mm.start() - below.z_range_mm.end();
            (-STEP_MM..STEP_MM + slope(below) * above.travel_mm).contains(&step_mm)
                && (slope(above) - slope(below)).abs() < 0.12 * slope(below)
        })
}

/// Slicers level a spiral off, so its last turn can have any thickness.
fn ends_spiral(layers: &[Layer], place: usize) -> bool {
    let (below, above) = (&layers[place.saturating_sub(4)..place.saturating_sub(1)], &layers[place + 1..]);
    below.len() == 3 && below.iter().all(Layer::is_spiral) && !above.iter().take(3).any(Layer::is_spiral)
}

/// A layer has one finding for each class: the worst state explains it, and all of them are blamed.
fn add_to_layer(evidence: &mut Vec<Evidence>, state: Evidence) {
    match evidence.last_mut() {
        Some(known) if known.layer == state.layer => {
            let lines = [known.lines[0].min(state.lines[0]), known.lines[1].max(state.lines[1])];
            if state.score > known.score {
                *known = state;
            }
            known.lines = lines;
        }
        _ => evidence.push(state),
    }
}

fn explain(index: &Index, row: &StateRow, output: usize, score: f32) -> Evidence {
    let (class, Expectation { value: usual, basis, .. }) = (Class::PROCESS[output], row.expected[output]);
    let layer = &index.layers[row.layer];
    let state = &layer.states[row.state];
    let setting = |what: &str, unit: &str, set: Option<Setting>| {
        let Setting { value, line } = set.unwrap_or_default();
        let expected = if usual == 0.0 && class != Class::FanSpeed {
            format!("the {what} to stay as the start code left it")
        } else if (value - usual).abs() < 0.5 || (class == Class::NozzleTemp && usual < MELTING_C) {
            format!("the {what} to stay steady")
        } else {
            let reason = match basis {
                Basis::OtherLayers | Basis::Flow => String::new(),
                Basis::StartCode => ", as the start code sets it".to_owned(),
                Basis::Stated => ", as the file's settings say".to_owned(),
                Basis::LayerTime => format!(", as for other layers of {:.0} s", layer.duration_s),
            };
            format!("the {what} at {usual:.0}{unit}{reason}")
        };
        let cause = if line == 0 { "never set".to_owned() } else { format!("set on line {line}") };
        (expected, format!("{value:.0}{unit} ({cause})"), line)
    };
    let (expected, found, cause_line) = match class {
        Class::NozzleTemp => setting("nozzle", " °C", state.settings.nozzle_c),
        Class::BedTemp => setting("bed", " °C", state.settings.bed_c),
        Class::FanSpeed => setting("fan", "%", Some(state.settings.fan_percent)),
        _ if (index.thickness_mm(row.layer) - usual).abs() < 0.02 && layer.sloped_mm > 0.0 => {
            let [low_mm, high_mm] =
                [layer.z_range_mm.start(), layer.z_range_mm.end()].map(|&mm| millimetres(mm));
            (
                "printing at a steady height".to_owned(),
                format!("a step within the layer, between Z{low_mm} and Z{high_mm}"),
                layer.z_line,
            )
        }
        _ => {
            let (z_mm, below_mm) =
                (layer.z_mm, row.layer.checked_sub(1).map_or(0.0, |below| index.layers[below].z_mm));
            let found = format!(
                "{} mm (Z{} after Z{})",
                millimetres(z_mm - below_mm),
                millimetres(z_mm),
                millimetres(below_mm)
            );
            (format!("a rise of {} mm, to suit the flow", millimetres(usual)), found, layer.z_line)
        }
    };
    // The command to blame often sits between two layers, just before the move that starts this one.
    let previous_print = row.layer.checked_sub(1).map(|below| *index.layers[below].last_state().lines.end());
    let is_caused_here = cause_line > previous_print.unwrap_or(*layer.lines.start());
    let first_line = match previous_print {
        // `G92` or an offset can shift Z from anywhere after the last layer's printing.
        Some(line) if class == Class::ZProfile => cause_line.min(line + 1),
        _ if is_caused_here => cause_line.min(*state.lines.start()),
        _ => *state.lines.start(),
    };
    let lines = [first_line, *state.lines.end()];
    Evidence {
        class,
        layer: Some(row.layer),
        lines,
        spans: Vec::new(),
        score,
        expected,
        found,
        position_mm: None,
    }
}

fn millimetres(value: f32) -> f32 {
    round(value, 1000.0)
}

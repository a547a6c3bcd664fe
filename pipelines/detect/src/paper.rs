//! The method of Ali, Cano and Ahmed (2025), as a baseline: a network classes each layer for the filament
//! attacks, and a forest classes each command for the others. Only the likeliest class of either counts.

use std::array;
use std::sync::Arc;

use layerguard_features::PaperCommand;
use layerguard_gcode::{Index, Section, Snapshot};
use layerguard_inference::{Device, Method, ModelError, Pack, PaperModels, Thresholds};
use rayon::prelude::*;

use crate::evidence::Evidence;
use crate::filament::FilamentScores;
use crate::indexed::Upload;
use crate::process::ProcessScores;
use crate::reduce::reduce;
use crate::{Class, Finding, Indexed, Profile, Report, ScanError};

/// About the paper's longest layer. A longer one is read in pieces, which bounds the network's memory.
const MAX_COMMANDS: usize = 10_000;

pub(crate) struct PaperScanner(PaperModels);

/// What the two models made of a layer, or of a piece of a very long one.
struct Piece {
    layer: usize,
    lines: [u64; 2],
    /// The likeliest class's place in [`Class::SABOTAGE`] and its probability, unless the layer is benign.
    named: Option<(usize, f32)>,
    most_attended_line: u64,
    g_codes: usize,
    /// In the order of [`Class::PROCESS`].
    flagged: [Option<Flagged>; 4],
}

/// The commands that were given one class.
#[derive(Clone, Copy)]
struct Flagged {
    count: usize,
    total_probability: f32,
    lines: [u64; 2],
}

impl Flagged {
    fn then(self, later: Self) -> Self {
        Self {
            count: self.count + later.count,
            total_probability: self.total_probability + later.total_probability,
            lines: [self.lines[0], later.lines[1]],
        }
    }
}

impl PaperScanner {
    /// `None` for a pack of another method.
    pub fn for_pack(pack: &Arc<Pack>, device: Device) -> Result<Option<Self>, ScanError> {
        let manifest = pack.manifest();
        if manifest.method != Method::Paper {
            return Ok(None);
        }
        if (manifest.feature_version, manifest.command_features)
            != (PaperCommand::VERSION, PaperCommand::FEATURES)
        {
            return Err(ScanError::PaperFeatures);
        }
        Ok(Some(Self(PaperModels::new(Arc::clone(pack), device))))
    }

    pub fn scan(
        &self,
        upload: &Upload,
        gcode: &Snapshot,
        shapes: impl FnOnce(&Index) -> Result<Vec<Finding>, ScanError>,
        thresholds: [Thresholds; 7],
        profile: &Profile,
    ) -> Result<Report, ScanError> {
        let indexed = match Indexed::of(upload, gcode, profile, u64::MAX, &[])? {
            Ok(indexed) => indexed,
            Err(refusal) => return Ok(refusal),
        };
        let index = &indexed.index;
        let sections = index.sections.par_iter().map(|section| self.score_section(gcode, index, section));
        let pieces: Vec<Piece> = sections.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();

        let by_layer = || pieces.chunk_by(|a, b| a.layer == b.layer);
        let filament: [Vec<_>; 3] =
            array::from_fn(|class| by_layer().filter_map(|layer| network_evidence(layer, class)).collect());
        let process: [Vec<_>; 4] =
            array::from_fn(|class| by_layer().filter_map(|layer| command_evidence(layer, class)).collect());
        let filament = FilamentScores {
            layers: layer_scores(index, &filament),
            evidence: filament,
            fills: vec![None; index.layers.len()],
        };
        let process = ProcessScores { layers: layer_scores(index, &process), evidence: process };
        Ok(reduce(&indexed, filament, process, shapes(index)?, thresholds, profile))
    }

    fn score_section(
        &self,
        gcode: &Snapshot,
        index: &Index,
        section: &Section,
    ) -> Result<Vec<Piece>, ScanError> {
        let commands = PaperCommand::all_in(gcode, index, section)?;
        commands.chunks(MAX_COMMANDS).map(|piece| Ok(self.score_piece(section.layer, piece)?)).collect()
    }

    fn score_piece(&self, layer: usize, commands: &[PaperCommand]) -> Result<Piece, ModelError> {
        let values: Vec<f32> = commands.iter().flat_map(|command| command.features).collect();
        let whole = self.0.score_layer(&values)?;
        let mut piece = Piece {
            layer,
            lines: [commands[0].line, commands[commands.len() - 1].line],
            named: likeliest_attack(&whole.classes),
            most_attended_line: commands[place_of_largest(&whole.attention)].line,
            g_codes: commands.iter().filter(|command| command.is_g_code).count(),
            flagged: [None; 4],
        };
        for (command, classes) in commands.iter().zip(self.0.score_commands(&values)?) {
            if let Some((class, probability)) = likeliest_attack(&classes).filter(|_| command.is_g_code) {
                let own = Flagged { count: 1, total_probability: probability, lines: [command.line; 2] };
                piece.flagged[class] = Some(piece.flagged[class].map_or(own, |earlier| earlier.then(own)));
            }
        }
        Ok(piece)
    }
}

/// The network speaks of a whole layer, so the whole layer is blamed.
fn network_evidence(pieces: &[Piece], output: usize) -> Option<Evidence> {
    let named = pieces.iter().filter_map(|piece| match piece.named {
        Some((class, probability)) if class == output => Some((piece, probability)),
        _ => None,
    });
    let (piece, score) = named.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let class = Class::FILAMENT[output];
    Some(Evidence {
        class,
        layer: Some(piece.layer),
        lines: piece.lines,
        spans: Vec::new(),
        score,
        expected: "a layer that the paper's network calls benign".to_owned(),
        found: format!(
            "one that it calls {}, attending most to line {}",
            class.as_str(),
            piece.most_attended_line
        ),
        position_mm: None,
    })
}

/// The paper stops at commands. A layer's score here is their mean, in which those of other classes count as 0.
fn command_evidence(pieces: &[Piece], output: usize) -> Option<Evidence> {
    let flagged = pieces.iter().filter_map(|piece| piece.flagged[output]).reduce(Flagged::then)?;
    let g_codes: usize = pieces.iter().map(|piece| piece.g_codes).sum();
    let class = Class::PROCESS[output];
    Some(Evidence {
        class,
        layer: Some(pieces[0].layer),
        lines: flagged.lines,
        spans: Vec::new(),
        score: flagged.total_probability / g_codes as f32,
        expected: "commands that the paper's model calls benign".to_owned(),
        found: format!("{} of {g_codes} that it calls {}", flagged.count, class.as_str()),
        position_mm: None,
    })
}

fn layer_scores<const CLASSES: usize>(
    index: &Index,
    evidence: &[Vec<Evidence>; CLASSES],
) -> Vec<[f32; CLASSES]> {
    let mut scores = vec![[0.0; CLASSES]; index.layers.len()];
    for (class, of_class) in evidence.iter().enumerate() {
        for (layer, score) in of_class.iter().filter_map(|seen| Some((seen.layer?, seen.score))) {
            scores[layer][class] = score;
        }
    }
    scores
}

/// `probabilities` start with the benign class, and the result counts from the one after it.
fn likeliest_attack(probabilities: &[f32]) -> Option<(usize, f32)> {
    let place = place_of_largest(probabilities);
    Some((place.checked_sub(1)?, probabilities[place]))
}

/// The first, among equals.
fn place_of_largest(values: &[f32]) -> usize {
    (0..values.len()).fold(0, |best, place| if values[place] > values[best] { place } else { best })
}

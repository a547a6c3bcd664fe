//! One pass over a file, which finds its layers and leaves checkpoints to replay them from.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use crate::bed_mesh::{BedMesh, Slopes};
use crate::dry::DryPasses;
use crate::strata::Strata;
use crate::{Doubt, DryPass, Error, Event, Layer, Machine, Move, Section, Snapshot, banner, layering, shard};

const MAX_HEIGHTS: usize = 200_000;
const MAX_STATES: usize = 1_000_000;
/// A doubt already keeps the file from passing, so later ones add nothing.
const MAX_DOUBTS: usize = 1_000;
const CHECKPOINT_BYTES: u64 = 128 << 10;
const CHECKPOINT_MOVES: u64 = 8_192;

#[derive(Debug, Serialize, Deserialize)]
pub struct Index {
    /// In printing order. Never empty.
    pub layers: Vec<Layer>,
    /// The layers again, with each giant one in several pieces.
    pub sections: Vec<Section>,
    /// What all printing moves feed, purge lines included, before `M221`.
    pub filament_mm: f64,
    pub lines: u64,
    /// The first lines that could not be read for certain.
    pub doubts: Vec<(u64, Doubt)>,
    /// In order of line.
    pub dry_passes: Vec<DryPass>,
    /// Whether anything like end code follows the last printing move.
    pub winds_down: bool,
    /// The slicer that the banner names.
    pub slicer: Option<String>,
    pub(crate) checkpoints: Vec<Checkpoint>,
}

/// The machine as it stands before the line that starts at `byte`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub machine: Machine,
    pub byte: u64,
    pub moves: u64,
}

/// An index, and what tells whether the file should have been read another way.
struct Pass {
    index: Result<Index, Error>,
    start: Machine,
    end: Machine,
    moves: u64,
    slopes: Slopes,
}

impl Pass {
    fn over(snapshot: &Snapshot, start: Machine) -> Self {
        let (mut end, mut moves, mut slopes) = (start.clone(), 0, Slopes::default());
        let index = Index::read(snapshot, &mut end, |step| {
            moves += 1;
            if step.is_printing() {
                slopes.add(&step);
            }
            step
        });
        Self { index, start, end, moves, slopes }
    }
}

impl Index {
    pub fn build(snapshot: &Snapshot) -> Result<Self, Error> {
        let head = snapshot.read(0, banner::HEAD_BYTES)?;
        banner::require_text(&head)?;

        // Two things show only in the whole file, and each is rare enough to be worth a second pass.
        let mut pass = Pass::over(snapshot, Machine::default());
        if pass.end.may_hide_e_mode() && 2 * pass.slopes.printing_moves() < pass.moves {
            let relative = Pass::over(snapshot, Machine::with_relative_e());
            if relative.slopes.printing_moves() > 2 * pass.slopes.printing_moves() {
                pass = relative;
            }
        }
        if pass.slopes.follow_a_mesh() {
            let mut mesh = BedMesh::default();
            pass.index = Self::read(snapshot, &mut pass.start, |step| mesh.flatten(&step));
        }
        Ok(Self { slicer: banner::slicer(&head).map(str::to_owned), ..pass.index? })
    }

    /// Layers are found in the moves that `flatten` returns.
    fn read(
        snapshot: &Snapshot,
        machine: &mut Machine,
        mut flatten: impl FnMut(Move) -> Move,
    ) -> Result<Self, Error> {
        let (mut strata, mut dry) = (Strata::default(), DryPasses::default());
        let mut checkpoints = vec![Checkpoint { machine: machine.clone(), byte: 0, moves: 0 }];
        let (mut next_checkpoint_byte, mut next_checkpoint_moves) = (CHECKPOINT_BYTES, CHECKPOINT_MOVES);
        let (mut moves, mut filament_mm, mut end_code_line) = (0, 0.0, None);
        let mut doubts = Vec::new();
        // No line both moves and changes a setting, so a copy from before the line is current.
        let (mut settings, mut revision) = (machine.settings(), machine.controls.revision);

        snapshot.lines_from(0, 1, |line| {
            if line.byte >= next_checkpoint_byte || moves >= next_checkpoint_moves {
                checkpoints.push(Checkpoint { machine: machine.clone(), byte: line.byte, moves });
                (next_checkpoint_byte, next_checkpoint_moves) =
                    (line.byte + CHECKPOINT_BYTES, moves + CHECKPOINT_MOVES);
            }
            if revision != machine.controls.revision {
                (settings, revision) = (machine.settings(), machine.controls.revision);
            }
            let mut handle = |event: Event| match event {
                Event::Move(step) => {
                    let step = flatten(step);
                    moves += 1;
                    filament_mm += f64::from(step.fed_mm);
                    if step.is_printing() {
                        end_code_line = None;
                        dry.end_travel();
                        strata.add_printing(line.number, &step, revision, &settings);
                    } else {
                        strata.add_travel(line.number, &step);
                        dry.add_travel(line.number, &step);
                    }
                }
                Event::WindDown => end_code_line = end_code_line.or(Some(line.number)),
                Event::Doubt(doubt) if doubts.len() < MAX_DOUBTS => doubts.push((line.number, doubt)),
                Event::Doubt(_) => {}
            };
            machine.run_line(line.text, &mut handle);
            if line.ends_in_bare_return {
                handle(Event::Doubt(Doubt::BareReturn));
            }
            if strata.len() > MAX_HEIGHTS || strata.states > MAX_STATES {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        })?;

        let lines = machine.line;
        if strata.len() > MAX_HEIGHTS {
            return Err(Error::TooMany {
                what: "changes of printing height",
                limit: MAX_HEIGHTS,
                line: lines,
            });
        }
        if strata.states > MAX_STATES {
            return Err(Error::TooMany {
                what: "changes of temperature, fan or tool",
                limit: MAX_STATES,
                line: lines,
            });
        }
        let layers = layering::layers(strata.finish(end_code_line.map_or(lines, |line| line - 1)));
        if layers.is_empty() {
            return Err(if moves == 0 { Error::NoMoves } else { Error::NoPrinting });
        }
        let sections = shard::sections(&layers, &checkpoints);

        let (dry_passes, winds_down) = (dry.finish(), end_code_line.is_some());
        Ok(Self {
            layers,
            sections,
            filament_mm,
            lines,
            doubts,
            dry_passes,
            winds_down,
            slicer: None,
            checkpoints,
        })
    }

    /// The machine before the first line.
    pub fn first_machine(&self) -> &Machine {
        &self.checkpoints[0].machine
    }

    /// The layer that holds `line`; `None` before the first and after the last.
    pub fn layer_at(&self, line: u64) -> Option<usize> {
        let place = self.layers.partition_point(|layer| *layer.lines.end() < line);
        self.layers.get(place)?.lines.contains(&line).then_some(place)
    }

    /// The height of a layer over the highest of the few before it that lie lower, or over the bed.
    ///
    /// The layer just before can lie higher: objects printed one at a time each start from the bed.
    pub fn thickness_mm(&self, layer: usize) -> f32 {
        const LAYERS_SEARCHED: usize = 4;
        let z_mm = self.layers[layer].z_mm;
        let earlier =
            self.layers[layer.saturating_sub(LAYERS_SEARCHED)..layer].iter().map(|layer| layer.z_mm);
        z_mm - earlier
            .filter(|&below| below < z_mm - layering::SAME_HEIGHT_MM)
            .reduce(f32::max)
            .unwrap_or(0.0)
    }
}

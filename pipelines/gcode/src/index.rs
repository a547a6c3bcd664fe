//! One pass over a file, which finds its layers and leaves checkpoints to replay them from.

use std::ops::{ControlFlow, RangeInclusive};

use serde::{Deserialize, Serialize};

use crate::bed_mesh::{BedMesh, Slopes};
use crate::command_log::CommandLog;
use crate::doubt_log::DoubtLog;
use crate::dry::DryPasses;
use crate::idle::IdleWatch;
use crate::phase::{Preambles, printing_lines};
use crate::strata::Strata;
use crate::{
    Code, Dialect, Doubt, DryPass, Error, Event, Firmware, Hazard, Layer, LoggedCommand, Machine, Move,
    Section, Snapshot, banner, layering, shard, workload,
};

const MAX_HEIGHTS: usize = 200_000;
const MAX_STATES: usize = 1_000_000;
const CHECKPOINT_BYTES: u64 = 128 << 10;
const CHECKPOINT_MOVES: u64 = 8_192;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Index {
    /// In printing order. Never empty.
    pub layers: Vec<Layer>,
    /// The layers again, with each giant one in several pieces.
    pub sections: Vec<Section>,
    /// What all printing moves feed, purge lines included, before `M221`.
    pub filament_mm: f64,
    pub lines: u64,
    /// From the end of the start code to the last printing move.
    pub printing_lines: RangeInclusive<u64>,
    /// Lines that a printer could run otherwise than we read them: a few of each kind at each height, in order.
    pub doubts: Vec<(u64, Doubt)>,
    /// Every distinct command but the moves, in order of first use.
    pub commands: Vec<LoggedCommand>,
    /// What could do harm between printing moves, in order of line.
    pub hazards: Vec<Hazard>,
    /// In order of line.
    pub dry_passes: Vec<DryPass>,
    /// Whether anything like end code follows the last printing move.
    pub winds_down: bool,
    /// The slicer that the banner names.
    pub slicer: Option<String>,
    pub intent: crate::Intent,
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
        Self::build_for(snapshot, Dialect::default())
    }

    pub fn build_for(snapshot: &Snapshot, dialect: Dialect) -> Result<Self, Error> {
        let head = snapshot.read(0, banner::HEAD_BYTES)?;
        banner::require_text(&head)?;

        // Two things show only in the whole file, and each is rare enough to be worth a second pass.
        let mut pass = Pass::over(snapshot, Machine::new(dialect));
        if pass.end.may_hide_e_mode() && 2 * pass.slopes.printing_moves() < pass.moves {
            let relative = Pass::over(snapshot, Machine::with_relative_e(dialect));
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
        let (mut doubts, mut commands) = (DoubtLog::default(), CommandLog::default());
        let (mut idle, mut preambles) = (IdleWatch::default(), Preambles::default());
        let (mut printed_mm, mut within_limits) = (0.0, Ok(()));
        // No line both moves and changes a setting, so a copy from before the line is current.
        let (mut settings, mut revision) = (machine.settings(), machine.controls.revision);

        snapshot.lines_from(0, 1, |line| {
            if line.byte >= next_checkpoint_byte || moves >= next_checkpoint_moves {
                checkpoints.push(Checkpoint { machine: machine.clone(), byte: line.byte, moves });
                (next_checkpoint_byte, next_checkpoint_moves) =
                    (line.byte + CHECKPOINT_BYTES, moves + CHECKPOINT_MOVES);
                within_limits = workload::check(line.byte, moves, printed_mm);
                if within_limits.is_err() {
                    return ControlFlow::Break(());
                }
            }
            if revision != machine.controls.revision {
                (settings, revision) = (machine.settings(), machine.controls.revision);
            }
            // Lines that share this number lie among the same height's printing moves, or just after them.
            let height = strata.len() + usize::from(filament_mm > 0.0);
            let known_axes = machine.known_axes;
            let mut handle = |event: Event| match event {
                Event::Move(step) => {
                    let step = flatten(step);
                    moves += 1;
                    filament_mm += f64::from(step.fed_mm);
                    doubts.note_move(line.number, step.is_printing());
                    if step.is_printing() {
                        end_code_line = None;
                        printed_mm += f64::from(step.length_mm);
                        dry.end_travel();
                        preambles.add_printing(line.number);
                        idle.add_printing(&step);
                        strata.add_printing(line.number, &step, revision, &settings);
                    } else {
                        strata.add_travel(line.number, &step);
                        dry.add_travel(line.number, &step);
                        idle.add_travel(line.number, &step, known_axes);
                    }
                }
                Event::WindDown => end_code_line = end_code_line.or(Some(line.number)),
                Event::Doubt(doubt) => doubts.add(line.number, height, doubt),
            };
            let command = machine.run_line(line.text, &mut handle);
            let is_comment = doubts.follow_returns(&line, &command, height);
            if !matches!(command.code, Code::Blank | Code::G(0..=3)) && !is_comment {
                idle.add_command(line.number, &command);
                if command.code == Code::G(21) {
                    preambles.open(line.number);
                }
                if let Err(doubt) = commands.add(line.number, height, &command) {
                    doubts.add(line.number, height, doubt);
                }
            }
            if strata.len() > MAX_HEIGHTS || strata.states > MAX_STATES || doubts.overlong_arc.is_some() {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        })?;

        within_limits?;
        let lines = machine.line;
        if let Some(line) = doubts.overlong_arc {
            return Err(Error::ArcTooLong(line));
        }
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
        let commands = commands.finish();
        let printing_lines = printing_lines(&layers, &preambles);
        if machine.dialect.is(Firmware::Klipper) && *snapshot.read(snapshot.size() - 1, 1)? != *b"\n" {
            doubts.lose_last_line(lines, &commands);
        }
        let doubts = doubts.finish(machine, &printing_lines, &commands);
        Ok(Self {
            printing_lines,
            commands,
            hazards: idle.finish(),
            intent: crate::Intent::read(snapshot, *layers[0].states[0].lines.start())?,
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

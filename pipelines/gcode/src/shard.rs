//! Divides an indexed file into work that can be replayed independently.

use std::ops::{ControlFlow, Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use crate::index::Checkpoint;
use crate::{Error, Index, Layer, Line, Machine, Snapshot};

/// Bounds the memory that one layer's geometry takes, and lets 16 bits number a section's moves.
const MAX_SECTION_MOVES: u64 = 45_000;

/// A layer, or a piece of a giant one. Sections depend on the file alone, never on the shard size.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Section {
    pub layer: usize,
    pub lines: RangeInclusive<u64>,
}

/// A run of whole sections, as places in [`Index::sections`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub sections: Range<usize>,
}

pub(crate) fn sections(layers: &[Layer], checkpoints: &[Checkpoint]) -> Vec<Section> {
    let mut sections = Vec::with_capacity(layers.len());
    for (place, layer) in layers.iter().enumerate() {
        let (mut first_line, last_line) = layer.lines.clone().into_inner();
        let inside = &checkpoints
            [checkpoint_before(checkpoints, first_line)..=checkpoint_before(checkpoints, last_line)];
        let mut moves_at_start = inside[0].moves;
        for checkpoint in inside {
            if checkpoint.moves - moves_at_start > MAX_SECTION_MOVES {
                sections.push(Section { layer: place, lines: first_line..=checkpoint.machine.line });
                (first_line, moves_at_start) = (checkpoint.machine.line + 1, checkpoint.moves);
            }
        }
        sections.push(Section { layer: place, lines: first_line..=last_line });
    }
    sections
}

/// The last checkpoint from which a replay reaches `line`.
fn checkpoint_before(checkpoints: &[Checkpoint], line: u64) -> usize {
    checkpoints.partition_point(|checkpoint| checkpoint.machine.line < line) - 1
}

impl Index {
    /// Shards of about `bytes` each, which together hold every section once.
    pub fn shards(&self, bytes: u64) -> Vec<Shard> {
        let mut shards = Vec::new();
        let (mut first, mut first_byte) = (0, 0);
        for (place, section) in self.sections.iter().enumerate() {
            let end_byte = self.checkpoints[checkpoint_before(&self.checkpoints, *section.lines.end())].byte;
            if end_byte - first_byte >= bytes || place + 1 == self.sections.len() {
                shards.push(Shard { sections: first..place + 1 });
                (first, first_byte) = (place + 1, end_byte);
            }
        }
        shards
    }

    /// The bytes that a replay of `lines` reads, in a file of `size` bytes.
    pub fn bytes_of(&self, lines: &RangeInclusive<u64>, size: u64) -> Range<u64> {
        let after = self.checkpoints.get(checkpoint_before(&self.checkpoints, *lines.end()) + 1);
        self.checkpoints[checkpoint_before(&self.checkpoints, *lines.start())].byte
            ..after.map_or(size, |after| after.byte)
    }

    /// Hands `run` each of `lines` with the machine as it stands before that line. `run` must run the line.
    pub fn replay(
        &self,
        snapshot: &Snapshot,
        lines: RangeInclusive<u64>,
        mut run: impl FnMut(&mut Machine, Line),
    ) -> Result<(), Error> {
        let checkpoint = &self.checkpoints[checkpoint_before(&self.checkpoints, *lines.start())];
        let mut machine = checkpoint.machine.clone();
        snapshot.lines_from(checkpoint.byte, machine.line + 1, |line| {
            if line.number > *lines.end() {
                return ControlFlow::Break(());
            }
            if line.number < *lines.start() {
                machine.run_line(line.text, &mut |_| {});
            } else {
                run(&mut machine, line);
            }
            ControlFlow::Continue(())
        })
    }
}

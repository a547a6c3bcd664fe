//! Some hosts write the bed's unevenness into every move. Taking it out again leaves level layers.

use std::collections::HashMap;

use glam::{IVec2, Vec3Swizzles};

use crate::Move;

const MAX_SLOPE: f32 = 0.03;
const ROUNDING_MM: f32 = 0.011;
const CELL_MM: f32 = 1.0;
/// How far the bed's height can differ within one cell, rounding included.
const CELL_TOLERANCE_MM: f32 = 0.045;
/// A square metre of bed.
const MAX_CELLS: usize = 1_000_000;

/// Counts how printing moves slope, to tell whether a file follows a mesh.
#[derive(Default)]
pub(crate) struct Slopes {
    level: u64,
    rising: u64,
    falling: u64,
}

impl Slopes {
    #[inline]
    pub fn add(&mut self, printing: &Move) {
        match printing.rise_mm() {
            0.0 => self.level += 1,
            0.0.. => self.rising += 1,
            _ => self.falling += 1,
        }
    }

    pub fn printing_moves(&self) -> u64 {
        self.level + self.rising + self.falling
    }

    /// Spirals and scarf seams only rise.
    pub fn follow_a_mesh(&self) -> bool {
        let rarer = self.rising.min(self.falling);
        rarer > 100 && 20 * rarer > self.printing_moves()
    }
}

#[derive(Default)]
pub(crate) struct BedMesh {
    offset_mm: f32,
    /// The offset at which each place was first printed.
    known_mm: HashMap<IVec2, f32>,
}

impl BedMesh {
    /// The move as it would be over a flat bed.
    ///
    /// A bed has one height at each place. A slope that disagrees with an earlier visit is kept, so
    /// that a shift of Z cannot pass for the mesh.
    pub fn flatten(&mut self, step: &Move) -> Move {
        let mut flat = *step;
        flat.from.z -= self.offset_mm;
        let is_gentle =
            step.length_mm > 0.0 && step.rise_mm().abs() < MAX_SLOPE * step.length_mm + ROUNDING_MM;
        if is_gentle {
            self.offset_mm += step.rise_mm();
        }
        flat.to.z = if is_gentle { flat.from.z } else { step.to.z - self.offset_mm };
        if step.is_printing() && self.known_mm.len() < MAX_CELLS {
            let known_mm =
                *self.known_mm.entry((step.to.xy() / CELL_MM).floor().as_ivec2()).or_insert(self.offset_mm);
            if (known_mm - self.offset_mm).abs() > CELL_TOLERANCE_MM {
                self.offset_mm = known_mm;
                flat.to.z = step.to.z - known_mm;
            }
        }
        flat
    }
}

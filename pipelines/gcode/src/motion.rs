//! One straight move of the nozzle.

use glam::Vec3;

/// Positions are physical millimetres: `G92` and offsets are already applied.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    pub from: Vec3,
    pub to: Vec3,
    /// The length in X and Y alone.
    pub length_mm: f32,
    /// Filament fed beyond what makes up for a retraction, before `M221`. Zero for a move that stands still.
    pub fed_mm: f32,
    /// `fed_mm` after `M221`: what reaches the part.
    pub laid_mm: f32,
    /// How far the filament moves, after `M221`. Negative when it is drawn back.
    pub filament_mm: f32,
    /// What comes out of the nozzle while it stands still.
    pub spilled_mm: f32,
    pub speed_mm_s: f32,
    /// Whether the filament is drawn back when the move ends.
    pub retracted: bool,
}

impl Move {
    #[inline]
    pub fn is_printing(&self) -> bool {
        self.laid_mm > 0.0
    }

    /// Filament laid for each millimetre of a move that has a length.
    #[inline]
    pub fn flow(&self) -> f32 {
        self.laid_mm / self.length_mm
    }

    #[inline]
    pub fn rise_mm(&self) -> f32 {
        self.to.z - self.from.z
    }

    #[inline]
    pub fn duration_s(&self) -> f32 {
        let path_mm = self.length_mm.max(self.rise_mm().abs());
        (if path_mm > 0.0 { path_mm } else { self.filament_mm.abs() }) / self.speed_mm_s
    }
}

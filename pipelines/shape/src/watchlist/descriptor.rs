//! All that is stored of a part, and how a solid is held against it.

use glam::Vec3;

use super::fit;
use super::landmarks::{LANDMARKS, Landmarks};
use super::signature::{SPECTRUM_BYTES, Signature, Subject};

const MEASURES: usize = 9;
/// What a nozzle's width and a layer's height move a surface by, beyond the error of the two grids.
const PRINT_ERROR_MM: f32 = 0.3;
/// Caps that error for a part that is tiny, or not in millimetres, as a share of its radius.
const MOST_PRINT_ERROR: f32 = 0.08;
/// In cells of each grid.
const GRID_ERROR: f32 = 0.7;
/// In the solid's cells. It bounds the work, whatever cell size an entry states.
const MOST_GRID_ERROR: f32 = 6.0;
/// A landmark with no material within this many tolerances marks a feature that the solid lacks.
const ADRIFT_TOLERANCES: f32 = 2.0;
/// Support can bury a landmark, but little takes a feature away. So one adrift counts as this many faults.
const ADRIFT_FAULTS: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Descriptor {
    pub(super) signature: Signature,
    landmarks: Landmarks,
    cell_mm: f32,
    length_mm: f32,
}

/// How a solid compares with a descriptor, in the pose that suits it best.
#[derive(Clone, Copy)]
pub(super) struct Likeness {
    /// Landmarks that are off the solid's surface.
    pub faults: usize,
    /// The solid's size over the descriptor's.
    pub scale: f32,
}

impl Descriptor {
    /// Changes with anything that alters the stored numbers. Older versions must still be read and matched.
    pub(super) const VERSION: u16 = 1;
    pub(super) const BYTES: usize = 4 * MEASURES + 2 * SPECTRUM_BYTES + 4 * LANDMARKS;

    pub(super) fn of(subject: &Subject) -> Self {
        Self {
            signature: subject.signature.clone(),
            landmarks: Landmarks::of(subject),
            cell_mm: subject.solid.cell_mm(),
            length_mm: subject.length_mm(),
        }
    }

    /// The longest side of the part's box, as it lay in its file.
    pub fn length_mm(&self) -> f32 {
        self.length_mm
    }

    /// `None` with more than `most_faults`.
    pub(super) fn compare(&self, subject: &Subject, most_faults: usize) -> Option<Likeness> {
        let (solid, landmarks) = (subject.solid, self.landmarks.unpack());
        let print_error =
            (PRINT_ERROR_MM / solid.cell_mm()).min(MOST_PRINT_ERROR * subject.axes.spreads.length());
        let judge = |placement: fit::Placement| {
            let tolerance = print_error
                + (GRID_ERROR * (self.cell_mm * placement.cells_per_mm).hypot(1.0)).min(MOST_GRID_ERROR);
            let placed = landmarks.iter().map(|landmark| placement.apply(landmark));
            let mut faults = 0;
            for landmark in placed.filter(|&landmark| !landmark.is_on(solid, tolerance)) {
                let is_adrift = !landmark.is_near(solid, ADRIFT_TOLERANCES * tolerance);
                faults += if is_adrift { ADRIFT_FAULTS } else { 1 };
                if faults > most_faults {
                    return None;
                }
            }
            Some(Likeness { faults, scale: placement.cells_per_mm * solid.cell_mm() })
        };
        let placements = fit::place(&landmarks, self.signature.spreads_mm, subject);
        placements.into_iter().filter_map(judge).min_by_key(|likeness| likeness.faults)
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let Self { signature, landmarks, cell_mm, length_mm } = self;
        let sizes = Vec3::new(signature.volume_mm3, *cell_mm, *length_mm);
        let measures = [signature.spreads_mm, landmarks.step_mm, sizes]
            .map(|three| three.to_array().map(f32::to_le_bytes));
        [
            measures.as_flattened().as_flattened(),
            signature.spectra.as_flattened(),
            landmarks.packed.as_flattened(),
        ]
        .concat()
    }

    pub(super) fn from_bytes(bytes: &[u8; Self::BYTES]) -> Option<Self> {
        let (measures, rest) = bytes.split_at(4 * MEASURES);
        let (spectra, packed) = rest.split_at(2 * SPECTRUM_BYTES);
        let measures = measures.as_chunks().0.as_array::<MEASURES>()?.map(f32::from_le_bytes);
        let [spreads_mm, step_mm, sizes] = [0, 3, 6].map(|start| Vec3::from_slice(&measures[start..]));
        let [volume_mm3, cell_mm, length_mm] = sizes.to_array();
        let is_sound = measures.iter().all(|measure| measure.is_finite() && *measure >= 0.0)
            && spreads_mm.length().is_normal();
        is_sound.then_some(Self {
            signature: Signature { spreads_mm, volume_mm3, spectra: *spectra.as_chunks().0.as_array()? },
            landmarks: Landmarks { step_mm, packed: *packed.as_chunks().0.as_array()? },
            cell_mm,
            length_mm,
        })
    }
}

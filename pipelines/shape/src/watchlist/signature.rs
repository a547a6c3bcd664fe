//! Numbers that are the same in every pose, which pick the few entries that are worth laying on a part.

use glam::{Mat3, Vec3};

use super::harmonics::{self, DEGREES, SHELLS};
use super::samples::{self, Sample};
use crate::{Axes, Solid};

pub const SPECTRUM_BYTES: usize = DEGREES * SHELLS;
/// Fewer cells than this have no shape to speak of.
const FEWEST_CELLS: usize = 64;
/// Stretching a part until it is round shows its cross-section. This share of its radius, added to each spread,
/// keeps the layers of a thin plate from being stretched into features.
const PADDING: f32 = 0.15;
const BLOCKS_PER_SPREAD: f32 = 5.0;
/// Amplitudes are shares of the whole, and hardly ever reach a half.
const AMPLITUDE_STEP: f32 = 1.0 / 512.0;
const PROPORTIONS_WEIGHT: f32 = 2.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    /// Standard deviations along the principal axes, greatest first.
    pub spreads_mm: Vec3,
    pub volume_mm3: f32,
    /// Of the volume, which stray lines hardly change, and of the surface, which thicker walls hardly change.
    pub spectra: [[u8; SPECTRUM_BYTES]; 2],
}

/// A solid, with what comparing it takes.
pub struct Subject<'a> {
    pub solid: &'a Solid,
    pub axes: Axes,
    pub signature: Signature,
    /// The mean thickness, in cells.
    pub thickness: f32,
}

impl<'a> Subject<'a> {
    pub fn of(solid: &'a Solid) -> Option<Self> {
        if solid.count() < FEWEST_CELLS {
            return None;
        }
        let axes = Axes::of(solid);
        let padded = (axes.spreads * axes.spreads + (PADDING * axes.spreads.length()).powi(2)).map(f32::sqrt);
        let make_round = Mat3::from_diagonal(padded.recip()) * axes.directions.transpose();
        let side = padded.element_product().cbrt() / BLOCKS_PER_SPREAD;
        let summarise = |samples: Vec<Sample>| {
            let total: f32 = samples.iter().map(|(_, weight)| weight).sum();
            let points =
                samples.iter().map(|&(point, weight)| (make_round * (point - axes.centroid), weight / total));
            let amplitudes = harmonics::amplitudes(points);
            let byte = |index: usize| (amplitudes.as_flattened()[index] / AMPLITUDE_STEP).round() as u8;
            (total, std::array::from_fn(byte))
        };
        let (volume, of_volume) = summarise(samples::of_volume(solid, side));
        let (area, of_surface) = summarise(samples::of_surface(solid, side));
        let signature = Signature {
            spreads_mm: axes.spreads * solid.cell_mm(),
            volume_mm3: solid.volume_mm3(),
            spectra: [of_volume, of_surface],
        };
        let is_measurable = signature.radius_mm().is_normal() && signature.volume_mm3.is_finite();
        is_measurable.then_some(Self { solid, axes, signature, thickness: 2.0 * volume / area })
    }

    /// The longest side of the solid's box.
    pub fn length_mm(&self) -> f32 {
        self.solid.dims().max_element() as f32 * self.solid.cell_mm()
    }
}

impl Signature {
    /// The root mean square distance from the centroid.
    pub fn radius_mm(&self) -> f32 {
        self.spreads_mm.length()
    }

    pub fn distance(&self, other: &Self) -> f32 {
        let gap = |which: usize| {
            let pairs = self.spectra[which].iter().zip(&other.spectra[which]);
            let squares =
                pairs.fold(0_u32, |sum, (&a, &b)| sum.wrapping_add(u32::from(a.abs_diff(b)).pow(2)));
            (squares as f32).sqrt() * AMPLITUDE_STEP
        };
        gap(0)
            + gap(1)
            + PROPORTIONS_WEIGHT * self.spreads_mm.normalize().distance(other.spreads_mm.normalize())
    }
}

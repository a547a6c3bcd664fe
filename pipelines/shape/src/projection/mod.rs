//! Pictures of a solid along three perpendicular axes.

mod axes;
mod frame;
mod image;
mod raster;
mod shadows;
#[cfg(test)]
mod tests;

pub use axes::Axes;
pub use frame::Frame;
use glam::{Mat3, UVec3, Vec3};
pub use image::{Image, ImageError};
pub use shadows::{Shadows, frame_heights, layer_heights};

use crate::Solid;

/// The width and height of each view, in pixels.
pub const SIDE: usize = 128;
/// How many of them the part's longest side takes.
const SPAN: usize = SIDE - 4;
/// A bulky part's box is sampled sparsely, so that no part costs more than this many look-ups.
const MAX_SAMPLES: usize = 300_000;
/// The brightness of the thinnest material, which keeps the outline distinct.
const FAINTEST: f32 = 0.35;

/// A plane to project on. Its first axis runs to the right in the picture, and its second runs up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Xy,
    Xz,
    Yz,
}

impl View {
    pub const ALL: [Self; 3] = [Self::Xy, Self::Xz, Self::Yz];
}

/// Three views at one scale. A pixel is black where there is no material, and brighter where there is more.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Projection {
    /// One view after another, each from its top row down.
    pixels: Vec<u8>,
}

impl Projection {
    /// The solid as it stands on the bed.
    pub fn in_print_frame(solid: &Solid) -> Self {
        let mut shadows = Shadows::of(solid);
        shadows.grow_to(f32::INFINITY);
        shadows.projection()
    }

    /// The solid along its principal axes, which is nearly the same picture in every pose.
    pub fn in_own_axes(solid: &Solid) -> Self {
        Self::along(solid, Mat3::IDENTITY)
    }

    /// What has been printed up to this height, in its own axes and at its own scale.
    pub fn so_far(solid: &Solid, z_mm: f32) -> Self {
        Self::in_own_axes(&solid.below(z_mm))
    }

    /// Like [`Self::in_own_axes`], after `distortion` has turned or stretched the solid in those axes.
    pub fn along(solid: &Solid, distortion: Mat3) -> Self {
        let axes = Axes::of(solid);
        let (onto_axes, low, high) = axes.enclose(solid, distortion);
        let pixel = (high - low).max_element() / SPAN as f32;
        let counts = ((high - low) / pixel).ceil().as_uvec3().clamp(UVec3::ONE, UVec3::splat(SPAN as u32));
        let first = (low + high) / 2.0 - (counts - 1).as_vec3() * pixel / 2.0;
        let onto_cells = onto_axes.inverse();
        Self::shade(&sample(solid, onto_cells * first, onto_cells * pixel, counts))
    }

    /// `depths` is laid out like the pixels.
    fn shade(depths: &[f32]) -> Self {
        let mut pixels = Vec::with_capacity(depths.len());
        for view in depths.chunks(SIDE * SIDE) {
            let deepest = view.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
            let gain = 255.0 * (1.0 - FAINTEST) / deepest;
            let brightness = |depth: f32| if depth > 0.0 { 255.0 * FAINTEST + gain * depth } else { 0.0 };
            pixels.extend(view.iter().map(|&depth| brightness(depth) as u8));
        }
        Self { pixels }
    }

    pub fn pixels(&self) -> &[u8] {
        &self.pixels
    }

    pub fn view(&self, view: View) -> &[u8] {
        &self.pixels[view as usize * SIDE * SIDE..][..SIDE * SIDE]
    }

    /// One three-channel picture: xy is red, xz is green and yz is blue.
    pub fn image(&self) -> Image {
        let pixels = (0..SIDE * SIDE).flat_map(|at| View::ALL.map(|view| self.view(view)[at]));
        Image::new(SIDE, SIDE, pixels.collect())
    }

    /// The views side by side, dark on white, for people.
    fn strip(&self) -> Image {
        let rows = (0..SIDE).flat_map(|row| View::ALL.map(|view| &self.view(view)[row * SIDE..][..SIDE]));
        Image::new(3 * SIDE, SIDE, rows.flatten().map(|pixel| 255 - pixel).collect())
    }
}

/// A PNG for reports: the three views of the solid in its own axes, side by side.
pub fn thumbnail(solid: &Solid) -> Vec<u8> {
    Projection::in_own_axes(solid).strip().to_png()
}

/// Counts the filled points of a lattice along each of its axes. `first` and `steps` are in cells.
fn sample(solid: &Solid, first: Vec3, steps: Mat3, counts: UVec3) -> Vec<f32> {
    let [columns, rows, levels] = counts.to_array().map(|count| count as usize);
    // Staggered from row to row, so that the line of sight of every pixel keeps its share.
    let stride = (columns * rows * levels).div_ceil(MAX_SAMPLES);
    let centred = |index: usize, count: usize| (SIDE - count) / 2 + index;
    let mut depths = vec![0.0; 3 * SIDE * SIDE];
    for (z, y) in (0..levels).flat_map(|z| (0..rows).map(move |y| (z, y))) {
        // One cell is added so that truncation rounds down, which is much quicker than `floor`.
        let start = first + steps.y_axis * y as f32 + steps.z_axis * z as f32 + 1.0;
        let (y_row, z_row) = (SIDE - 1 - centred(y, rows), SIDE - 1 - centred(z, levels));
        for x in ((y + z) % stride..columns).step_by(stride) {
            if solid.is_filled((start + steps.x_axis * x as f32).as_ivec3() - 1) {
                depths[y_row * SIDE + centred(x, columns)] += 1.0;
                depths[(SIDE + z_row) * SIDE + centred(x, columns)] += 1.0;
                depths[(2 * SIDE + z_row) * SIDE + centred(y, rows)] += 1.0;
            }
        }
    }
    depths
}

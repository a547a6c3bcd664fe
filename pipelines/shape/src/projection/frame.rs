//! One moment of a print, as outlines alone, which is all that a camera can give.

use super::raster::Raster;
use super::{Image, ImageError, View};

/// A pixel is material if it differs from the background by this share of the largest difference...
const CONTRAST_SHARE: f32 = 0.25;
/// ...and by this many levels, so that the noise of an empty bed is not.
const MIN_CONTRAST: u8 = 24;

/// Three outlines, each cropped to the material so far. Nothing in it depends on the size of the finished part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// One view after another. A view that no camera gives is black.
    pixels: Vec<u8>,
}

impl Frame {
    pub const SIDE: usize = 64;

    pub(super) fn of(planes: [Option<&Raster>; 3]) -> Self {
        let mut pixels = vec![0; 3 * Self::SIDE * Self::SIDE];
        for (plane, view) in planes.into_iter().zip(pixels.chunks_mut(Self::SIDE * Self::SIDE)) {
            let Some((plane, window)) = plane.and_then(|plane| Some((plane, plane.occupied()?))) else {
                continue;
            };
            let zoom = (Self::SIDE - 2) as f32 / window.longest_side() as f32;
            let covered = plane.draw(&window, zoom, Self::SIDE, |depth| depth.min(1));
            view.iter_mut().zip(covered).for_each(|(pixel, covered)| *pixel = (covered * 255.0) as u8);
        }
        Self { pixels }
    }

    /// Reads one camera's picture, or with no `view`, a picture whose colours are the three views.
    /// The background is `empty_bed`, or else the plain shade of the picture's border.
    pub fn seen(image: &Image, view: Option<View>, empty_bed: Option<&Image>) -> Result<Self, ImageError> {
        if empty_bed.is_some_and(|bed| bed.size() != image.size()) {
            return Err(ImageError::OtherSize);
        }
        let contrast = |channel: usize| {
            let shades = image.channel(channel);
            let background = match empty_bed {
                Some(bed) => bed.channel(channel),
                None => vec![border_shade(&shades, image.size().0); shades.len()],
            };
            shades.iter().zip(background).map(|(shade, background)| shade.abs_diff(background)).collect()
        };
        let mut contrasts: [Option<Vec<u8>>; 3] = [0, 1, 2].map(|channel| Some(contrast(channel)));
        if let Some(view) = view {
            let strongest = |a: Vec<u8>, b: Vec<u8>| a.into_iter().zip(b).map(|(a, b)| a.max(b)).collect();
            contrasts[view as usize] = std::mem::take(&mut contrasts).into_iter().flatten().reduce(strongest);
        }
        let planes = contrasts.map(|contrast| contrast.map(|contrast| material(&contrast, image.size().0)));
        Ok(Self::of(planes.each_ref().map(Option::as_ref)))
    }

    pub fn pixels(&self) -> &[u8] {
        &self.pixels
    }

    pub fn is_empty(&self) -> bool {
        self.pixels.iter().all(|&pixel| pixel == 0)
    }
}

fn border_shade(shades: &[u8], width: usize) -> u8 {
    let sides = shades.chunks(width).flat_map(|row| [row[0], row[width - 1]]);
    let ends = shades[..width].iter().chain(&shades[shades.len() - width..]).copied();
    let mut border: Vec<_> = sides.chain(ends).collect();
    let middle = border.len() / 2;
    *border.select_nth_unstable(middle).1
}

/// Lone pixels are left out, as one speck would widen the crop.
fn material(contrast: &[u8], width: usize) -> Raster {
    let strongest = contrast.iter().copied().max().unwrap_or(0);
    let least = MIN_CONTRAST.max((f32::from(strongest) * CONTRAST_SHARE) as u8);
    let stands_out = |at: usize| contrast.get(at).is_some_and(|&contrast| contrast >= least);
    let has_neighbour = |at: usize| {
        [1, width].into_iter().any(|step| stands_out(at + step) || stands_out(at.wrapping_sub(step)))
    };
    let values = (0..contrast.len()).map(|at| u16::from(stands_out(at) && has_neighbour(at)));
    Raster { width, values: values.collect() }
}

//! A grid of values that can be drawn at any size.

use std::ops::Range;

/// Row 0 is at the top.
#[derive(Clone)]
pub struct Raster {
    pub width: usize,
    pub values: Vec<u16>,
}

/// A rectangle of a raster.
pub struct Window {
    pub columns: Range<usize>,
    pub rows: Range<usize>,
}

impl Window {
    pub fn longest_side(&self) -> usize {
        self.columns.len().max(self.rows.len())
    }
}

impl Raster {
    pub fn empty(width: usize, height: usize) -> Self {
        Self { width, values: vec![0; width * height] }
    }

    pub fn whole(&self) -> Window {
        Window { columns: 0..self.width, rows: 0..self.values.len() / self.width }
    }

    /// `up` counts rows from the bottom.
    pub fn row_mut(&mut self, up: usize) -> &mut [u16] {
        let start = self.values.len() - (up + 1) * self.width;
        &mut self.values[start..start + self.width]
    }

    /// The smallest window that holds every value above zero.
    pub fn occupied(&self) -> Option<Window> {
        let mut window: Option<Window> = None;
        for (index, row) in self.values.chunks(self.width).enumerate() {
            let Some(left) = row.iter().position(|&value| value > 0) else { continue };
            let right = row.iter().rposition(|&value| value > 0)? + 1;
            let window = window.get_or_insert(Window { columns: left..right, rows: index..index });
            window.columns = window.columns.start.min(left)..window.columns.end.max(right);
            window.rows.end = index + 1;
        }
        window
    }

    /// Draws the window in the middle of a square, `zoom` pixels for each value. A pixel is the mean `weight`
    /// of the values under it.
    pub fn draw(&self, window: &Window, zoom: f32, side: usize, weight: impl Fn(u16) -> u16) -> Vec<f32> {
        let columns = sources(&window.columns, zoom, side);
        let mut square = vec![0.0; side * side];
        for (down, rows) in sources(&window.rows, zoom, side) {
            for (right, columns) in &columns {
                let under = rows.clone().flat_map(|row| &self.values[row * self.width..][columns.clone()]);
                let sum: u32 = under.map(|&value| u32::from(weight(value))).sum();
                square[down * side + right] = sum as f32 / (rows.len() * columns.len()) as f32;
            }
        }
        square
    }
}

/// Each pixel along one side that the range covers, with the part of the range under it.
fn sources(range: &Range<usize>, zoom: f32, side: usize) -> Vec<(usize, Range<usize>)> {
    let pixels = ((range.len() as f32 * zoom).round() as usize).clamp(1, side);
    let edge = |pixel: usize| range.start + pixel * range.len() / pixels;
    let under = |pixel: usize| edge(pixel)..edge(pixel + 1).max(edge(pixel) + 1);
    (0..pixels).map(|pixel| ((side - pixels) / 2 + pixel, under(pixel))).collect()
}

//! Fits many layers into a fixed number of points: first with fewer points in each, then with fewer layers.

use crate::path::Point;

/// The most points that one straight stretch replaces. The bound keeps time linear.
const MAX_MERGED: usize = 128;

/// Keeps every `stride`th layer, and the last. The stride doubles whenever they outgrow the budget.
pub(crate) struct Thinner {
    budget: u64,
    tolerance_mm: f32,
    /// A line that never gets this far from its start is left out.
    pub shortest_mm: f32,
    last_layer: usize,
    points: u64,
    stride: usize,
    pub kept: Vec<(usize, Vec<Point>)>,
}

impl Thinner {
    pub fn new(budget: u64, tolerance_mm: f32, layers: usize) -> Self {
        Self {
            budget,
            tolerance_mm,
            shortest_mm: 0.0,
            last_layer: layers - 1,
            points: 0,
            stride: 1,
            kept: Vec::new(),
        }
    }

    pub fn offer(&mut self, layer: usize, path: &[Point]) {
        let last_layer = self.last_layer;
        let is_kept = |layer: usize, stride| layer.is_multiple_of(stride) || layer == last_layer;
        if !is_kept(layer, self.stride) {
            return;
        }
        let path = simplify(path, self.tolerance_mm, self.shortest_mm);
        self.points += path.len() as u64;
        self.kept.push((layer, path));
        while self.points > self.budget && self.stride < last_layer {
            self.stride *= 2;
            self.kept.retain(|&(layer, _)| is_kept(layer, self.stride));
            self.points = self.kept.iter().map(|(_, path)| path.len() as u64).sum();
        }
    }
}

/// Printed lines stay within `tolerance_mm` of where they were. Of travels, only the ends are left.
fn simplify(path: &[Point], tolerance_mm: f32, shortest_mm: f32) -> Vec<Point> {
    let is_kept =
        |stroke: &&[Point]| stroke[1..].iter().any(|point| point.at.distance(stroke[0].at) >= shortest_mm);
    let mut kept = Vec::new();
    for stroke in path.chunk_by(|_, next| next.is_printed()).filter(is_kept) {
        kept.push(stroke[0]);
        for start in (0..stroke.len() - 1).step_by(MAX_MERGED) {
            keep_corners(&stroke[start..stroke.len().min(start + MAX_MERGED + 1)], tolerance_mm, &mut kept);
        }
    }
    kept
}

/// Ramer, Douglas and Peucker's method. The first point is the caller's to keep.
fn keep_corners(stroke: &[Point], tolerance_mm: f32, kept: &mut Vec<Point>) {
    let [first, between @ .., last] = stroke else { return };
    let distances = between.iter().map(|point| point.distance_mm(first, last));
    match (1..).zip(distances).max_by(|a, b| a.1.total_cmp(&b.1)) {
        Some((corner, distance_mm)) if distance_mm > tolerance_mm => {
            keep_corners(&stroke[..=corner], tolerance_mm, kept);
            keep_corners(&stroke[corner..], tolerance_mm, kept);
        }
        _ => kept.push(*last),
    }
}

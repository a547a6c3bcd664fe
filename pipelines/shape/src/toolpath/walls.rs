//! Finds the loops near a point, by keeping their edges in bands across Y.

use glam::Vec2;

use super::lines::{Edge, Lines, bounds_of, crossing_x, distance_squared, edges};

const BAND_MM: f32 = 1.0;
const MAX_BANDS: f32 = 1024.0;
const MAX_ENTRIES: usize = 4_000_000;
/// The edges that a section's questions may look at, for each question and at least.
const EDGES_PER_QUESTION: usize = 4_000;
const FREE_EDGES: usize = 1_000_000;

pub(super) struct Walls {
    low_y: f32,
    bands_per_mm: f32,
    starts: Vec<usize>,
    entries: Vec<(Edge, u32)>,
}

/// The nearest loop to the left of a point.
pub(super) struct Hit {
    pub wall: usize,
    /// As a counter-clockwise loop does on the left of what it holds.
    pub runs_down: bool,
}

impl Walls {
    /// Answers about loops up to `reach_mm` away. `None` if `questions` would take far longer than any real layer's.
    pub fn of(loops: &Lines, reach_mm: f32, questions: usize) -> Option<Self> {
        let bounds = bounds_of(&loops.points);
        let height_mm = bounds.size().y.max(0.0);
        let bands_per_mm = 1.0 / BAND_MM.max(height_mm / MAX_BANDS);
        let starts = vec![0; (height_mm * bands_per_mm).min(MAX_BANDS) as usize + 2];
        let mut walls = Self { low_y: bounds.min.y, bands_per_mm, starts, entries: Vec::new() };
        let bands = |walls: &Self, [a, b]: Edge| {
            walls.band(a.y.min(b.y) - reach_mm)..walls.band(a.y.max(b.y) + reach_mm) + 1
        };
        for edge in loops.edges() {
            let bands = bands(&walls, edge);
            walls.starts[bands].iter_mut().for_each(|count| *count += 1);
        }
        let (mut total, fullest) = (0, *walls.starts.iter().max()?);
        for count in &mut walls.starts {
            total += *count;
            *count = total;
        }
        if total > MAX_ENTRIES || fullest.saturating_sub(EDGES_PER_QUESTION) * questions > FREE_EDGES {
            return None;
        }
        walls.entries = vec![Default::default(); total];
        for (wall, ring) in loops.iter().enumerate() {
            for edge in edges(ring) {
                for band in bands(&walls, edge) {
                    walls.starts[band] -= 1;
                    walls.entries[walls.starts[band]] = (edge, wall as u32);
                }
            }
        }
        Some(walls)
    }

    #[inline]
    fn band(&self, y: f32) -> usize {
        (((y - self.low_y) * self.bands_per_mm) as u32 as usize).min(self.starts.len() - 2)
    }

    #[inline]
    fn around(&self, point: Vec2) -> &[(Edge, u32)] {
        let band = self.band(point.y);
        &self.entries[self.starts[band]..self.starts[band + 1]]
    }

    pub fn left_of(&self, point: Vec2, counts: impl Fn(usize) -> bool) -> Option<Hit> {
        let (mut nearest, mut nearest_x) = (None, f32::MIN);
        for &(edge, wall) in self.around(point) {
            if let Some(x) = crossing_x(edge, point.y)
                && (nearest_x..point.x).contains(&x)
                && counts(wall as usize)
            {
                (nearest, nearest_x) =
                    (Some(Hit { wall: wall as usize, runs_down: edge[1].y < edge[0].y }), x);
            }
        }
        nearest
    }

    /// The loops within `reach_mm`, some more than once.
    pub fn near(&self, point: Vec2, reach_mm: f32) -> impl Iterator<Item = usize> {
        let is_near = move |[a, b]: Edge| {
            (a.x - reach_mm <= point.x || b.x - reach_mm <= point.x)
                && (point.x <= a.x + reach_mm || point.x <= b.x + reach_mm)
                && distance_squared(point, [a, b]) <= reach_mm * reach_mm
        };
        self.around(point).iter().filter(move |&&(edge, _)| is_near(edge)).map(|&(_, wall)| wall as usize)
    }
}

//! A coarse map of how high material stands on the bed.

use glam::{IVec2, Vec2};
use layerguard_gcode::{Bounds, Move};

const SMALLEST_CELL_MM: f32 = 2.0;
const MOST_CELLS_ACROSS: f32 = 512.0;
const BARE: f32 = f32::NEG_INFINITY;

#[derive(Clone)]
pub struct Relief {
    origin: Vec2,
    cell_mm: f32,
    cells: IVec2,
    heights_mm: Vec<f32>,
}

impl Relief {
    pub fn new(bounds: Bounds) -> Self {
        let cell_mm = SMALLEST_CELL_MM.max(bounds.size().max_element() / MOST_CELLS_ACROSS);
        let cells = (bounds.size() / cell_mm).as_ivec2() + 1;
        Self { origin: bounds.min, cell_mm, cells, heights_mm: vec![BARE; cells.element_product() as usize] }
    }

    pub fn lay(&mut self, step: &Move) {
        for cell in self.cells_along(step.from.truncate(), step.to.truncate()) {
            if let Some(place) = self.place(cell) {
                self.heights_mm[place] = self.heights_mm[place].max(step.from.z).max(step.to.z);
            }
        }
    }

    /// The highest material within a cell of the line. Off the map it is unknown, and so infinite.
    pub fn height_along(&self, from: Vec2, to: Vec2) -> f32 {
        let around = |cell: IVec2| (0..9).map(move |near| cell + IVec2::new(near % 3, near / 3) - 1);
        let height = |cell| self.place(cell).map_or(f32::INFINITY, |place| self.heights_mm[place]);
        self.cells_along(from, to).flat_map(around).map(height).fold(BARE, f32::max)
    }

    pub fn is_bare_along(&self, from: Vec2, to: Vec2) -> bool {
        self.height_along(from, to) == BARE
    }

    fn cells_along(&self, from: Vec2, to: Vec2) -> impl Iterator<Item = IVec2> + use<> {
        let [from, to] = [from, to].map(|point| (point - self.origin) / self.cell_mm);
        let steps = (2.0 * from.distance(to)) as u32 + 1;
        (0..=steps).map(move |step| from.lerp(to, step as f32 / steps as f32).floor().as_ivec2())
    }

    fn place(&self, cell: IVec2) -> Option<usize> {
        let is_inside = cell.cmpge(IVec2::ZERO).all() && cell.cmplt(self.cells).all();
        is_inside.then(|| (cell.y * self.cells.x + cell.x) as usize)
    }
}

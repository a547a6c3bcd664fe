//! Finds the printed lines near a point of a layer.
//!
//! Each cell of a grid holds the last segment whose centre line crossed it. The grid wraps round,
//! and every hit is checked against the segment itself, so it needs neither bounds nor clearing.

use std::array;
use std::hint::select_unpredictable;

use glam::{IVec2, Vec2};

use crate::toolpath::Segment;

const CELLS_PER_MM: f32 = 4.0;
const SIDE: i32 = 1024;
/// Grid places are fixed point, because a float-to-integer cast for each cell costs more than the access.
const FRACTION_BITS: i32 = 12;
/// Under a cell's width on the diagonal, so that a probe cannot step over a line.
const PROBE_STEP_MM: f32 = 0.17;
/// Lines that cross at under about 20° run alongside each other.
const PARALLEL_COSINE: f32 = 0.94;
/// How far to each side a neighbouring line is sought.
pub(crate) const SIDE_REACH_MM: f32 = 1.05;
/// Centre lines this close are one track.
const SAME_TRACK_MM: f32 = 0.14;
/// How far a line can lie off the one below and still rest on it.
const SUPPORT_REACH_MM: f32 = 0.3;
pub(crate) const CLEARANCE_REACH_MM: f32 = 0.75;

pub(crate) struct Raster {
    pub segments: Vec<Segment>,
    /// Narrow, so that five layers' cells stay in the cache.
    cells: Box<[u16; (SIDE * SIDE) as usize]>,
    /// The mark of `segments[0]`. Lower marks are left over from earlier layers.
    first_mark: usize,
}

/// What lies across a point of a path, in its own layer.
#[derive(Clone, Copy)]
pub(crate) struct CrossSection {
    /// Another line runs along this very track.
    pub is_on_track: bool,
    pub is_crossed: bool,
    /// The nearest parallel line on each side.
    pub sides: [Option<Neighbour>; 2],
}

#[derive(Clone, Copy)]
pub(crate) struct Neighbour {
    pub distance_mm: f32,
    pub flow: f32,
}

/// What another layer holds at a point of a path.
#[derive(Clone, Copy, Default)]
pub(crate) struct Support {
    pub has_material: bool,
    pub parallel: Option<Neighbour>,
}

/// A point of a path, ready to be looked up in several layers.
pub(crate) struct Spot {
    point: Vec2,
    direction: Vec2,
    cells: [usize; 5],
}

impl Spot {
    #[inline]
    pub fn new(point: Vec2, direction: Vec2) -> Self {
        Self { point, direction, cells: probe(point, direction.perp()) }
    }
}

impl Default for Raster {
    fn default() -> Self {
        let cells = vec![0; (SIDE * SIDE) as usize].try_into().expect("the length is the array's");
        Self { segments: Vec::new(), cells, first_mark: 1 }
    }
}

impl Raster {
    pub fn clear(&mut self) {
        self.first_mark += self.segments.len();
        self.segments.clear();
    }

    #[inline]
    pub fn push(&mut self, segment: Segment) {
        self.segments.push(segment);
        if segment.is_printing() {
            match u16::try_from(self.first_mark + self.segments.len() - 1) {
                Ok(mark) => self.draw(&segment, mark),
                Err(_) => self.redraw(),
            }
        }
    }

    #[inline]
    fn draw(&mut self, segment: &Segment, mark: u16) {
        let span = segment.direction * segment.length_mm;
        let steps = ((span.abs().element_sum() * CELLS_PER_MM) as i32 + 1).min(4 * SIDE);
        let (mut place, stride) = (to_grid(segment.from), to_grid(span / steps as f32));
        for _ in 0..=steps {
            self.cells[cell(place)] = mark;
            place = place.wrapping_add(stride);
        }
    }

    /// Starts the marks again once they have run out. A section has too few moves to use them all.
    #[cold]
    fn redraw(&mut self) {
        if std::mem::replace(&mut self.first_mark, 1) > 1 {
            self.cells.fill(0);
            for (mark, place) in (1..=u16::MAX).zip(0..self.segments.len()) {
                let segment = self.segments[place];
                if segment.is_printing() {
                    self.draw(&segment, mark);
                }
            }
        }
    }

    /// Visits the segments in `cells`, with their places.
    #[inline]
    fn walk(&self, cells: impl Iterator<Item = usize>, mut visit: impl FnMut(usize, &Segment)) {
        let mut last = usize::MAX;
        for found in cells.map(|cell| self.place_in(cell)) {
            if found != last
                && let Some(segment) = self.segments.get(found)
                && segment.is_printing()
            {
                last = found;
                visit(found, segment);
            }
        }
    }

    /// As [`Self::walk`]. All cells are read first, with no branch, because which of them hold a line is unpredictable.
    #[inline]
    fn meet<const CELLS: usize>(&self, cells: &[usize; CELLS], mut visit: impl FnMut(usize, &Segment)) {
        let (mut places, mut count, mut last) = ([0; CELLS], 0, usize::MAX);
        for &cell in cells {
            let found = self.place_in(cell);
            let is_new = (found != last) & (found < self.segments.len());
            places[count] = found;
            count += usize::from(is_new);
            last = select_unpredictable(is_new, found, last);
        }
        for &place in &places[..count] {
            if self.segments[place].is_printing() {
                visit(place, &self.segments[place]);
            }
        }
    }

    /// Past the last segment if the cell is empty.
    #[inline]
    fn place_in(&self, cell: usize) -> usize {
        usize::from(self.cells[cell % self.cells.len()]).wrapping_sub(self.first_mark)
    }

    /// Visits the lines that pass within about `reach_mm` of `point`, some of them more than once, with their places.
    pub fn around(&self, point: Vec2, reach_mm: f32, mut visit: impl FnMut(usize, &Segment)) {
        let cells = (reach_mm * CELLS_PER_MM).ceil() as i32;
        for row in -cells..=cells {
            let middle = point + Vec2::Y * (row as f32 / CELLS_PER_MM);
            self.walk(cells_along(middle, Vec2::X / (PROBE_STEP_MM * CELLS_PER_MM), cells), &mut visit);
        }
    }

    /// As [`Self::around`], for the point's own cell and the eight that touch it.
    pub fn next_to(&self, point: Vec2, visit: impl FnMut(usize, &Segment)) {
        let middle = to_grid(point);
        let offset = |place: usize| IVec2::new(place as i32 % 3 - 1, place as i32 / 3 - 1) << FRACTION_BITS;
        self.meet::<9>(&array::from_fn(|place| cell(middle.wrapping_add(offset(place)))), visit);
    }

    /// Visits the lines that a probe at right angles to `direction` meets within `reach_mm` of `point`.
    pub fn across(&self, point: Vec2, direction: Vec2, reach_mm: f32, mut visit: impl FnMut(&Segment)) {
        let cells = cells_along(point, direction.perp(), (reach_mm / PROBE_STEP_MM) as i32);
        self.walk(cells, |_, other| visit(other));
    }

    /// Looks to both sides of `point`, which lies on the segment at `own`.
    pub fn cross_section(&self, own: usize, point: Vec2) -> CrossSection {
        self.look_across(own, point, self.segments[own].direction)
    }

    /// The nearest parallel line on each side of any point.
    pub fn sides(&self, point: Vec2, direction: Vec2) -> [Option<Neighbour>; 2] {
        self.look_across(usize::MAX, point, direction).sides
    }

    #[inline]
    fn look_across(&self, own: usize, point: Vec2, direction: Vec2) -> CrossSection {
        let mut found = CrossSection { is_on_track: false, is_crossed: false, sides: [None; 2] };
        self.meet(&probe::<13>(point, direction.perp()), |place, other| {
            let offset = other.offset_from(point);
            let (along_mm, across_mm) = (offset.dot(direction).abs(), direction.perp_dot(offset));
            let distance_mm = across_mm.abs();
            if place == own || along_mm > SAME_TRACK_MM + 0.4 * distance_mm || distance_mm > SIDE_REACH_MM {
                return;
            }
            if other.direction.dot(direction).abs() < PARALLEL_COSINE {
                found.is_crossed |= distance_mm < SUPPORT_REACH_MM;
            } else if distance_mm < SAME_TRACK_MM {
                // The moves just before and after meet this one end to end.
                found.is_on_track |= along_mm < 0.03 && place.abs_diff(own) > 1 || along_mm < 1e-3;
            } else {
                keep_nearer(&mut found.sides[usize::from(across_mm > 0.0)], distance_mm, other);
            }
        });
        found
    }

    pub fn support(&self, point: Vec2, direction: Vec2) -> Support {
        self.support_at(&Spot::new(point, direction))
    }

    #[inline]
    pub fn support_at(&self, &Spot { point, direction, ref cells }: &Spot) -> Support {
        let mut found = Support::default();
        self.meet(cells, |_, other| {
            let distance_mm = other.offset_from(point).length();
            if distance_mm < SUPPORT_REACH_MM {
                found.has_material = true;
                if other.direction.dot(direction).abs() >= PARALLEL_COSINE {
                    keep_nearer(&mut found.parallel, distance_mm, other);
                }
            }
        });
        found
    }

    /// How far `point` lies from any line that crosses `direction`. A designed hole has a wall
    /// where a line stops, and a cavity has none.
    pub fn clearance_mm(&self, point: Vec2, direction: Vec2) -> f32 {
        let mut nearest_squared = CLEARANCE_REACH_MM * CLEARANCE_REACH_MM;
        for axis in [direction, direction.perp()] {
            self.meet(&probe::<9>(point, axis), |_, other| {
                if other.direction.dot(direction).abs() < 0.99 {
                    nearest_squared = nearest_squared.min(other.offset_from(point).length_squared());
                }
            });
        }
        nearest_squared.sqrt()
    }
}

#[inline]
fn keep_nearer(nearest: &mut Option<Neighbour>, distance_mm: f32, segment: &Segment) {
    if nearest.is_none_or(|known| distance_mm < known.distance_mm) {
        *nearest = Some(Neighbour { distance_mm, flow: segment.flow });
    }
}

/// The cells from `-steps` to `steps` probe steps along `axis`.
#[inline]
fn cells_along(point: Vec2, axis: Vec2, steps: i32) -> impl Iterator<Item = usize> {
    let (middle, stride) = (to_grid(point), to_grid(axis * PROBE_STEP_MM));
    (-steps..steps + 1).map(move |step| cell(middle.wrapping_add(stride * step)))
}

#[inline]
fn probe<const CELLS: usize>(point: Vec2, axis: Vec2) -> [usize; CELLS] {
    let mut cells = cells_along(point, axis, CELLS as i32 / 2);
    array::from_fn(|_| cells.next().expect("a probe has an odd number of cells"))
}

#[inline]
fn to_grid(mm: Vec2) -> IVec2 {
    (mm * (CELLS_PER_MM * (1 << FRACTION_BITS) as f32)).as_ivec2()
}

/// Eight by four cells share a cache line.
#[inline]
fn cell(place: IVec2) -> usize {
    let IVec2 { x, y } = (place >> FRACTION_BITS) & (SIDE - 1);
    ((y >> 2) * (4 * SIDE) + (x >> 3) * 32 + (y & 3) * 8 + (x & 7)) as usize
}

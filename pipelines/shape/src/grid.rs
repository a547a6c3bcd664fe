//! A box of cells, one bit each, in rows along X.

use std::ops::Range;

use glam::{IVec3, UVec3};

const WORD_BITS: u32 = u64::BITS;

/// Neighbouring cells of one row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub x: Range<u32>,
    pub y: u32,
    pub z: u32,
}

/// Bits past the end of a row are never set.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Grid {
    pub dims: UVec3,
    pub row_words: usize,
    pub words: Vec<u64>,
}

impl Grid {
    pub fn new(dims: UVec3) -> Self {
        let row_words = dims.x.div_ceil(WORD_BITS).max(1) as usize;
        Self { dims, row_words, words: vec![0; row_words * dims.y as usize * dims.z as usize] }
    }

    #[inline]
    fn row_start(&self, y: u32, z: u32) -> usize {
        (z as usize * self.dims.y as usize + y as usize) * self.row_words
    }

    #[inline]
    pub fn row(&self, y: u32, z: u32) -> &[u64] {
        &self.words[self.row_start(y, z)..][..self.row_words]
    }

    pub fn slice_mut(&mut self, z: u32) -> &mut [u64] {
        let words = self.row_start(0, z)..self.row_start(0, z + 1);
        &mut self.words[words]
    }

    /// False outside the box.
    #[inline]
    pub fn get(&self, cell: IVec3) -> bool {
        let cell = cell.as_uvec3();
        cell.cmplt(self.dims).all()
            && self.row(cell.y, cell.z)[(cell.x / WORD_BITS) as usize] >> (cell.x % WORD_BITS) & 1 == 1
    }

    #[inline]
    pub fn set(&mut self, cell: UVec3) {
        let word = self.row_start(cell.y, cell.z) + (cell.x / WORD_BITS) as usize;
        self.words[word] |= 1 << (cell.x % WORD_BITS);
    }

    #[inline]
    pub fn fill(&mut self, run: &Run) {
        let row = self.row_start(run.y, run.z);
        for_each_word(&run.x, |place, bits| self.words[row + place] |= bits);
    }

    /// Fills those cells of `run` whose column is clear in both of these `slices` of `other`.
    #[inline]
    pub fn fill_where_empty(&mut self, run: &Run, other: &Self, slices: [u32; 2]) {
        let row = self.row_start(run.y, run.z);
        let [a, b] = slices.map(|z| if z < other.dims.z { other.row(run.y, z) } else { &[] });
        for_each_word(&run.x, |place, bits| {
            self.words[row + place] |= bits & !(a.get(place).unwrap_or(&0) | b.get(place).unwrap_or(&0));
        });
    }

    pub fn count(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Each row's Y and Z, in the order of storage.
    pub fn rows(&self) -> impl Iterator<Item = (u32, u32)> + use<> {
        let dims = self.dims;
        (0..dims.z).flat_map(move |z| (0..dims.y).map(move |y| (y, z)))
    }

    /// The runs of one row whose cells all equal `value`.
    #[inline]
    pub fn runs_in(&self, y: u32, z: u32, value: bool) -> impl Iterator<Item = Run> {
        let (row, width, mut end) = (self.row(y, z), self.dims.x, 0);
        std::iter::from_fn(move || {
            let start = next_bit(row, end, value).filter(|&start| start < width)?;
            end = next_bit(row, start, !value).map_or(width, |end| end.min(width));
            Some(Run { x: start..end, y, z })
        })
    }

    pub fn runs(&self) -> impl Iterator<Item = Run> {
        self.rows().flat_map(|(y, z)| self.runs_in(y, z, true))
    }

    /// The set cells that have a clear neighbour across a face.
    pub fn surface(&self) -> impl Iterator<Item = UVec3> {
        self.rows().flat_map(move |(y, z)| {
            (0..self.row_words).flat_map(move |place| {
                let mut bits = self.surface_word(place, y, z);
                std::iter::from_fn(move || {
                    let bit = (bits != 0).then(|| bits.trailing_zeros())?;
                    bits &= bits - 1;
                    Some(UVec3::new(place as u32 * WORD_BITS + bit, y, z))
                })
            })
        })
    }

    fn surface_word(&self, place: usize, y: u32, z: u32) -> u64 {
        let row = self.row(y, z);
        let word = row[place];
        if word == 0 || y == 0 || z == 0 || y + 1 == self.dims.y || z + 1 == self.dims.z {
            return word;
        }
        let left = word << 1 | place.checked_sub(1).map_or(0, |before| row[before] >> (WORD_BITS - 1));
        let right = word >> 1 | row.get(place + 1).map_or(0, |after| after << (WORD_BITS - 1));
        let around = [(y - 1, z), (y + 1, z), (y, z - 1), (y, z + 1)].map(|(y, z)| self.row(y, z)[place]);
        word & !around.into_iter().fold(left & right, |all, word| all & word)
    }
}

#[inline]
fn next_bit(row: &[u64], from: u32, value: bool) -> Option<u32> {
    let flip = if value { 0 } else { u64::MAX };
    let mut place = (from / WORD_BITS) as usize;
    let mut bits = (row.get(place)? ^ flip) & u64::MAX << (from % WORD_BITS);
    while bits == 0 {
        place += 1;
        bits = row.get(place)? ^ flip;
    }
    Some(place as u32 * WORD_BITS + bits.trailing_zeros())
}

/// Visits each word of a row that holds some of `columns`, with their bits.
#[inline]
fn for_each_word(columns: &Range<u32>, mut visit: impl FnMut(usize, u64)) {
    let mut x = columns.start;
    while x < columns.end {
        let count = (columns.end - x).min(WORD_BITS - x % WORD_BITS);
        visit((x / WORD_BITS) as usize, u64::MAX >> (WORD_BITS - count) << (x % WORD_BITS));
        x += count;
    }
}

/// The first of `count` cells whose centre is at or after `at`, or `count`.
#[inline]
pub(crate) fn first_centre_from(at: f32, count: u32) -> u32 {
    let whole = at as u32;
    whole.saturating_add(u32::from((whole as f32) < at)).min(count)
}

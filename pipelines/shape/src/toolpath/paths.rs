//! Sorts a section's printing moves into closed loops and open strands.

use std::ops::RangeInclusive;

use glam::Vec2;

use super::lines::{Edge, Lines, area_mm2, length_mm};

/// Moves this close follow on from each other.
const SAME_POINT_MM: f32 = 0.02;
pub(super) const TOLERANCE_MM: f32 = 0.04;
/// A wall can be open at its seam by this much.
const SEAM_MM: f32 = 1.2;
/// Coasting leaves it open by up to this much, but then it heads for its start.
const MAX_GAP_MM: f32 = 5.0;
/// A wall can break off for this far and go on in any direction.
const BREAK_MM: f32 = 0.3;
/// How many pieces a broken wall can be in, and the share of it that can be missing.
const MAX_PIECES: usize = 12;
const BROKEN_SHARE: f32 = 0.2;

#[derive(Default)]
pub(super) struct Paths {
    /// Simplified. Each ends where it starts.
    pub loops: Lines,
    /// The first and last line of G-code of each loop.
    pub loop_lines: Vec<RangeInclusive<u64>>,
    pub strands: Lines,
    pub strand_lines: Vec<RangeInclusive<u64>>,
    pub moves: usize,
}

/// An unbroken stretch of printing that has not closed.
struct Piece {
    /// Its first point's place among the waiting points.
    start: usize,
    length_mm: f32,
    /// From the end of the piece before.
    gap_mm: f32,
    lines: RangeInclusive<u64>,
}

#[derive(Default)]
struct Sorter {
    paths: Paths,
    bead_mm: f32,
    points: Vec<Vec2>,
    /// The latest pieces, which could yet turn out to be one broken wall.
    pieces: Vec<Piece>,
}

impl Paths {
    pub fn of(moves: impl Iterator<Item = (Edge, u64)>, bead_mm: f32) -> Self {
        let mut sorter = Sorter { bead_mm, ..Sorter::default() };
        let (mut path, mut lines) = (Vec::<Vec2>::new(), Vec::new());
        for ([from, to], line) in moves {
            if path.last().is_none_or(|end| end.distance_squared(from) > SAME_POINT_MM * SAME_POINT_MM) {
                sorter.add_path(&path, &lines);
                path.clear();
                lines.clear();
                path.push(from);
            }
            path.push(to);
            lines.push(line);
            sorter.paths.moves += 1;
        }
        sorter.add_path(&path, &lines);
        sorter.give_up();
        sorter.paths
    }
}

impl Sorter {
    /// `lines` has the line of G-code of each edge of `path`.
    fn add_path(&mut self, mut path: &[Vec2], mut lines: &[u64]) {
        while path.len() > 1 {
            let end = first_lap(path, self.bead_mm).unwrap_or(path.len() - 1);
            self.add_piece(&path[..=end], lines[0]..=lines[end - 1]);
            (path, lines) = (&path[end..], &lines[end..]);
        }
    }

    fn add_piece(&mut self, piece: &[Vec2], lines: RangeInclusive<u64>) {
        let gap_mm = self.points.last().map_or(0.0, |end| end.distance(piece[0]));
        let (length_mm, end) = (length_mm(piece), piece[piece.len() - 1]);
        let last = self.points.last_chunk().copied();
        if gap_mm > BREAK_MM && !last.is_some_and(|last| runs_on(last, [piece[0], piece[1]])) {
            self.give_up();
        }
        self.pieces.push(Piece { start: self.points.len(), length_mm, gap_mm, lines });
        self.points.extend_from_slice(piece);
        if piece.len() > 3 && closes(piece, length_mm) {
            self.close_from(self.pieces.len() - 1);
        } else if let Some(first) = self.start_of_broken_wall(end) {
            self.close_from(first);
        }
    }

    fn start_of_broken_wall(&self, end: Vec2) -> Option<usize> {
        let (mut printed_mm, mut missing_mm) = (0.0, 0.0);
        for (place, piece) in self.pieces.iter().enumerate().rev().take(MAX_PIECES) {
            printed_mm += piece.length_mm;
            let gap_mm = self.points[piece.start].distance(end);
            // The lines of a grid meet end to end as well, and two lines of a skin enclose nothing.
            if self.points.len() - piece.start >= 3 * (self.pieces.len() - place)
                && closes(&self.points[piece.start..], printed_mm)
                && missing_mm + gap_mm < BROKEN_SHARE * printed_mm
                && is_wide(area_mm2(&self.points[piece.start..]), printed_mm, self.bead_mm)
            {
                return Some(place);
            }
            missing_mm += piece.gap_mm;
        }
        None
    }

    fn close_from(&mut self, first: usize) {
        let (start, last) = (self.pieces[first].start, &self.pieces[self.pieces.len() - 1]);
        self.paths.loop_lines.push(*self.pieces[first].lines.start()..=*last.lines.end());
        self.points.push(self.points[start]);
        self.paths.loops.push_simplified(&self.points[start..], TOLERANCE_MM);
        self.points.truncate(start);
        self.pieces.truncate(first);
        self.give_up();
    }

    /// The waiting pieces are strands.
    fn give_up(&mut self) {
        for (place, piece) in self.pieces.iter().enumerate() {
            let end = self.pieces.get(place + 1).map_or(self.points.len(), |next| next.start);
            self.paths.strands.push(self.points[piece.start..end].iter().copied());
            self.paths.strand_lines.push(piece.lines.clone());
        }
        self.pieces.clear();
        self.points.clear();
    }
}

fn closes(line: &[Vec2], length_mm: f32) -> bool {
    let (first, last) = ([line[0], line[1]], [line[line.len() - 2], line[line.len() - 1]]);
    let gap_mm = first[0].distance(last[1]);
    gap_mm <= SEAM_MM.min(length_mm / 4.0) || (gap_mm <= length_mm / 2.0 && runs_on(last, first))
}

/// Whether a line carries on its way across a gap, where infill would turn back.
fn runs_on(before: Edge, after: Edge) -> bool {
    let (gap, gap_mm) = (after[0] - before[1], after[0].distance(before[1]));
    let heading = |[from, to]: Edge| (to - from).normalize_or_zero().dot(gap);
    gap_mm <= MAX_GAP_MM && heading(before) + heading(after) > 0.8 * gap_mm
}

fn is_wide(area_mm2: f32, perimeter_mm: f32, bead_mm: f32) -> bool {
    2.0 * area_mm2.abs() > 2.0 * bead_mm * perimeter_mm
}

/// Where a path that runs on has first come back to its start: a scarf seam, or walls printed as one spiral.
fn first_lap(path: &[Vec2], bead_mm: f32) -> Option<usize> {
    // Each return costs a pass over the path so far.
    const RETURNS_TRIED: usize = 4;
    let distance = |place: usize| path[place].distance_squared(path[0]);
    let returns = (3..path.len() - 1).filter(|&place| {
        distance(place) < (1.4 * bead_mm).powi(2)
            && distance(place) <= distance(place + 1)
            && distance(place) < distance(place - 1)
    });
    returns
        .take(RETURNS_TRIED)
        .find(|&end| is_wide(area_mm2(&path[..=end]), length_mm(&path[..=end]), bead_mm))
}

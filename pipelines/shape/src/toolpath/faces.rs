//! Decides which of the areas between a section's loops are material, and joins those into patches.
//!
//! A face is the area inside a loop and outside the loops that it holds. Infill and skin are anchored to the walls
//! round them. Support keeps clear of every wall, so that it comes off.

use glam::Vec2;

use super::lines::{area_mm2, bounds_of, length_mm};
use super::paths::{Paths, TOLERANCE_MM};
use super::plan::{Plan, quantile};
use super::trace::{Patch, Trace, Walling};
use super::walls::Walls;

/// Distances between centre lines, in beads: lines that are fused, and a line that retraces a wall.
pub(super) const FUSED: f32 = 1.15;
const RETRACING: f32 = 0.25;
/// Old slicers leave this much between infill and the outer walls, where support can seldom be.
const NEARLY_FUSED: f32 = 1.45;
/// The step from one line of a skin to the next.
const NEXT_LINE: f32 = 1.6;
/// The mean width of a face that its own walls fill.
const THIN: f32 = 1.8;
/// Of a face's strands, the share that must be anchored, and of its area, the share that they must cover.
const ANCHORED_SHARE: f32 = 0.3;
const COVERED_SHARE: f32 = 0.02;

/// The share of a face's edge that lone loops make up at least, in concentric infill.
const CONCENTRIC_SHARE: f32 = 0.35;

#[derive(Clone, Default)]
struct Face {
    parent: Option<usize>,
    is_counter_clockwise: bool,
    area_mm2: f32,
    perimeter_mm: f32,
    holds_a_loop: bool,
    /// How many of the faces round it are not thin.
    wide_ancestors: u32,
    /// Whether a loop that it holds is fused to its own.
    is_bridged: bool,
    /// Whether its loop, or those that it holds, are infill and no wall.
    is_infill: bool,
    strands_mm: f32,
    anchored_mm: f32,
}

#[derive(Clone, Copy)]
enum Strand {
    Retracing,
    Lying { face: Option<usize>, anchor: Option<usize> },
}

impl Face {
    fn is_filled(&self, bead_mm: f32) -> bool {
        self.anchored_mm > ANCHORED_SHARE * self.strands_mm
            && self.strands_mm * bead_mm > COVERED_SHARE * self.area_mm2
    }

    fn width_mm(&self) -> f32 {
        2.0 * self.area_mm2 / self.perimeter_mm
    }

    fn is_thin(&self, bead_mm: f32) -> bool {
        self.width_mm() < THIN * bead_mm
    }

    fn is_material(&self, bead_mm: f32) -> bool {
        self.is_bridged || self.is_infill || self.is_filled(bead_mm) || self.is_thin(bead_mm)
    }

    /// For the face inside an outer wall.
    fn walling(&self, bead_mm: f32) -> Walling {
        match (self.is_thin(bead_mm), self.holds_a_loop) {
            (true, true) => Walling::Double,
            (true, false) => Walling::Narrow,
            (false, _) => Walling::Single,
        }
    }
}

struct Faces<'a> {
    paths: &'a Paths,
    bead_mm: f32,
    walls: Walls,
    /// One for each loop.
    faces: Vec<Face>,
    /// From left to right, which puts each loop after those that hold it.
    order: Vec<usize>,
}

/// `None` if the loops are too tangled to sort out in good time.
pub(super) fn trace(paths: &Paths, plan: &Plan) -> Option<Trace> {
    const SLACK: f32 = 1.2;
    let walls_for = |bead_mm| {
        Walls::of(&paths.loops, SLACK * NEARLY_FUSED * bead_mm, paths.loops.len() + paths.strands.len())
    };
    let (bead_mm, walls) = (plan.bead_mm, walls_for(plan.bead_mm)?);
    let mut faces = Faces { paths, bead_mm, walls, faces: Vec::new(), order: Vec::new() };
    faces.nest();
    let measured_mm = faces.measure_bead(plan);
    if let Some(bead_mm) = measured_mm {
        if bead_mm > SLACK * faces.bead_mm {
            faces.walls = walls_for(bead_mm)?;
        }
        faces.bead_mm = bead_mm;
    }
    faces.relate_to_parents();
    let strands = faces.place_strands();
    faces.find_looped_infill();
    Some(Trace { bead_mm: measured_mm, ..faces.into_trace(&strands) })
}

/// Support that touches a wall is no fin.
fn is_zigzag(line: &[Vec2]) -> bool {
    length_mm(line) > 1.5 * bounds_of(line).size().element_sum()
}

impl Faces<'_> {
    fn face_at(&self, point: Vec2, counts: impl Fn(usize) -> bool) -> Option<usize> {
        let hit = self.walls.left_of(point, counts)?;
        let face = &self.faces[hit.wall];
        if hit.runs_down == face.is_counter_clockwise { Some(hit.wall) } else { face.parent }
    }

    fn nest(&mut self) {
        let loops = &self.paths.loops;
        let leftmost = |ring: &[Vec2]| ring.iter().fold(Vec2::MAX, |a, &b| if b.x < a.x { b } else { a });
        let leftmost: Vec<Vec2> = loops.iter().map(leftmost).collect();
        let mut order: Vec<usize> = (0..loops.len()).collect();
        order.sort_by(|&a, &b| leftmost[a].x.total_cmp(&leftmost[b].x));
        self.faces = vec![Face::default(); loops.len()];
        for &wall in &order {
            let (ring, point) = (loops.get(wall), leftmost[wall]);
            let (area_mm2, perimeter_mm) = (area_mm2(ring), length_mm(ring));
            let parent = self.face_at(point, |other| leftmost[other].x < point.x);
            let is_counter_clockwise = area_mm2 > 0.0;
            self.faces[wall] = Face {
                parent,
                is_counter_clockwise,
                area_mm2: area_mm2.abs(),
                perimeter_mm,
                ..Face::default()
            };
            if let Some(parent) = parent {
                let face = &mut self.faces[parent];
                face.area_mm2 -= area_mm2.abs();
                face.perimeter_mm += perimeter_mm;
                face.holds_a_loop = true;
            }
        }
        self.order = order;
    }

    /// By the spacing of the closest walls, since gap fill and infill only ever push them apart.
    fn measure_bead(&self, plan: &Plan) -> Option<f32> {
        let is_between_walls =
            |(face, ring): &(&Face, &[Vec2])| face.holds_a_loop && face.perimeter_mm > 1.7 * length_mm(ring);
        let between_walls =
            self.faces.iter().zip(self.paths.loops.iter()).filter(is_between_walls).map(|(face, _)| face);
        let beads =
            between_walls.filter_map(|face| Some((plan.bead_for(face.width_mm())?, face.perimeter_mm)));
        Some(quantile(beads.collect(), 0.3)).filter(|&mm| mm > 0.0)
    }

    fn relate_to_parents(&mut self) {
        for &wall in &self.order {
            let (Some(parent), ring) = (self.faces[wall].parent, self.paths.loops.get(wall)) else {
                continue;
            };
            let is_wide = !self.faces[parent].is_thin(self.bead_mm);
            self.faces[wall].wide_ancestors = self.faces[parent].wide_ancestors + u32::from(is_wide);
            if is_wide && !self.faces[parent].is_bridged {
                let is_fused = |third: usize| {
                    let mut near = self.walls.near(ring[ring.len() * third / 3], FUSED * self.bead_mm);
                    near.any(|near| near == parent)
                };
                self.faces[parent].is_bridged = (0..3).any(is_fused);
            }
        }
    }

    /// Infill that closes on itself makes lone loops. The walls of a hole or of another object would come in twos.
    fn find_looped_infill(&mut self) {
        let is_bare = |face: &Face| face.strands_mm == 0.0 && !face.is_thin(self.bead_mm);
        let mut lone_mm = vec![0.0; self.faces.len()];
        for (face, ring) in self.faces.iter().zip(self.paths.loops.iter()).filter(|(face, _)| is_bare(face)) {
            face.parent.into_iter().for_each(|parent| lone_mm[parent] += length_mm(ring));
        }
        for &wall in &self.order {
            let face = &self.faces[wall];
            let Some(parent) = face.parent.map(|parent| &self.faces[parent]) else { continue };
            let is_concentric = lone_mm[wall] > CONCENTRIC_SHARE * face.perimeter_mm;
            let is_inside_two_walls = parent.parent.is_some() && parent.wide_ancestors == 0;
            let crosses_infill =
                face.strands_mm > 0.0 && is_inside_two_walls && !parent.is_thin(self.bead_mm);
            self.faces[wall].is_infill =
                parent.is_material(self.bead_mm) && (is_concentric || crosses_infill);
        }
    }

    fn place_strands(&mut self) -> Vec<Strand> {
        let (mut strands, mut last_end) = (Vec::with_capacity(self.paths.strands.len()), Vec2::MAX);
        for line in self.paths.strands.iter() {
            let strand = match strands.last() {
                Some(&last @ Strand::Lying { face: Some(_), anchor: Some(_) })
                    if last_end.distance(line[0]) < NEXT_LINE * self.bead_mm =>
                {
                    last
                }
                _ => self.place(line),
            };
            let length_mm = length_mm(line);
            if let Strand::Lying { face: Some(face), anchor } = strand
                && length_mm > NEXT_LINE * self.bead_mm
            {
                self.faces[face].strands_mm += length_mm;
                self.faces[face].anchored_mm += if anchor.is_some() { length_mm } else { 0.0 };
            }
            strands.push(strand);
            last_end = line[line.len() - 1];
        }
        strands
    }

    fn place(&self, line: &[Vec2]) -> Strand {
        let middle = line[line.len() / 2 - 1].midpoint(line[line.len() / 2]);
        if self.walls.near(middle, RETRACING * self.bead_mm).next().is_some() {
            return Strand::Retracing;
        }
        let face = self.face_at(middle, |_| true);
        let reach =
            if face.is_some_and(|face| self.faces[face].wide_ancestors == 0) { NEARLY_FUSED } else { FUSED };
        let anchor_at = |point| self.walls.near(point, reach * self.bead_mm).next();
        let anchor = [line[0], line[line.len() - 1], middle].into_iter().find_map(anchor_at);
        Strand::Lying { face, anchor }
    }

    fn into_trace(self, strands: &[Strand]) -> Trace {
        let Self { paths, bead_mm, faces, .. } = &self;
        let material = |face: Option<usize>| face.filter(|&face| faces[face].is_material(*bead_mm));
        let (mut trace, mut patch_of) = (Trace::default(), vec![0; faces.len()]);
        for &wall in &self.order {
            let (face, ring, lines) = (&faces[wall], paths.loops.get(wall), &paths.loop_lines[wall]);
            let push_ring = |patch: &mut Patch, is_counter_clockwise| {
                if face.is_counter_clockwise == is_counter_clockwise {
                    patch.rings.push(ring.iter().copied());
                } else {
                    patch.rings.push(ring.iter().rev().copied());
                }
            };
            patch_of[wall] = match material(face.parent) {
                Some(parent) => patch_of[parent],
                None => {
                    let mut patch = Patch::new(bounds_of(ring), lines.clone(), face.walling(*bead_mm));
                    push_ring(&mut patch, true);
                    trace.patches.push(patch);
                    trace.patches.len() - 1
                }
            };
            let patch = &mut trace.patches[patch_of[wall]];
            patch.take_in(lines);
            patch.is_filled |= face.is_filled(*bead_mm);
            if material(Some(wall)).is_none() {
                push_ring(patch, false);
            }
        }
        for ((line, lines), strand) in paths.strands.iter().zip(&paths.strand_lines).zip(strands) {
            let &Strand::Lying { face, anchor } = strand else { continue };
            match (material(face), anchor) {
                (Some(face), _) => trace.patches[patch_of[face]].take_in(lines),
                (None, Some(wall)) if !is_zigzag(line) => {
                    trace.patches[patch_of[wall]].add_fin(line, lines, TOLERANCE_MM)
                }
                (None, _) => trace.add_loose(line),
            }
        }
        trace
    }
}

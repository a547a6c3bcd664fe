//! Groups bodies and loose strands that come within a few millimetres of each other.

use glam::{IVec2, Vec2};

use super::bodies::Body;
use super::lines::{Edge, edges, for_each_crossing};
use super::trace::Patch;
use crate::sets::Sets;

/// Wider than the spacing of support.
const CELL_MM: f32 = 3.0;
/// The map wraps round, and each cell knows which place it stands for.
const SIDE: i32 = 256;
const MAX_STEPS: f32 = 4.0 * SIDE as f32;
/// A support can end under the middle of a part, so the inside of one layer in this many is marked too.
const LAYERS_PER_INSIDE: usize = 3;

/// A line that is part of no patch.
#[derive(Clone, Copy)]
pub(super) struct Strand<'a> {
    pub line: &'a [Vec2],
    pub layer: usize,
    pub top_mm: f32,
}

#[derive(Default)]
pub(super) struct Cluster<'a> {
    pub bodies: Vec<Body<'a>>,
    pub strands: Vec<Strand<'a>>,
}

enum Figure<'a> {
    Line(&'a [Vec2]),
    Inside(&'a Patch),
}

/// The latest thing to pass through a cell.
#[derive(Clone, Copy)]
struct Mark {
    place: IVec2,
    top_mm: f32,
    owner: u32,
}

/// Is given figures from the lowest up.
struct Map {
    marks: Vec<Mark>,
    sets: Sets,
    reach_up_mm: f32,
}

pub(super) fn clusters<'a>(
    bodies: Vec<Body<'a>>,
    strands: Vec<Strand<'a>>,
    reach_up_mm: f32,
) -> Vec<Cluster<'a>> {
    if let (1, []) = (bodies.len(), &strands[..]) {
        return vec![Cluster { bodies, strands }];
    }
    let mut figures = Vec::new();
    for (owner, body) in (0..).zip(&bodies) {
        for slab in &body.slabs {
            // A part can stand in the middle of a raft.
            let has_inside = if body.is_support {
                slab.top_mm == body.top_mm()
            } else {
                slab.layer % LAYERS_PER_INSIDE == 0
            };
            let own = slab
                .patch
                .outlines()
                .map(Figure::Line)
                .chain(has_inside.then_some(Figure::Inside(slab.patch)));
            figures.extend(own.map(|figure| (slab.top_mm, owner, figure)));
        }
    }
    let owners = bodies.len() as u32..;
    figures.extend(
        owners.zip(&strands).map(|(owner, strand)| (strand.top_mm, owner, Figure::Line(strand.line))),
    );
    figures.sort_by(|a, b| a.0.total_cmp(&b.0));

    let marks = vec![Mark { place: IVec2::ZERO, top_mm: f32::MIN, owner: 0 }; (SIDE * SIDE) as usize];
    let mut map = Map { marks, sets: Sets::new(bodies.len() + strands.len()), reach_up_mm };
    for (top_mm, owner, figure) in figures {
        match figure {
            Figure::Line(line) => edges(line).for_each(|edge| map.mark(edge, top_mm, owner)),
            Figure::Inside(patch) => {
                hatching(patch).into_iter().for_each(|edge| map.mark(edge, top_mm, owner))
            }
        }
    }

    let mut bodies: Vec<Option<Body>> = bodies.into_iter().map(Some).collect();
    let gather = |group: Vec<usize>| {
        let mut cluster = Cluster::default();
        for member in group {
            match bodies.get_mut(member) {
                Some(body) => cluster.bodies.extend(body.take()),
                None => cluster.strands.push(strands[member - bodies.len()]),
            }
        }
        cluster
    };
    map.sets.groups().into_iter().map(gather).collect()
}

/// Lines across the patch, a cell apart.
fn hatching(patch: &Patch) -> Vec<Edge> {
    let (low, mut crossings) = (patch.bounds.min + CELL_MM / 2.0, Vec::new());
    for edge in patch.rings.edges() {
        let in_cells = edge.map(|point| (point - low) / CELL_MM);
        for_each_crossing(in_cells, SIDE as u32, |x, y| {
            crossings.push(low + Vec2::new(x, y as f32) * CELL_MM)
        });
    }
    crossings.sort_unstable_by(|a, b| a.y.total_cmp(&b.y).then(a.x.total_cmp(&b.x)));
    crossings.as_chunks().0.to_vec()
}

impl Map {
    #[inline]
    fn mark(&mut self, edge: Edge, top_mm: f32, owner: u32) {
        // The shift makes the cast round down on any real bed.
        let [from, to] = edge.map(|point| point * (1.0 / CELL_MM) + 4096.0);
        let steps = (to - from).abs().max_element().min(MAX_STEPS) as u32 + 1;
        let (stride, mut joined) = ((to - from) / steps as f32, owner);
        for step in 0..=steps {
            let place = (from + stride * step as f32).as_ivec2();
            let mark = &mut self.marks[((place.y & (SIDE - 1)) * SIDE + (place.x & (SIDE - 1))) as usize];
            if ![owner, joined].contains(&mark.owner)
                && mark.place == place
                && top_mm - mark.top_mm <= self.reach_up_mm
            {
                joined = mark.owner;
                self.sets.join(owner as usize, joined as usize);
            }
            *mark = Mark { place, top_mm, owner };
        }
    }
}

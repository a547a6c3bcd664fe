//! Groups bodies and loose strands that come within a few millimetres of each other.

use glam::{IVec2, Vec2};

use super::bodies::Body;
use super::lines::edges;
use crate::sets::Sets;

/// Wider than the spacing of support.
const CELL_MM: f32 = 3.0;

/// The map wraps round, and each cell knows which place it stands for.
const SIDE: i32 = 256;
const MAX_STEPS: f32 = 4.0 * SIDE as f32;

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

/// The latest thing to pass through a cell.
#[derive(Clone, Copy)]
struct Mark {
    place: IVec2,
    top_mm: f32,
    owner: u32,
}

pub(super) fn clusters<'a>(
    bodies: Vec<Body<'a>>,
    strands: Vec<Strand<'a>>,
    reach_up_mm: f32,
) -> Vec<Cluster<'a>> {
    let mut lines: Vec<(f32, u32, &[Vec2])> = Vec::new();
    if bodies.len() + strands.len() > 1 {
        for (owner, body) in (0..).zip(&bodies) {
            for slab in &body.slabs {
                lines.extend(slab.patch.outlines().map(|line| (slab.top_mm, owner, line)));
            }
        }
        let owners = bodies.len() as u32..;
        lines.extend(owners.zip(&strands).map(|(owner, strand)| (strand.top_mm, owner, strand.line)));
    }
    lines.sort_by(|a, b| a.0.total_cmp(&b.0));

    let mut sets = Sets::new(bodies.len() + strands.len());
    let mut marks = vec![Mark { place: IVec2::ZERO, top_mm: f32::MIN, owner: 0 }; (SIDE * SIDE) as usize];
    for (top_mm, owner, line) in lines {
        let mut joined = owner;
        for [from, to] in edges(line).map(|edge| edge.map(|point| point / CELL_MM + 4096.0)) {
            let steps = (to - from).abs().max_element().min(MAX_STEPS) as u32 + 1;
            let stride = (to - from) / steps as f32;
            for step in 0..=steps {
                let place = (from + stride * step as f32).as_ivec2();
                let mark = &mut marks[((place.y & (SIDE - 1)) * SIDE + (place.x & (SIDE - 1))) as usize];
                if mark.owner != owner
                    && mark.owner != joined
                    && mark.place == place
                    && top_mm - mark.top_mm <= reach_up_mm
                {
                    joined = mark.owner;
                    sets.join(owner as usize, joined as usize);
                }
                *mark = Mark { place, top_mm, owner };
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
    sets.groups().into_iter().map(gather).collect()
}

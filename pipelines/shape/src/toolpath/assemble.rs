//! Puts a file's traces together into parts.

use layerguard_features::{Norms, RunExtractor};
use layerguard_gcode::{Error, Index, Snapshot};
use rayon::prelude::*;

use super::bodies::{Body, Slab, bodies};
use super::clusters::{Cluster, Strand, clusters};
use super::voxels::{Holes, Material};
use super::{Plan, Trace};
use crate::{Part, Parts, Place};

const SHARD_BYTES: u64 = 2 << 20;
/// A first layer that is higher than this starts in the air, or from a shifted zero.
const MAX_FIRST_LAYER_MM: f32 = 0.7;
/// Beside a part, anything lower or smaller than this is a scrap of its support. With no wall, it is a purge line.
const SCRAP_HEIGHT_MM: f32 = 1.0;
const SCRAP_SIZE_MM: f32 = 3.0;
/// A further reading is kept only if its volume differs by this factor.
const DIFFERENT: f32 = 1.05;
/// An open shell is also read as the solid that it was sliced from, if that is this many times its volume.
const HOLLOW: f32 = 1.5;

/// A part, before it has cells.
struct Draft<'a> {
    likeliest: Material<'a>,
    others: Vec<Material<'a>>,
    /// Mostly walls, as in vase mode or with no infill.
    is_shell: bool,
}

impl Parts {
    /// Replays the file by itself. A scan calls [`Trace::of`] and [`Self::assemble`] instead, with the same result.
    pub fn read(snapshot: &Snapshot, index: &Index) -> Result<Self, Error> {
        let (plan, norms) = (Plan::of(index), Norms::of(index));
        let shards =
            index.shards(SHARD_BYTES).into_par_iter().map_init(RunExtractor::default, |extractor, shard| {
                let mut traces = Vec::new();
                extractor
                    .extract(snapshot, index, &norms, &shard, |scene| traces.push(Trace::of(&plan, scene)))?;
                Ok(traces)
            });
        let traces: Vec<Trace> = shards.collect::<Result<Vec<_>, Error>>()?.into_iter().flatten().collect();
        Ok(Self::assemble(index, &traces))
    }

    /// `traces` has one for each of the index's sections, in order.
    pub fn assemble(index: &Index, traces: &[Trace]) -> Self {
        let plan = Plan::of(index);
        let bed_layer_mm = index.layers.iter().map(|layer| layer.z_mm).fold(f32::MAX, f32::min);
        let (mut slabs, mut strands) = (Vec::new(), Vec::new());
        for (section, trace) in index.sections.iter().zip(traces) {
            let (layer, top_mm) = (section.layer, index.layers[section.layer].z_mm);
            let is_first = top_mm < bed_layer_mm + 0.01;
            let is_on_bed = is_first && (0.05..MAX_FIRST_LAYER_MM).contains(&top_mm);
            let bottom_mm = if is_on_bed { 0.0 } else { top_mm - plan.layer_mm };
            slabs.extend(trace.patches.iter().map(|patch| Slab { patch, layer, bottom_mm, top_mm }));
            if !is_first {
                strands.extend(trace.loose.iter().map(|line| Strand { line, layer, top_mm }));
            }
        }
        let (bodies, is_complete) = bodies(&plan, slabs, bed_layer_mm);
        let drafts =
            clusters(bodies, strands).into_iter().flat_map(|cluster| drafts(cluster, &plan)).collect();
        let extent = |draft: &Draft| {
            let (low, high) = draft.likeliest.bounds(&plan);
            low.distance(high)
        };
        let mut parts = Self::of(drafts, extent, |draft, detail| draft.into_part(index, &plan, detail));
        if !is_complete || traces.len() != index.sections.len() || traces.iter().any(|trace| trace.is_partial)
        {
            parts.unread = parts.unread.max(1);
        }
        parts
    }
}

fn material<'a, 'b: 'a>(bodies: impl IntoIterator<Item = &'a Body<'b>>) -> Material<'b> {
    Material {
        slabs: bodies.into_iter().flat_map(|body| &body.slabs).copied().collect(),
        strands: Vec::new(),
    }
}

/// Each body that is neither a support nor a scrap is a part. Nothing in the cluster is left out of every reading.
fn drafts<'a>(Cluster { mut bodies, strands }: Cluster<'a>, plan: &Plan) -> Vec<Draft<'a>> {
    let size_mm = |body: &Body| body.bounds().size().extend(body.height_mm()).length();
    bodies.sort_by_cached_key(|body| std::cmp::Reverse(size_mm(body).to_bits()));
    let everything = Material { strands, ..material(&bodies) };
    let (low, high) = everything.bounds(plan);
    let is_scrap = |body: &Body| {
        let is_low = body.height_mm() < SCRAP_HEIGHT_MM.min((high.z - low.z) / 2.0);
        size_mm(body) < SCRAP_SIZE_MM.min(low.distance(high) / 2.0)
            || (is_low && body.share(|patch| patch.is_filled && patch.has_two_walls) < 0.5)
    };
    let real: Vec<&Body> = bodies.iter().filter(|body| !body.is_support && !is_scrap(body)).collect();
    let draft = |body: &&Body<'a>| Draft {
        likeliest: material([*body]),
        others: Vec::new(),
        is_shell: body.share(|patch| patch.is_filled) < 0.5,
    };
    let mut drafts: Vec<Draft> = real.iter().map(draft).collect();
    match drafts.first_mut() {
        Some(largest) => {
            // The links of a chain, or the halves of a hinge, are one object in a mesh.
            largest.others.extend((real.len() > 1).then(|| material(real.iter().copied())));
            if real.len() < bodies.len() || !everything.strands.is_empty() {
                largest.others.push(everything);
            }
        }
        None if bodies.is_empty() && high.z - low.z < SCRAP_HEIGHT_MM => {}
        None => drafts.push(Draft { likeliest: everything, others: Vec::new(), is_shell: false }),
    }
    drafts
}

impl Draft<'_> {
    fn into_part(self, index: &Index, plan: &Plan, detail: f32) -> Part {
        let readings = [(&self.likeliest, Holes::Kept)].into_iter();
        let readings: Vec<_> = readings
            .chain(self.is_shell.then_some((&self.likeliest, Holes::Filled)))
            .chain(self.others.iter().map(|other| (other, Holes::Kept)))
            .collect();
        let solid = |&(material, holes): &(&Material, Holes)| (material.solid(plan, detail, holes), holes);
        let mut solids = readings.par_iter().map(solid).collect::<Vec<_>>().into_iter();
        let (solid, _) = solids.next().expect("the likeliest reading is first");
        let (mut others, mut volumes_mm3) = (Vec::new(), vec![solid.volume_mm3()]);
        for (other, holes) in solids {
            let (volume_mm3, factor) =
                (other.volume_mm3(), if holes == Holes::Filled { HOLLOW } else { DIFFERENT });
            if volumes_mm3.iter().all(|&known| volume_mm3.max(known) > factor * volume_mm3.min(known)) {
                volumes_mm3.push(volume_mm3);
                others.push(other);
            }
        }
        Part { solid, others, place: Some(place(&self.likeliest, index)) }
    }
}

fn place(Material { slabs, strands }: &Material, index: &Index) -> Place {
    let slabs = slabs.iter().map(|slab| (slab.layer, slab.top_mm, &slab.patch.lines));
    let strands =
        strands.iter().map(|strand| (strand.layer, strand.top_mm, &index.layers[strand.layer].lines));
    let (mut layers, mut lines, mut heights_mm) = ((usize::MAX, 0), (u64::MAX, 0), Vec::new());
    for (layer, top_mm, own_lines) in slabs.chain(strands) {
        layers = (layers.0.min(layer), layers.1.max(layer));
        lines = (lines.0.min(*own_lines.start()), lines.1.max(*own_lines.end()));
        heights_mm.push(top_mm);
    }
    heights_mm.sort_by(f32::total_cmp);
    heights_mm.dedup();
    Place { layers: layers.0..=layers.1, lines: lines.0..=lines.1, heights_mm }
}

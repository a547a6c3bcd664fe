//! Chooses what each part is made of, and what else it could be made of.

use std::cmp::Reverse;

use layerguard_gcode::Index;

use super::bodies::{Body, Slab, bodies, roof_mm};
use super::clusters::{Cluster, Strand, clusters};
use super::tower::{is_wipe_tower, tool_changes};
use super::trace::Patch;
use super::voxels::Material;
use super::{Plan, Trace};
use crate::MAX_PARTS;

/// A first layer that is higher than this starts in the air, or from a shifted zero.
const MAX_FIRST_LAYER_MM: f32 = 0.7;
/// Beside a part, anything flimsy that is lower or smaller than this is a scrap of its support.
const SCRAP_HEIGHT_MM: f32 = 1.0;
const SCRAP_SIZE_MM: f32 = 3.0;
const MAX_READINGS: usize = 12;

/// A part, before it has cells.
pub(super) struct Draft<'a> {
    pub likeliest: Material<'a>,
    pub others: Vec<(Material<'a>, Reading)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    Plain,
    /// With all that its outer walls enclose: the model of a vase, or of a print with no infill and no top.
    Capped,
    /// With what looks like support, at less detail.
    Whole,
}

impl<'a> Draft<'a> {
    /// A file's parts, and whether nothing had to be passed over.
    pub fn all(index: &Index, plan: &Plan, traces: impl Iterator<Item = &'a Trace>) -> (Vec<Self>, bool) {
        let bed_layer_mm = index.layers.iter().map(|layer| layer.z_mm).fold(f32::MAX, f32::min);
        let (mut slabs, mut strands, mut is_partial) = (Vec::new(), Vec::new(), false);
        for (section, trace) in index.sections.iter().zip(traces) {
            let (layer, top_mm) = (section.layer, index.layers[section.layer].z_mm);
            let is_first = top_mm < bed_layer_mm + 0.01;
            let is_on_bed = is_first && (0.05..MAX_FIRST_LAYER_MM).contains(&top_mm);
            let bottom_mm = if is_on_bed { 0.0 } else { top_mm - plan.layer_mm };
            slabs.extend(trace.patches.iter().map(|patch| Slab { patch, layer, bottom_mm, top_mm }));
            if !is_first {
                strands.extend(trace.loose.iter().map(|line| Strand { line, layer, top_mm }));
            }
            is_partial |= trace.is_partial;
        }
        let (bodies, is_complete) = bodies(plan, slabs, bed_layer_mm);
        let clusters = clusters(bodies, strands, roof_mm(plan));
        let mut drafts: Vec<Self> = clusters.into_iter().flat_map(|cluster| drafts(cluster, plan)).collect();
        if drafts.iter().any(|draft| draft.extent_mm() >= SCRAP_SIZE_MM) {
            drafts.retain(|draft| draft.greatest_extent_mm() >= SCRAP_SIZE_MM);
        }
        if plan.has_several_tools {
            set_tower_aside(&mut drafts, &tool_changes(index));
        }
        (drafts, is_complete && !is_partial)
    }

    /// Of all its readings.
    pub fn greatest_extent_mm(&self) -> f32 {
        self.others.iter().map(|(other, _)| other.size().length()).fold(self.extent_mm(), f32::max)
    }

    pub fn extent_mm(&self) -> f32 {
        self.likeliest.size().length()
    }
}

fn material<'a>(bodies: &[&Body<'a>], strands: Vec<Strand<'a>>, plan: &Plan) -> Material<'a> {
    Material::new(bodies.iter().flat_map(|body| &body.slabs).copied().collect(), strands, plan)
}

/// Each body that is neither a support nor a scrap is a part. Nothing in the cluster is left out of every reading.
fn drafts<'a>(Cluster { mut bodies, strands }: Cluster<'a>, plan: &Plan) -> Vec<Draft<'a>> {
    let size_mm = |body: &Body| body.bounds().size().extend(body.height_mm()).length();
    bodies.sort_by_cached_key(|body| Reverse(size_mm(body).to_bits()));
    let everything = material(&bodies.iter().collect::<Vec<_>>(), strands, plan);
    let size = everything.size();
    let is_scrap = |body: &Body| {
        let is_low = body.height_mm() < SCRAP_HEIGHT_MM.max(2.5 * plan.layer_mm).min(size.z / 2.0);
        size_mm(body) < SCRAP_SIZE_MM.min(size.length() / 2.0)
            || (is_low && body.share(Patch::is_sturdy) < 0.5)
    };
    let top_mm = bodies.iter().map(Body::top_mm).fold(f32::MIN, f32::max);
    let real: Vec<&Body> = bodies
        .iter()
        .filter(|body| (!body.is_support || body.top_mm() == top_mm) && !is_scrap(body))
        .collect();
    let draft = |body: &&Body<'a>| {
        let likeliest = material(&[body], Vec::new(), plan);
        let is_shell = body.share(|patch| patch.is_filled) < 0.5;
        Draft { others: Vec::from_iter(is_shell.then(|| (likeliest.clone(), Reading::Capped))), likeliest }
    };
    let mut drafts: Vec<Draft> = real.iter().map(draft).collect();
    match drafts.first_mut() {
        Some(largest) => {
            // The links of a chain, or the halves of a hinge, are one object in a mesh.
            if real.len() > 1 {
                largest.others.push((material(&real, Vec::new(), plan), Reading::Plain));
            }
            if real.len() < bodies.len() || !everything.strands.is_empty() {
                largest.others.push((everything, Reading::Whole));
            }
        }
        // A purge line, or an open skirt.
        None if bodies.is_empty() && size.z < SCRAP_HEIGHT_MM => {}
        None => drafts.push(Draft { likeliest: everything, others: Vec::new() }),
    }
    drafts
}

/// It stays as a reading of the largest part, since a real part could be made to look like one.
fn set_tower_aside(drafts: &mut Vec<Draft>, tool_changes: &[u64]) {
    drafts.sort_by_cached_key(|draft| Reverse(draft.extent_mm().to_bits()));
    if drafts.len() > 1
        && let Some(place) = drafts.iter().position(|draft| is_wipe_tower(&draft.likeliest, tool_changes))
    {
        let Draft { likeliest, others } = drafts.remove(place);
        drafts[0].others.extend([(likeliest, Reading::Plain)].into_iter().chain(others));
    }
}

/// Adds the parts that are found by believing the comments to those that they overlap most.
///
/// They come after every reading by geometry, and are never parts of their own, so they crowd nothing out.
pub(super) fn add_as_readings<'a>(drafts: &mut [Draft<'a>], mut labelled: Vec<Draft<'a>>) {
    labelled.sort_by_cached_key(|draft| Reverse(draft.extent_mm().to_bits()));
    for Draft { likeliest, others } in labelled.into_iter().take(MAX_PARTS) {
        let closest = drafts.iter_mut().max_by_key(|draft| draft.likeliest.overlap(&likeliest).to_bits());
        let Some(draft) = closest else { return };
        for (material, reading) in [(likeliest, Reading::Plain)].into_iter().chain(others) {
            let mut known = draft.others.iter().map(|(material, reading)| (material, *reading));
            let is_same = |(other, its_reading): (&Material, Reading)| {
                its_reading == reading && material.is_like(other)
            };
            let is_known = is_same((&draft.likeliest, Reading::Plain)) || known.any(is_same);
            if !is_known && draft.others.len() < MAX_READINGS {
                draft.others.push((material, reading));
            }
        }
    }
}

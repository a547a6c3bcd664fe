//! Puts a file's traces together into parts.

use layerguard_features::{Norms, RunExtractor};
use layerguard_gcode::{Error, Index, Snapshot};
use rayon::prelude::*;

use super::drafts::{Draft, Reading, add_as_readings};
use super::voxels::Material;
use super::{Plan, Trace};
use crate::{Part, Parts, Place, Purpose, Solid};

const SHARD_BYTES: u64 = 2 << 20;
/// A further reading is kept only if its volume differs by this factor.
const DIFFERENT: f32 = 1.02;
/// An open shell is also read as the solid that it was sliced from, if that is this many times its volume.
const HOLLOW: f32 = 1.5;

impl Parts {
    /// Replays the file by itself. A scan calls [`Trace::of`] and [`Self::assemble`] instead, with the same result.
    pub fn read(snapshot: &Snapshot, index: &Index) -> Result<Self, Error> {
        Ok(Self::assemble(index, &traces(snapshot, index)?, Purpose::Any))
    }

    pub(crate) fn read_as_labelled(snapshot: &Snapshot, index: &Index) -> Result<Self, Error> {
        let traces = traces(snapshot, index)?;
        let plan = Plan::of(index).refined(&traces);
        let drafts =
            labelled_drafts(index, &plan, &traces).unwrap_or_else(|| Draft::all(index, &plan, traces.iter()));
        Ok(Self::of_drafts(drafts, index, &plan, Purpose::Any))
    }

    /// `traces` has one for each of the index's sections, in order.
    pub fn assemble(index: &Index, traces: &[Trace], purpose: Purpose) -> Self {
        let plan = Plan::of(index).refined(traces);
        let ((mut drafts, is_complete), labelled) =
            rayon::join(|| Draft::all(index, &plan, traces.iter()), || labelled_drafts(index, &plan, traces));
        add_as_readings(&mut drafts, labelled.unwrap_or_default().0);
        Self::of_drafts((drafts, is_complete && traces.len() == index.sections.len()), index, &plan, purpose)
    }

    fn of_drafts(
        (mut drafts, is_complete): (Vec<Draft>, bool),
        index: &Index,
        plan: &Plan,
        purpose: Purpose,
    ) -> Self {
        drafts.retain(|draft| purpose.needs(draft.greatest_extent_mm()));
        let read = |draft, detail| part(&draft, index, plan, detail * purpose.share_of_cells());
        let parts = Self::of(drafts, Draft::extent_mm, read);
        Self { unread: parts.unread.max(usize::from(!is_complete)), ..parts }
    }
}

fn traces(snapshot: &Snapshot, index: &Index) -> Result<Vec<Trace>, Error> {
    let (plan, norms) = (Plan::of(index), Norms::of(index));
    let shards =
        index.shards(SHARD_BYTES).into_par_iter().map_init(RunExtractor::default, |extractor, shard| {
            let mut traces = Vec::new();
            extractor
                .extract(snapshot, index, &norms, &shard, |scene| traces.push(Trace::of(&plan, scene)))?;
            Ok(traces)
        });
    Ok(shards.collect::<Result<Vec<_>, Error>>()?.into_iter().flatten().collect())
}

/// `None` if no comment calls anything support.
fn labelled_drafts<'a>(index: &Index, plan: &Plan, traces: &'a [Trace]) -> Option<(Vec<Draft<'a>>, bool)> {
    let has_labels = traces.iter().any(|trace| trace.as_labelled.is_some());
    let labelled = traces.iter().map(|trace| trace.as_labelled.as_deref().unwrap_or(trace));
    has_labels.then(|| Draft::all(index, &Plan { expects_support: false, ..*plan }, labelled))
}

fn part(Draft { likeliest, others }: &Draft, index: &Index, plan: &Plan, detail: f32) -> Part {
    let (solid, further): (_, Vec<_>) = rayon::join(
        || likeliest.solid(plan, detail, Reading::Plain),
        || {
            others
                .par_iter()
                .map(|(material, reading)| (material.solid(plan, detail, *reading), *reading))
                .collect()
        },
    );
    let mut others: Vec<Solid> = Vec::new();
    for (other, reading) in further {
        let factor = if reading == Reading::Capped { HOLLOW } else { DIFFERENT };
        if differ(&other, &solid, factor) && others.iter().all(|known| differ(&other, known, DIFFERENT)) {
            others.push(other);
        }
    }
    Part { solid, others, place: Some(place(likeliest, index)) }
}

/// In volume by this factor, or in place.
fn differ(a: &Solid, b: &Solid, factor: f32) -> bool {
    let ((a_low, a_high), (b_low, b_high)) = (a.bounds(), b.bounds());
    let (a_mm3, b_mm3, slack_mm) = (a.volume_mm3(), b.volume_mm3(), a.cell_mm() + b.cell_mm());
    a_mm3.max(b_mm3) > factor * a_mm3.min(b_mm3)
        || !(a_low.abs_diff_eq(b_low, slack_mm) && a_high.abs_diff_eq(b_high, slack_mm))
}

fn place(Material { slabs, strands, .. }: &Material, index: &Index) -> Place {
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

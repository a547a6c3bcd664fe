//! The rule for toolpaths that lay nothing across much of a layer.

use layerguard_gcode::{DryPass, Index};

use crate::Class;
use crate::evidence::{Evidence, round};

/// Nozzle brushes and waste chutes lie off the part or above it, and slicers leave short stretches of gap fill dry.
pub(super) fn dry_passes(index: &Index) -> impl Iterator<Item = Evidence> {
    const MIN_LENGTH_MM: f32 = 100.0;
    let part = index.layers.iter().map(|layer| layer.bounds).reduce(|all, bounds| all.union(bounds));
    let is_on_part = |pass: &&DryPass| {
        let next =
            index.layers.get(index.layers.partition_point(|layer| layer.lines.end() < pass.lines.start()));
        part.is_some_and(|part| pass.bounds.share_under(&part) > 0.4)
            && next.is_none_or(|next| pass.z_mm <= next.z_mm + 0.05)
    };
    let over_part: Vec<&DryPass> = index.dry_passes.iter().filter(is_on_part).collect();
    let layer_of = |pass: &DryPass| index.layer_at(*pass.lines.start());
    let evidence = over_part.chunk_by(|a, b| layer_of(a) == layer_of(b)).filter_map(|passes| {
        let (first, last) = (passes[0], passes[passes.len() - 1]);
        let length_mm: f32 = passes.iter().map(|pass| pass.length_mm).sum();
        let found =
            format!("{length_mm:.0} mm of toolpath that lays nothing, from Z{}", round(first.z_mm, 1000.0));
        let lines = *first.lines.start()..=*last.lines.end();
        (length_mm >= MIN_LENGTH_MM).then(|| {
            Evidence::certain(
                Class::FilamentState,
                layer_of(first),
                &lines,
                "printed lines".to_owned(),
                found,
            )
        })
    });
    evidence.collect::<Vec<_>>().into_iter()
}

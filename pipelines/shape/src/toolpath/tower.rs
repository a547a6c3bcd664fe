//! Tells a wipe tower from the parts beside it.

use layerguard_gcode::Index;

use super::voxels::Material;

/// A rectangle, with its first corner again and one point for a seam.
const MAX_POINTS: usize = 6;

/// The line of the first printing move after each change of tool, in order.
pub(super) fn tool_changes(index: &Index) -> Vec<u64> {
    let mut lines = Vec::new();
    let mut tool = index.layers[0].states[0].settings.tool;
    for layer in &index.layers {
        for state in &layer.states {
            lines.extend((state.settings.tool != tool).then_some(*state.lines.start()));
            tool = state.settings.tool;
        }
        // A layer can return to a state that it has listed already.
        tool = layer.last_state().settings.tool;
    }
    lines
}

/// A plain block where printing resumes after most changes of tool.
pub(super) fn is_wipe_tower(material: &Material, tool_changes: &[u64]) -> bool {
    let patches = || material.slabs.iter().map(|slab| slab.patch);
    let plain = patches().filter(|patch| patch.rings.points.len() <= MAX_POINTS).count();
    let changes_to = |line: u64| tool_changes.partition_point(|&change| change < line);
    let resumed: usize = patches()
        .map(|patch| {
            changes_to(patch.lines.end().saturating_add(1)).saturating_sub(changes_to(*patch.lines.start()))
        })
        .sum();
    let is_one_piece = material.slabs.array_windows().all(|[a, b]| a.layer != b.layer);
    is_one_piece && 2 * plain > material.slabs.len() && 2 * resumed > tool_changes.len()
}

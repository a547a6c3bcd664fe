//! Tests each layer's thickness against the thickness that its flows were computed for.
//!
//! A slicer that changes the layer height changes the flow with it. An edit of Z leaves the flow alone.

use layerguard_gcode::{Index, Layer};

use crate::Norms;
use crate::norms::{SAME_THICKNESS_MM, width};
use crate::row::{contrast, features, flag, mode, spread};

const REFERENCE_LAYERS: usize = 48;
const NEARBY_LAYERS: usize = 4;
const SETTLED_LAYER: usize = 2;
const EARLY_LAYERS: usize = 8;
/// So that a few edited layers of a low print do not pass for scarf seams.
const MOST_SLANTED_LAYERS: usize = 24;
const MAIN_FLOWS: usize = 4;
const OTHER_THICKNESS_MM: f32 = 0.025;

features! {
    /// Lengths are millimetres. `vs` is a plain difference of thicknesses.
    pub(crate) struct HeightFeatures {
        thickness,
        rise,
        vs_implied,
        distance_from_implied,
        implied_confidence,
        /// The same distance, from whichever recent layer fits best: supports interleave with the part.
        best_distance_from_implied,
        vs_usual,
        vs_previous,
        vs_next,
        /// Zero when this layer and its neighbour make up for each other.
        with_previous_vs_usual,
        with_next_vs_usual,
        share_of_this_thickness,
        flows_like_previous,
        flows_like_next,
        flows_like_same_thickness,
        flows_like_other_thickness,
        flow_vs_previous,
        width_vs_previous,
        width_vs_file,
        width_share_in_file,
        length_vs_previous,
        footprint_like_previous,
        footprint_like_second_previous,
        /// How far the layer lies inside the one before, on its nearest side. A raft reaches out all round.
        inset,
        sloped_share,
        own_range,
        overshoot,
        /// A support between two layers of the part is unlike both, while they are alike.
        neighbours_share_flows,
        neighbours_share_footprint,
        leap,
        leap_vs_nearby,
        sloped_share_nearby,
        share_of_usual_thickness,
        share_unlike_implied,
        implied_is_usual,
        /// Against the third layer. An edit of most layers takes over "usual", but seldom starts so low.
        vs_settled,
        flows_like_settled,
        /// Against the lowest layer that has these flows, and how near the bed that is.
        vs_first_use,
        first_use,
        /// Against the last layer of another thickness, and the next one.
        vs_before_episode,
        flows_like_before_episode,
        vs_after_episode,
        flows_like_after_episode,
        /// The share of the next few layers that stay on the grid of those before. Supports leave the part's grid alone.
        grid_kept,
        is_on_grid,
        /// The share of nearby layers that have another thickness than the usual one, and then than the layer before them.
        unusual_nearby,
        changing_nearby,
        /// The share of the file's changes of thickness that come with new flows, as adaptive layers do.
        changes_with_flow,
        main_flow_share,
    }
}

impl HeightFeatures {
    /// A wrong step between level layers of the same flows, in a print of even layers.
    pub fn is_stark(&self) -> bool {
        self.share_of_usual_thickness > 0.9
            && self.flows_like_previous.min(self.flows_like_next) > 0.9
            && self.vs_usual.abs() > 0.045
            && self.sloped_share_nearby == 0.0
            && self.footprint_like_previous > 0.9
    }
}

/// Each layer's features, and the thickness that its flows imply.
pub(crate) fn describe_heights(index: &Index, norms: &Norms) -> Vec<(HeightFeatures, f32)> {
    let (layers, thicknesses) = (&index.layers, &norms.thicknesses_mm);
    let mut rows: Vec<_> = (0..layers.len()).map(|layer| describe(layers, norms, layer)).collect();
    let unlike =
        rows.iter().filter(|(features, _)| features.distance_from_implied > OTHER_THICKNESS_MM).count();
    let changes = rows.iter().filter(|(features, _)| features.vs_previous.abs() > SAME_THICKNESS_MM);
    let with_flow = changes.clone().filter(|(features, _)| features.flows_like_previous < 0.5).count();
    let changes_with_flow = (with_flow + 1) as f32 / (changes.count() + 2) as f32;

    let partly_sloped =
        layers.iter().filter(|layer| layer.sloped_mm > 0.0 && layer.sloped_mm < 0.9 * layer.printed_mm);
    let has_scarf_seams = 3 * partly_sloped.count() > layers.len().max(MOST_SLANTED_LAYERS);

    let mut start = 0_usize;
    for episode in thicknesses.chunk_by(|a, b| (a - b).abs() <= SAME_THICKNESS_MM) {
        let end = start + episode.len();
        for place in start..end {
            let against = |other: usize| {
                (thicknesses[place] - thicknesses[other], shared_flows(&layers[place], &layers[other]))
            };
            let features = &mut rows[place].0;
            (features.vs_settled, features.flows_like_settled) = against(SETTLED_LAYER.min(layers.len() - 1));
            (features.vs_before_episode, features.flows_like_before_episode) =
                against(start.saturating_sub(1));
            (features.vs_after_episode, features.flows_like_after_episode) =
                against(end.min(layers.len() - 1));
            if has_scarf_seams {
                (features.leap, features.leap_vs_nearby) = (0.0, 0.0);
            }
            features.share_unlike_implied = unlike as f32 / layers.len() as f32;
            features.changes_with_flow = changes_with_flow;
        }
        start = end;
    }
    rows
}

fn describe(layers: &[Layer], norms: &Norms, place: usize) -> (HeightFeatures, f32) {
    let (previous, next) = (place.saturating_sub(1), (place + 1).min(layers.len() - 1));
    let (layer, thicknesses) = (&layers[place], &norms.thicknesses_mm);
    let thickness = thicknesses[place];

    let nearby = place.saturating_sub(NEARBY_LAYERS)..(place + NEARBY_LAYERS + 1).min(layers.len());
    let references = spread(layers.len(), REFERENCE_LAYERS).filter(|other| !nearby.contains(other));
    let likeness: Vec<(f32, f32)> = (references.chain(nearby.clone()).filter(|&other| other != place))
        .map(|other| (thicknesses[other], shared_flows(layer, &layers[other])))
        .collect();
    let (implied, implied_confidence) =
        mode(likeness.iter().map(|&(mm, shared)| (mm, shared * shared)), SAME_THICKNESS_MM)
            .unwrap_or((thickness, 0.0));
    let most_alike = |is_wanted: &dyn Fn(f32) -> bool| {
        likeness
            .iter()
            .filter(|(mm, _)| is_wanted((mm - thickness).abs()))
            .map(|&(_, shared)| shared)
            .fold(0.0, f32::max)
    };
    let same_thickness =
        likeness.iter().filter(|(mm, _)| (mm - thickness).abs() <= SAME_THICKNESS_MM).count();
    let gaps_below =
        layers[nearby.start..place].iter().map(|below| layer.z_mm - below.z_mm).chain([thickness]);
    let main_width = |place: usize| width(layers[place].flows[0].rate(), thicknesses[place]);

    let is_on_grid = |above: &Layer| {
        let off_grid = |below: &Layer| {
            let steps = (above.z_mm - below.z_mm) / norms.thickness_mm.max(0.01);
            (steps - steps.round()).abs() * norms.thickness_mm
        };
        layers[nearby.start..place].iter().any(|below| off_grid(below) <= SAME_THICKNESS_MM)
    };
    let share_nearby = |test: &dyn Fn(usize) -> bool| {
        nearby.clone().filter(|&other| test(other)).count() as f32 / nearby.len() as f32
    };

    let mut earlier = (1..place.min(EARLY_LAYERS)).chain(spread(place, REFERENCE_LAYERS).skip(1));
    let first_use = earlier.find(|&other| shared_flows(layer, &layers[other]) > 0.5).unwrap_or(place);

    let features = HeightFeatures {
        vs_first_use: thickness - thicknesses[first_use],
        first_use: first_use.min(EARLY_LAYERS) as f32,
        grid_kept: share_nearby(&|other| other > place && is_on_grid(&layers[other])),
        is_on_grid: flag(is_on_grid(layer)),
        unusual_nearby: share_nearby(&|other| {
            (thicknesses[other] - norms.thickness_mm).abs() > SAME_THICKNESS_MM
        }),
        changing_nearby: share_nearby(&|other| {
            (thicknesses[other] - thicknesses[other.saturating_sub(1)]).abs() > SAME_THICKNESS_MM
        }),
        main_flow_share: layer.flows[0].length_mm / layer.printed_mm,
        thickness,
        rise: layer.z_mm - layers[previous].z_mm,
        vs_implied: thickness - implied,
        distance_from_implied: (thickness - implied).abs(),
        implied_confidence,
        best_distance_from_implied: gaps_below.map(|gap| (gap - implied).abs()).fold(f32::MAX, f32::min),
        vs_usual: thickness - norms.thickness_mm,
        vs_previous: thickness - thicknesses[previous],
        vs_next: thickness - thicknesses[next],
        with_previous_vs_usual: thickness + thicknesses[previous] - 2.0 * norms.thickness_mm,
        with_next_vs_usual: thickness + thicknesses[next] - 2.0 * norms.thickness_mm,
        share_of_this_thickness: same_thickness as f32 / likeness.len().max(1) as f32,
        flows_like_previous: shared_flows(layer, &layers[previous]),
        flows_like_next: shared_flows(layer, &layers[next]),
        flows_like_same_thickness: most_alike(&|difference| difference <= SAME_THICKNESS_MM),
        flows_like_other_thickness: most_alike(&|difference| difference > OTHER_THICKNESS_MM),
        flow_vs_previous: contrast(layer.flows[0].rate(), layers[previous].flows[0].rate()),
        width_vs_previous: contrast(main_width(place), main_width(previous)),
        width_vs_file: contrast(main_width(place), norms.width),
        width_share_in_file: norms.widths.near(main_width(place)).0,
        length_vs_previous: contrast(layer.printed_mm, layers[previous].printed_mm),
        footprint_like_previous: layer.bounds.overlap(&layers[previous].bounds),
        footprint_like_second_previous: layer.bounds.overlap(&layers[place.saturating_sub(2)].bounds),
        inset: (layer.bounds.min - layers[previous].bounds.min)
            .min(layers[previous].bounds.max - layer.bounds.max)
            .min_element()
            .clamp(-1.0, 12.0),
        sloped_share: layer.sloped_mm / layer.printed_mm,
        own_range: layer.z_range_mm.end() - layer.z_range_mm.start(),
        overshoot: layer.z_range_mm.end() - layer.z_mm,
        neighbours_share_flows: shared_flows(&layers[next], &layers[previous]),
        neighbours_share_footprint: layers[next].bounds.overlap(&layers[previous].bounds),
        leap: layer.leap_mm,
        leap_vs_nearby: layer.leap_mm - layers[previous].leap_mm.min(layers[next].leap_mm),
        sloped_share_nearby: share_nearby(&|other| layers[other].is_spiral()),
        share_of_usual_thickness: norms.thickness_share,
        implied_is_usual: flag((implied - norms.thickness_mm).abs() <= SAME_THICKNESS_MM),
        ..HeightFeatures::default()
    };
    (features, implied)
}

/// The share of `layer` that is printed at one of `other`'s main flows.
fn shared_flows(layer: &Layer, other: &Layer) -> f32 {
    let is_shared = |rate: f32| other.flows.iter().take(MAIN_FLOWS).any(|flow| flow.matches(rate));
    let shared = layer.flows.iter().take(MAIN_FLOWS).filter(|flow| is_shared(flow.rate()));
    shared.map(|flow| flow.length_mm).sum::<f32>() / layer.printed_mm
}

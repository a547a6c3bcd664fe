//! Describes each run by its neighbours in time, in its layer, and in the layers around it.
//!
//! Every feature is a ratio or a distance of executed motion, scaled to about ±1. None depends on
//! how the file is spelled, on where the part sits, or on the filament's diameter.

use std::ops::Range;

use glam::Vec2;
use layerguard_gcode::Layer;

use crate::norms::width;
use crate::row::{closeness, contrast, features, flag, flow_contrast, log_length, share_feature};
use crate::runs::Run;
use crate::scene::Scene;
use crate::sheet::Flank;
use crate::toolpath::{Directions, Segment};

features! {
    /// `before` and `after` are the nearest printing runs. Features of flow are zero for a travel.
    pub struct RunFeatures {
        is_printing,
        log_length,
        log_moves,
        straightness,
        is_retracted,
        is_lifted,
        /// The move just before this run prints.
        joins_before,
        joins_after,
        entry_cosine,
        exit_cosine,
        /// Near 1 only when the run goes on dead straight from the move before it.
        entry_collinear,
        exit_collinear,
        cosine_to_before,
        cosine_to_after,
        log_length_before,
        log_length_after,
        speed_vs_before,
        speed_vs_after,
        /// The runs before and after have one flow, as if this one were cut out of a single line.
        flanks_match,
        /// How nearly the printing before the run, the printing after it, and both together come back to their start.
        loop_before,
        loop_after,
        loop_across,
        /// The run would close the printing before it, or start a loop that the printing after it closes.
        ends_loop,
        starts_loop,
        flow_vs_before,
        flow_vs_after,
        flow_vs_layer,
        flow_vs_file,
        flow_vs_sides,
        flow_vs_below,
        flow_vs_above,
        /// The share of the run that has a line of the same flow beside it, and then over or under it.
        flow_matches_side,
        flow_matches_stack,
        /// How much of the rest of the layer has this flow, and then of the layers next to it.
        flow_share_in_layer,
        flow_share_nearby,
        flow_share_in_file,
        flow_layers_in_file,
        width_vs_file,
        width_share_in_file,
        width_layers_in_file,
        flow_factor_vs_file,
        has_own_flow_factor,
        direction_share,
        /// Shares of the run's length, in its own layer.
        on_track,
        crossed,
        flanked,
        nearer_side,
        farther_side,
        start_clearance,
        end_clearance,
        /// For a travel: where the lines before and after would have gone on, this layer is empty and others are not.
        missing_ahead,
        missing_behind,
        /// The same beside the travel, where lines that it cuts short would have been; and a hole in solid material there.
        missing_beside,
        hole_beside,
        /// At the two ends of a trip: how much of the path that other layers take on from there is missing here, round
        /// any corner. Most, and second most.
        lost_ahead,
        also_lost_ahead,
        lost_behind,
        also_lost_behind,
        /// Shares of the run's length that a parallel line follows in other layers.
        track_two_below,
        track_below,
        track_above,
        track_two_above,
        /// How exactly the best of those lines follows it.
        track_fit,
        material_below,
        material_above,
        is_first_layer,
        is_last_layer,
        is_spiral,
        thickness_vs_file,
        /// The share of the file's layers that have its usual thickness: low where supports interleave.
        thickness_regularity,
        /// The share of the layer that is printed at none of its main flows.
        layer_flow_variety,
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct RunRow {
    pub lines: [u64; 2],
    /// A point on the run, near its middle.
    pub position_mm: [f32; 3],
    pub length_mm: f32,
    /// Filament for each millimetre; zero for a travel.
    pub flow: f32,
    /// The flow that the run would have if it were like its surroundings.
    pub expected_flow: f32,
    pub features: RunFeatures,
}

impl Scene<'_> {
    /// The section's runs, in printing order.
    pub fn describe(&self) -> Vec<RunRow> {
        let runs = &self.own.runs;
        let directions = Directions::of(self.own.segments());
        let layer_features = self.layer_features();
        let stretches = self.own.stretches();
        let mut rows = Vec::with_capacity(runs.len());
        for (number, stretch) in stretches.iter().enumerate() {
            let around = [number.checked_sub(1), Some(number + 1)].map(|other| stretches.get(other?));
            // A travel's legs share their flanks, and seeking them for each leg would take quadratic time.
            let outer_flanks = [self.flanks(stretch.start)[0], self.flanks(stretch.end - 1)[1]];
            for place in stretch.clone() {
                let run = &runs[place];
                let flanks = if run.is_printing() { self.flanks(place) } else { outer_flanks };
                let mut features = layer_features;
                self.describe_path(run, flanks, &mut features);
                self.describe_loops(
                    run,
                    if run.is_printing() { [Some(stretch); 2] } else { around },
                    &mut features,
                );
                let middle = self.describe_surroundings(run, &directions, &mut features);
                let flank_runs = flanks.map(|flank| Some(flank?.run));
                let mut expected_flow = 0.0;
                if run.is_printing() {
                    self.describe_flow(run, flank_runs, &mut features);
                    expected_flow = self.expected_flow(run, flank_runs, &features);
                } else {
                    let in_section = around.map(|stretch| stretch.is_some());
                    self.describe_absence(
                        run,
                        [0, 1].map(|side| flank_runs[side].filter(|_| in_section[side])),
                        &mut features,
                    );
                }
                let [first, last] = self.own.ends(run);
                if !run.is_printing() && place == stretch.start {
                    (features.lost_ahead, features.also_lost_ahead) = self.lost_paths(first.from);
                }
                if !run.is_printing() && place + 1 == stretch.end {
                    (features.lost_behind, features.also_lost_behind) = self.lost_paths(last.end());
                }
                rows.push(RunRow {
                    lines: [first.line, last.line],
                    position_mm: middle.extend(first.z_mm.min(self.summary().z_mm)).into(),
                    length_mm: run.length_mm,
                    flow: run.flow(),
                    expected_flow,
                    features,
                });
            }
        }
        rows
    }

    fn describe_loops(&self, run: &Run, printing: [Option<&Range<usize>>; 2], features: &mut RunFeatures) {
        let [first, last] = self.own.ends(run);
        let meet = |a: Vec2, b: Vec2| closeness(a.distance(b), 0.4);
        let [before, after] = printing.map(|runs| Some(self.own.extent(runs?)));
        if let Some([start, end]) = before {
            (features.loop_before, features.ends_loop) = (meet(start, end), meet(start, last.end()));
        }
        if let Some([start, end]) = after {
            (features.loop_after, features.starts_loop) = (meet(start, end), meet(first.from, end));
        }
        if let (Some([start, _]), Some([_, end])) = (before, after) {
            features.loop_across = meet(start, end);
        }
    }

    fn layer_features(&self) -> RunFeatures {
        let summary = self.summary();
        let main_flows_mm: f32 = summary.flows.iter().take(4).map(|flow| flow.length_mm).sum();
        RunFeatures {
            is_first_layer: flag(summary.z_mm <= self.index.layers[0].z_mm + 0.01),
            is_last_layer: flag(self.layer + 1 == self.index.layers.len()),
            is_spiral: flag(self.is_spiral()),
            thickness_vs_file: contrast(
                self.norms.thicknesses_mm[self.layer].max(0.0),
                self.norms.thickness_mm.max(0.0),
            ),
            thickness_regularity: self.norms.thickness_share,
            layer_flow_variety: share_feature(1.0 - main_flows_mm / summary.printed_mm),
            ..RunFeatures::default()
        }
    }

    fn describe_path(&self, run: &Run, [before, after]: [Option<Flank>; 2], features: &mut RunFeatures) {
        let segments = self.own.segments();
        let [earlier, later] = self.continuations();
        let [first, last] = self.own.ends(run);
        features.is_printing = flag(run.is_printing());
        features.log_length = log_length(run.length_mm);
        features.log_moves = (run.segments.len() as f32).ln() / 4.0;
        features.straightness = (first.from.distance(last.end()) / run.length_mm).min(1.0);
        features.is_retracted = flag(first.retracted);
        features.is_lifted = flag(first.z_mm > self.summary().z_mm + 0.02);

        let joint = |neighbour: Option<&Segment>, own: &Segment| {
            neighbour.map_or((0.0, 0.0, 0.0), |neighbour| {
                let cosine = neighbour.direction.dot(own.direction);
                let collinear =
                    flag(cosine > 0.0) * closeness(neighbour.direction.perp_dot(own.direction), 0.02);
                (flag(neighbour.is_printing()), cosine, collinear)
            })
        };
        (features.joins_before, features.entry_cosine, features.entry_collinear) =
            joint(segments[..run.segments.start].last().or_else(|| earlier?.segments().last()), first);
        (features.joins_after, features.exit_cosine, features.exit_collinear) =
            joint(segments.get(run.segments.end).or_else(|| later?.segments().first()), last);

        let flank = |Flank { run: flank, near }: Flank, own: &Segment| {
            (
                near.direction.dot(own.direction),
                log_length(flank.length_mm),
                contrast(own.speed_mm_s, near.speed_mm_s),
            )
        };
        if let Some(before) = before {
            (features.cosine_to_before, features.log_length_before, features.speed_vs_before) =
                flank(before, first);
        }
        if let Some(after) = after {
            (features.cosine_to_after, features.log_length_after, features.speed_vs_after) =
                flank(after, last);
        }
        if let (Some(before), Some(after)) = (before, after) {
            features.flanks_match = closeness(contrast(before.run.flow(), after.run.flow()), 0.01);
        }
    }

    fn describe_flow(&self, run: &Run, [before, after]: [Option<&Run>; 2], features: &mut RunFeatures) {
        let (flow, summary) = (run.flow(), self.summary());
        features.flow_vs_before = before.map_or(0.0, |before| flow_contrast(flow, before.flow()));
        features.flow_vs_after = after.map_or(0.0, |after| flow_contrast(flow, after.flow()));
        features.flow_vs_layer = flow_contrast(flow, summary.flows[0].rate());

        features.flow_vs_file = flow_contrast(flow, self.norms.flow);

        let length_at_flow = |layer: &Layer| -> f32 {
            layer.flows.iter().filter(|known| known.matches(flow)).map(|known| known.length_mm).sum()
        };
        features.flow_share_in_layer =
            share_feature((length_at_flow(summary) - run.length_mm) / summary.printed_mm);
        let nearby = [-2, -1, 1, 2]
            .into_iter()
            .filter_map(|offset| self.index.layers.get(self.layer.checked_add_signed(offset)?));
        features.flow_share_nearby =
            share_feature(nearby.map(|layer| length_at_flow(layer) / layer.printed_mm).sum::<f32>() / 4.0);

        let width = width(flow, self.norms.thicknesses_mm[self.layer]);

        features.width_vs_file = flow_contrast(width, self.norms.width);
        let as_features = |(of_length, of_layers)| (share_feature(of_length), share_feature(of_layers));
        (features.width_share_in_file, features.width_layers_in_file) =
            as_features(self.norms.widths.near(width));
        (features.flow_share_in_file, features.flow_layers_in_file) =
            as_features(self.norms.flows.near(flow));
        features.flow_factor_vs_file =
            flow_contrast(self.own.ends(run)[0].flow_factor, self.norms.flow_factor);
        features.has_own_flow_factor = flag(features.flow_factor_vs_file.abs() > 0.06);
    }

    /// The first of the run's references that it differs from, or else its own flow.
    fn expected_flow(&self, run: &Run, [before, after]: [Option<&Run>; 2], features: &RunFeatures) -> f32 {
        const DIFFERENT: f32 = 0.1;
        let flow = run.flow();
        let undo = |stretched: f32| flow * (4.0 - stretched) / (4.0 + stretched);
        let references = [
            Some(flow * self.norms.flow_factor / self.own.ends(run)[0].flow_factor),
            before.filter(|_| features.flanks_match > 0.5).map(Run::flow),
            Some(undo(features.flow_vs_sides)),
            before.filter(|_| features.joins_before > 0.0).map(Run::flow),
            after.filter(|_| features.joins_after > 0.0).map(Run::flow),
            Some(undo(features.flow_vs_below)),
            Some(undo(features.flow_vs_above)),
            Some(self.norms.width * self.own.thickness_mm),
        ];
        references
            .into_iter()
            .flatten()
            .find(|&other| contrast(flow, other).abs() > DIFFERENT)
            .unwrap_or(flow)
    }
}

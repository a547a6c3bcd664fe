//! Looks closely at a printing run, for a reason in the geometry why its flow is what it is.
//!
//! A slicer narrows a line only where there is less room for it, so the filament for each square
//! millimetre stays the same. An edit of E leaves the room as it was.

use glam::Vec2;

use super::lattice::Lattice;
use crate::norms::width;
use crate::raster::SIDE_REACH_MM;
use crate::row::{
    Mean, closeness, contrast, features, flag, flow_contrast, log_count, log_length, median, mode,
};
use crate::runs::Run;
use crate::scene::Scene;
use crate::sheet::{Flank, Sheet};

const MM_PER_SAMPLE: f32 = 0.5;
const MAX_SAMPLES: usize = 12;
const RUNS_SEARCHED: usize = 12;
/// How far past its ends a run's surroundings are probed.
const BEYOND_MM: f32 = 0.5;
const SAME_FLOW: f32 = 0.006;

features! {
    /// `implied` is the flow that would fill the room between the lines beside the run.
    pub(super) struct BeadFeatures {
        /// Shares of the run with a line on at least one side, and on both.
        one_side_share,
        both_sides_share,
        /// Against what the side that fits better implies, the other side, and both together.
        vs_better_side,
        vs_worse_side,
        vs_implied,
        least_vs_implied,
        most_vs_implied,
        /// The same for the flow that prevails along the path.
        path_flow_vs_better_side,
        path_flow_vs_implied,
        log_width,
        fill_vs_nearby,
        /// How much the room changes along the run, and where it starts and ends.
        room_spread,
        room_step_at_start,
        room_step_at_end,
        /// Against exactly parallel lines at any distance, and how regular a hatch they make with the run.
        hatch_sides,
        vs_hatch,
        hatch_agrees,
        hatch_centredness,
        hatch_regularity,
        /// For the two sections below and the two above: the share of the run on the same track, and width against it.
        track_two_below,
        track_below,
        track_above,
        track_two_above,
        vs_two_below,
        vs_below,
        vs_above,
        vs_two_above,
        /// How alike the room is on the best of those tracks.
        stack_room_match,
        supported_share,
        /// Against the file's usual width, were the run as thick as its height over the material that it rests on.
        resting_width_vs_file,
        resting_thickness_vs_layer,
        /// The moves on either side.
        step_at_start,
        step_at_end,
        log_move_before,
        log_move_after,
        log_first_move,
        log_last_move,
        flank_flows_match,
        keeps_speed_at_start,
        keeps_speed_at_end,
        keeps_volume_rate,
        flow_spread,
        speed_spread,
        /// The printing runs just before and after: their main flow, its share, and how often flow steps.
        vs_path_flow,
        path_flow_share,
        path_step_rate,
        /// The lines nearby at the run's speed, which are mostly of its own kind.
        share_at_speed,
        vs_flow_at_speed,
        flow_at_speed_share,
        own_flow_at_speed_share,
        /// Other runs at exactly this flow: in the section, below it and above it.
        log_twins,
        log_twins_below,
        log_twins_above,
    }
}

impl Scene<'_> {
    pub(super) fn describe_bead(&self, place: usize) -> BeadFeatures {
        let run = &self.own.runs[place];
        let mut features = BeadFeatures::default();
        let path_flow = self.compare_path(place, &mut features);
        self.compare_room(run, path_flow, &mut features);
        self.compare_hatch(run, &mut features);
        self.compare_stack(run, &mut features);
        self.compare_ends(place, &mut features);
        self.compare_kind(run, &mut features);
        features
    }

    fn samples(&self, run: &Run) -> impl Iterator<Item = (usize, Vec2)> {
        self.own.points_on(run, ((run.length_mm / MM_PER_SAMPLE) as usize).clamp(2, MAX_SAMPLES))
    }

    /// Returns the flow that prevails along the path.
    fn compare_path(&self, place: usize, features: &mut BeadFeatures) -> f32 {
        let runs = &self.own.runs;
        let is_printing = |run: &&Run| run.is_printing();
        let before = runs[..place].iter().rev().take(RUNS_SEARCHED).take_while(is_printing);
        let others = before.chain(runs[place + 1..].iter().take(RUNS_SEARCHED).take_while(is_printing));
        let votes = others.clone().map(|run| (run.flow().ln(), run.length_mm));
        let Some((log_flow, share)) = mode(votes, 2.0 * SAME_FLOW) else {
            return self.summary().flows[0].rate();
        };
        let length_mm: f32 = others.clone().map(|run| run.length_mm).sum();
        features.vs_path_flow = flow_contrast(runs[place].flow(), log_flow.exp());
        features.path_flow_share = share;
        features.path_step_rate = log_length(length_mm / others.count() as f32);
        log_flow.exp()
    }

    fn compare_room(&self, run: &Run, path_flow: f32, features: &mut BeadFeatures) {
        let Some(fill) = self.fill() else { return };
        let flow = run.flow();
        features.log_width = (flow / fill / 0.42).max(0.05).ln();
        features.fill_vs_nearby = self.own.habits.counts.fill.map_or(0.0, |own| flow_contrast(own, fill));
        let [mut sides, mut better, mut worse, mut both, mut path_better, mut path_both] =
            [Mean::default(); 6];
        let (mut least, mut most) = (2.5_f32, -2.5_f32);
        for (place, point) in self.samples(run) {
            let lines = self.own.raster.cross_section(place, point).sides;
            let implied = lines
                .map(|line| line.map(|line| (2.0 * line.distance_mm * fill - line.flow).max(0.05 * flow)));
            let implied = implied.into_iter().flatten();
            let best_fit = |flow: f32| {
                implied
                    .clone()
                    .map(|implied| flow_contrast(flow, implied))
                    .min_by(|a, b| a.abs().total_cmp(&b.abs()))
            };
            sides.add(flag(best_fit(flow).is_some()));
            best_fit(flow).into_iter().for_each(|fit| better.add(fit));
            best_fit(path_flow).into_iter().for_each(|fit| path_better.add(fit));
            if let [left, right] = implied.collect::<Vec<_>>()[..] {
                let [left_fit, right_fit] = [left, right].map(|implied| flow_contrast(flow, implied));
                worse.add(if left_fit.abs() > right_fit.abs() { left_fit } else { right_fit });
                let fit = flow_contrast(flow, left.midpoint(right));
                (least, most) = (least.min(fit), most.max(fit));
                both.add(fit);
                path_both.add(flow_contrast(path_flow, left.midpoint(right)));
            }
        }
        (features.one_side_share, features.both_sides_share) = (sides.value(), both.count / sides.count);
        [features.vs_better_side, features.vs_worse_side, features.vs_implied] =
            [better, worse, both].map(Mean::value);
        (features.path_flow_vs_better_side, features.path_flow_vs_implied) =
            (path_better.value(), path_both.value());
        if both.count > 0.0 {
            (features.least_vs_implied, features.most_vs_implied) = (least, most);
        }
    }

    fn compare_hatch(&self, run: &Run, features: &mut BeadFeatures) {
        let Some((place, point)) = self.own.points_on(run, 1).next() else { return };
        let lattice = Lattice::at(&self.own.raster, point, self.own.segments()[place].direction);
        let flows: Vec<f32> = lattice.sides.into_iter().flatten().flatten().map(|line| line.flow).collect();
        features.hatch_sides = flows.len() as f32 / 4.0;
        if let Some((log_flow, share)) = mode(flows.iter().map(|flow| (flow.ln(), 1.0)), SAME_FLOW) {
            features.vs_hatch = flow_contrast(run.flow(), log_flow.exp());
            features.hatch_agrees = share * features.hatch_sides;
        }
        (features.hatch_centredness, features.hatch_regularity) =
            (lattice.centredness(), lattice.regularity()[1]);
    }

    fn compare_stack(&self, run: &Run, features: &mut BeadFeatures) {
        const SAME_TRACK_MM: f32 = 0.1;
        let mut levels = [Mean::default(); 4];
        let [mut supported, mut room_match] = [Mean::default(); 2];
        let mut heights_mm = Vec::new();
        let (mut least_mm, mut most_mm) = (f32::MAX, 0.0_f32);
        for (place, point) in self.samples(run) {
            let direction = self.own.segments()[place].direction;
            let own_room_mm = room_mm(self.own, point, direction);
            (least_mm, most_mm) = (least_mm.min(own_room_mm), most_mm.max(own_room_mm));
            let supports = self.supports(point, direction);
            supported.add(flag(supports[1].has_material));
            let rests_on = [1, 0]
                .into_iter()
                .find(|&level| supports[level].has_material)
                .and_then(|level| self.others[level]);
            heights_mm.extend(rests_on.map(|below| self.own.z_mm - below.z_mm).filter(|&mm| mm > 0.0));
            let mut best_match = 0.0_f32;
            for ((level, support), other) in levels.iter_mut().zip(supports).zip(self.others) {
                if let (Some(line), Some(other)) =
                    (support.parallel.filter(|line| line.distance_mm < SAME_TRACK_MM), other)
                {
                    level.add(flow_contrast(
                        run.flow() / self.own.thickness_mm,
                        line.flow / other.thickness_mm,
                    ));
                    best_match =
                        best_match.max(closeness(room_mm(other, point, direction) - own_room_mm, 0.01));
                }
            }
            room_match.add(best_match);
        }
        [features.track_two_below, features.track_below, features.track_above, features.track_two_above] =
            levels.map(|level| level.count / supported.count);
        [features.vs_two_below, features.vs_below, features.vs_above, features.vs_two_above] =
            levels.map(Mean::value);
        (features.supported_share, features.stack_room_match) = (supported.value(), room_match.value());
        let thickness_mm = median(&mut heights_mm).unwrap_or(self.own.thickness_mm);
        features.resting_width_vs_file = flow_contrast(width(run.flow(), thickness_mm), self.norms.width);
        features.resting_thickness_vs_layer = contrast(thickness_mm, self.own.thickness_mm);
        features.room_spread = (most_mm - least_mm).sqrt();
    }

    fn compare_ends(&self, place: usize, features: &mut BeadFeatures) {
        let run = &self.own.runs[place];
        let [first, last] = self.own.ends(run);
        let [before, after] = self.flanks(place);
        let room_step = |inside: Vec2, inward: Vec2, outside: Vec2, outward: Vec2| {
            (room_mm(self.own, inside, inward) - room_mm(self.own, outside, outward)).abs().sqrt()
        };
        let depth_mm = |length_mm: f32| BEYOND_MM.min(length_mm / 2.0);
        (features.log_first_move, features.log_last_move) =
            (log_length(first.length_mm), log_length(last.length_mm));
        if let Some(Flank { near, .. }) = before {
            features.step_at_start = flow_contrast(first.flow, near.flow);
            features.log_move_before = log_length(near.length_mm);
            features.keeps_speed_at_start = flag(first.speed_mm_s == near.speed_mm_s);
            let outside = near.at(near.length_mm - depth_mm(near.length_mm));
            features.room_step_at_start =
                room_step(first.at(depth_mm(first.length_mm)), first.direction, outside, near.direction);
            features.keeps_volume_rate =
                closeness(contrast(first.flow * first.speed_mm_s, near.flow * near.speed_mm_s), 0.02);
        }
        if let Some(Flank { near, .. }) = after {
            features.step_at_end = flow_contrast(last.flow, near.flow);
            features.log_move_after = log_length(near.length_mm);
            features.keeps_speed_at_end = flag(last.speed_mm_s == near.speed_mm_s);
            let inside = last.at(last.length_mm - depth_mm(last.length_mm));
            features.room_step_at_end =
                room_step(inside, last.direction, near.at(depth_mm(near.length_mm)), near.direction);
        }
        if let (Some(before), Some(after)) = (before, after) {
            features.flank_flows_match = closeness(contrast(before.run.flow(), after.run.flow()), 0.002);
        }
        let own = || self.samples(run).map(|(place, _)| &self.own.segments()[place]);
        let (flows, speeds) = (
            own().map(|line| (line.flow, run.flow())),
            own().map(|line| (line.speed_mm_s, first.speed_mm_s)),
        );
        features.flow_spread = 5.0 * spread(flows);
        features.speed_spread = spread(speeds);
    }

    fn compare_kind(&self, run: &Run, features: &mut BeadFeatures) {
        let (flow, speed_mm_s) = (run.flow(), self.own.ends(run)[0].speed_mm_s);
        let beads = self.sheets().flat_map(|sheet| {
            let scale = self.own.thickness_mm / sheet.thickness_mm;
            sheet.habits.beads.iter().map(move |bead| (bead.flow * scale, bead.speed_mm_s))
        });
        let at_speed = beads
            .clone()
            .filter(|&(_, other)| contrast(other, speed_mm_s).abs() < 0.02)
            .map(|(flow, _)| flow);
        let matching: Mean =
            at_speed.clone().map(|other| flag(contrast(other, flow).abs() < 2.0 * SAME_FLOW)).collect();
        features.share_at_speed = (matching.count / beads.count().max(1) as f32).sqrt();
        features.own_flow_at_speed_share = matching.value().sqrt();
        if let Some((log_flow, share)) =
            mode(at_speed.map(|flow| (flow.max(1e-9).ln(), 1.0)), 2.0 * SAME_FLOW)
        {
            (features.vs_flow_at_speed, features.flow_at_speed_share) =
                (flow_contrast(flow, log_flow.exp()), share);
        }

        let twins = |sheet: &Sheet| {
            let is_twin =
                |other: &&Run| (other.laid_mm - flow * other.length_mm).abs() < SAME_FLOW * other.laid_mm;
            sheet.runs.iter().filter(is_twin).count()
        };
        features.log_twins = log_count(twins(self.own).saturating_sub(1));
        let others = self.others.map(|other| other.map_or(0, twins));
        features.log_twins_below = log_count(others[0] + others[1]);
        features.log_twins_above = log_count(others[2] + others[3]);
    }
}

/// The distance between the lines on either side of a track. A missing one counts as just out of reach.
fn room_mm(sheet: &Sheet, point: Vec2, direction: Vec2) -> f32 {
    let sides = sheet.raster.sides(point, direction);
    sides.iter().map(|side| side.map_or(SIDE_REACH_MM, |side| side.distance_mm)).sum()
}

/// The root of the largest contrast in any pair.
fn spread(pairs: impl Iterator<Item = (f32, f32)>) -> f32 {
    pairs.map(|(a, b)| contrast(a, b).abs()).fold(0.0, f32::max).sqrt()
}

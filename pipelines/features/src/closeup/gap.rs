//! Looks closely at a travel, for signs that a line belongs where it goes.

use std::ops::Range;

use glam::Vec2;

use super::lattice::Lattice;
use crate::habits::Trip;
use crate::row::{Mean, closeness, contrast, features, flag, flow_contrast, log_count, log_length};
use crate::runs::Run;
use crate::scene::Scene;
use crate::sheet::{Flank, Sheet};
use crate::toolpath::Segment;

const MM_PER_SAMPLE: f32 = 0.3;
const MAX_SAMPLES: usize = 16;
const ROOM_REACH_MM: f32 = 1.25;
const USUAL_WIDTH_MM: f32 = 0.42;
const MOVES_SEARCHED: usize = 1_500;
const LEGS_SEARCHED: usize = 16;

features! {
    /// Distances in `room` are line widths.
    pub(super) struct GapFeatures {
        log_width,
        flank_flow_vs_layer,
        /// The share of the travel where a bead would fit, and the length of it.
        bare_share,
        log_bare_length,
        least_room,
        mean_room,
        /// The same to lines at another angle. A slicer breaks a line where it grazes a wall.
        least_oblique_room,
        mean_oblique_room,
        start_room,
        end_room,
        /// Exactly parallel lines, at any distance.
        sides_with_lines,
        log_nearest_line,
        log_farthest_line,
        nearest_line_vs_width,
        lines_match_flank,
        centredness,
        worse_regularity,
        better_regularity,
        /// Shares of the travel that are bare here and followed by a line in other layers, loosely and exactly.
        bare_over_track,
        bare_under_track,
        bare_on_exact_track,
        bare_between_material,
        /// The sections below and above that make the same travel.
        twins_below,
        twins_above,
        /// The moves on either side, and how exactly they and the travel make one line.
        log_move_before,
        log_move_after,
        entry_offset,
        exit_offset,
        flanks_in_line,
        flank_flows_match,
        flank_speeds_match,
        keeps_printing_speed,
        /// Unbroken printing on either side, and how nearly a path that starts before the travel returns after it.
        log_path_before,
        log_path_after,
        path_before_closes,
        path_after_closes,
        path_returns,
        log_legs_before,
        log_legs_after,
        log_trip_length,
        /// Of other trips nearby, the share at this speed; and of those about as long, the share that retract.
        speed_is_habit,
        retraction_habit,
        log_like_trips,
    }
}

impl Scene<'_> {
    pub(super) fn describe_gap(&self, place: usize) -> GapFeatures {
        let run = &self.own.runs[place];
        let flanks = self.flanks(place);
        let usual_flow = self.summary().flows[0].rate();
        let flow = flanks.into_iter().flatten().next().map_or(usual_flow, |flank| flank.run.flow());
        let width_mm = self.fill().map_or(USUAL_WIDTH_MM, |fill| (flow / fill).clamp(0.2, 1.2));
        let mut features = GapFeatures {
            log_width: (width_mm / USUAL_WIDTH_MM).ln(),
            flank_flow_vs_layer: flow_contrast(flow, usual_flow),
            ..GapFeatures::default()
        };
        self.measure_room(run, width_mm, &mut features);
        self.find_hatch(run, flow, width_mm, &mut features);
        self.find_twins(run, &mut features);
        self.measure_joints(run, flanks, &mut features);
        self.follow_paths(run, &mut features);
        self.compare_habits(place, &mut features);
        features
    }

    fn measure_room(&self, run: &Run, width_mm: f32, features: &mut GapFeatures) {
        // The lines that the travel joins, and short moves that lead up to them, are no obstacle.
        let joined = joined_moves(self.own, run);
        let room = |point: Vec2, direction: Vec2| {
            let mut nearest_mm = [ROOM_REACH_MM; 2];
            self.own.raster.around(point, ROOM_REACH_MM, |place, other| {
                if !joined.contains(&place) {
                    let distance_mm = other.offset_from(point).length();
                    let is_oblique = other.direction.perp_dot(direction).abs() > 0.03;
                    nearest_mm[0] = nearest_mm[0].min(distance_mm);
                    nearest_mm[1] = nearest_mm[1].min(if is_oblique { distance_mm } else { ROOM_REACH_MM });
                }
            });
            nearest_mm.map(|mm| (mm / width_mm).min(3.0) / 1.5)
        };
        let [first, last] = self.own.ends(run);
        features.start_room = room(first.from, first.direction)[0];
        features.end_room = room(last.end(), last.direction)[0];
        (features.least_room, features.least_oblique_room) = (2.0, 2.0);

        let samples = ((run.length_mm / MM_PER_SAMPLE) as usize).clamp(2, MAX_SAMPLES);
        let weight = 1.0 / samples as f32;
        for (place, point) in self.own.points_on(run, samples) {
            let direction = self.own.segments()[place].direction;
            let [any, oblique] = room(point, direction);
            features.least_room = features.least_room.min(any);
            features.least_oblique_room = features.least_oblique_room.min(oblique);
            features.mean_room += weight * any;
            features.mean_oblique_room += weight * oblique;
            if any < 0.45 {
                continue;
            }
            let supports = self.supports(point, direction);
            let tracks = supports.map(|support| support.parallel);
            features.bare_share += weight;
            features.bare_over_track += weight * flag(tracks[..2].iter().any(Option::is_some));
            features.bare_under_track += weight * flag(tracks[2..].iter().any(Option::is_some));
            features.bare_on_exact_track +=
                weight * flag(tracks.iter().flatten().any(|line| line.distance_mm < 0.01));
            features.bare_between_material +=
                weight * flag(supports[1].has_material && supports[2].has_material);
        }
        features.log_bare_length = log_length(features.bare_share * run.length_mm);
    }

    fn find_hatch(&self, run: &Run, flow: f32, width_mm: f32, features: &mut GapFeatures) {
        const SAMPLES: usize = 3;
        let weight = 1.0 / SAMPLES as f32;
        let [mut nearest, mut farthest] = [Mean::default(); 2];
        for (place, point) in self.own.points_on(run, SAMPLES) {
            let lattice = Lattice::at(&self.own.raster, point, self.own.segments()[place].direction);
            let distances = lattice.nearest().map(|line| line.distance_mm);
            features.sides_with_lines += weight * distances.clone().count() as f32 / 2.0;
            distances.clone().reduce(f32::min).into_iter().for_each(|mm| nearest.add(mm));
            distances.reduce(f32::max).into_iter().for_each(|mm| farthest.add(mm));
            let matching = lattice.nearest().filter(|line| contrast(line.flow, flow).abs() < 0.01);
            features.lines_match_flank += weight * matching.count() as f32 / 2.0;
            features.centredness += weight * lattice.centredness();
            let [worse, better] = lattice.regularity();
            features.worse_regularity += weight * worse;
            features.better_regularity += weight * better;
        }
        if nearest.count > 0.0 {
            features.log_nearest_line = log_length(nearest.value());
            features.log_farthest_line = log_length(farthest.value());
            features.nearest_line_vs_width = closeness(contrast(nearest.value(), width_mm), 0.1);
        }
    }

    fn find_twins(&self, run: &Run, features: &mut GapFeatures) {
        let [first, last] = self.own.ends(run);
        let (from, to) = (first.from, last.end());
        let twins = self.others.map(|other| {
            flag(other.is_some_and(|other| {
                other.runs.iter().filter(|twin| !twin.is_printing()).any(|twin| {
                    let [start, end] = other.ends(twin);
                    start.from.distance_squared(from) + end.end().distance_squared(to) < 0.1
                })
            }))
        });
        features.twins_below = twins[0].midpoint(twins[1]);
        features.twins_above = twins[2].midpoint(twins[3]);
    }

    fn measure_joints(&self, run: &Run, [before, after]: [Option<Flank>; 2], features: &mut GapFeatures) {
        let [first, last] = self.own.ends(run);
        // Ends are rounded to a few micrometres, which turns a short move by a large angle but moves it little.
        let in_line = |a: &Segment, b: &Segment| {
            let offset_mm = a.direction.perp_dot(b.direction) * a.length_mm.min(b.length_mm);
            flag(a.direction.dot(b.direction) > 0.9) * closeness(offset_mm, 0.004)
        };
        if let Some(Flank { near, .. }) = before {
            (features.log_move_before, features.entry_offset) =
                (log_length(near.length_mm), in_line(near, first));
        }
        if let Some(Flank { near, .. }) = after {
            (features.log_move_after, features.exit_offset) =
                (log_length(near.length_mm), in_line(near, last));
        }
        let speeds = [before, after].map(|flank| flank.map(|flank| flank.near.speed_mm_s));
        features.keeps_printing_speed = flag(speeds.contains(&Some(first.speed_mm_s)));
        if let (Some(Flank { near: before, .. }), Some(Flank { near: after, .. })) = (before, after) {
            features.flanks_in_line = in_line(before, after);
            features.flank_flows_match = closeness(contrast(before.flow, after.flow), 0.005);
            features.flank_speeds_match = flag(before.speed_mm_s == after.speed_mm_s);
        }
    }

    fn follow_paths(&self, run: &Run, features: &mut GapFeatures) {
        const PATHS: usize = 4;
        let segments = self.own.segments();
        let Range { start, end } = run.segments;
        let is_path = |moves: &&[Segment]| moves[0].is_printing();
        let same_kind = |a: &Segment, b: &Segment| a.is_printing() == b.is_printing();
        let earlier = segments[start.saturating_sub(MOVES_SEARCHED)..start].chunk_by(same_kind).rev();
        let earlier: Vec<_> = earlier.filter(is_path).take(PATHS).collect();
        let later = segments[end..segments.len().min(end + MOVES_SEARCHED)].chunk_by(same_kind);
        let later: Vec<_> = later.filter(is_path).take(PATHS).collect();

        let returns =
            |from: &[Segment], to: &[Segment]| closeness(from[0].from.distance(to[to.len() - 1].end()), 0.2);
        let describe = |path: Option<&&[Segment]>| {
            path.map_or((0.0, 0.0), |path| {
                (log_length(path.iter().map(|line| line.length_mm).sum()), returns(path, path))
            })
        };
        (features.log_path_before, features.path_before_closes) = describe(earlier.first());
        (features.log_path_after, features.path_after_closes) = describe(later.first());
        let pairs = earlier.iter().flat_map(|from| later.iter().map(move |to| returns(from, to)));
        features.path_returns = pairs.fold(0.0, f32::max);
    }

    fn compare_habits(&self, place: usize, features: &mut GapFeatures) {
        let runs = &self.own.runs;
        let is_leg = |run: &&Run| !run.is_printing();
        let legs_before = runs[..place].iter().rev().take(LEGS_SEARCHED).take_while(is_leg).count();
        let legs_after = runs[place + 1..].iter().take(LEGS_SEARCHED).take_while(is_leg).count();
        let trip = Trip::of(self.own, &runs[place - legs_before..=place + legs_after]);
        (features.log_legs_before, features.log_legs_after) = (log_count(legs_before), log_count(legs_after));
        features.log_trip_length = log_length(trip.length_mm);

        let speed_mm_s = self.own.ends(&runs[place])[0].speed_mm_s;
        let trips = self.sheets().flat_map(|sheet| &sheet.habits.trips);
        features.speed_is_habit =
            trips.clone().map(|other| flag(other.speed_mm_s == speed_mm_s)).collect::<Mean>().value();
        let alike = trips.filter(|other| contrast(other.length_mm, trip.length_mm).abs() < 0.5);
        let retracting: Mean = alike.map(|other| flag(other.is_retracted)).collect();
        features.retraction_habit = retracting.value();
        features.log_like_trips = log_count(retracting.count as usize);
    }
}

/// The travel's own moves, and those that lead up to it and on from it, within reach.
fn joined_moves(sheet: &Sheet, run: &Run) -> Range<usize> {
    let count = |moves: &mut dyn Iterator<Item = &Segment>| {
        let starts_mm = moves
            .take(LEGS_SEARCHED)
            .take_while(|line| line.is_printing())
            .scan(0.0, |passed_mm, line| Some(std::mem::replace(passed_mm, *passed_mm + line.length_mm)));
        starts_mm.take_while(|&mm| mm < ROOM_REACH_MM).count()
    };
    let Range { start, end } = run.segments;
    start - count(&mut sheet.segments()[..start].iter().rev())
        ..end + count(&mut sheet.segments()[end..].iter())
}

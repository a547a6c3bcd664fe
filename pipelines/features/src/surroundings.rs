//! The features of a run that come from probing the layers at and around it.

use glam::Vec2;

use crate::RunFeatures;
use crate::raster::{CLEARANCE_REACH_MM, SIDE_REACH_MM};
use crate::row::{closeness, flag, flow_contrast, share_feature};
use crate::runs::Run;
use crate::scene::Scene;
use crate::sheet::Sheet;
use crate::toolpath::Directions;

const MAX_SAMPLES: usize = 4;
const MM_PER_SAMPLE: f32 = 1.2;

impl Scene<'_> {
    /// Probes the layers at a few points along the run, and returns the middle one.
    pub(crate) fn describe_surroundings(
        &self,
        run: &Run,
        directions: &Directions,
        features: &mut RunFeatures,
    ) -> Vec2 {
        let samples = ((run.length_mm / MM_PER_SAMPLE) as usize + 1).min(MAX_SAMPLES);
        let (weight, flow) = (1.0 / samples as f32, run.flow());
        let matches = |other: f32| flag((other - flow).abs() < 0.02 * flow);
        let [mut sides, mut below, mut above] = [NearestFlow::to(flow); 3];
        let mut tracks = [0.0; 4];
        let mut middle = Vec2::ZERO;

        for (sample, (place, point)) in self.own.points_on(run, samples).enumerate() {
            let direction = self.own.segments()[place].direction;
            if sample == samples / 2 {
                middle = point;
            }
            features.direction_share += weight * share_feature(directions.share(direction));

            let across = self.own.raster.cross_section(place, point);
            let [left_mm, right_mm] =
                across.sides.map(|side| side.map_or(SIDE_REACH_MM, |side| side.distance_mm));
            features.on_track += weight * flag(across.is_on_track);
            features.crossed += weight * flag(across.is_crossed);
            features.flanked += weight * flag(across.sides.iter().all(Option::is_some));
            features.nearer_side += weight * left_mm.min(right_mm);
            features.farther_side += weight * left_mm.max(right_mm);
            let side_flows = across.sides.into_iter().flatten().map(|side| side.flow);
            features.flow_matches_side += weight * side_flows.clone().map(matches).fold(0.0, f32::max);
            side_flows.for_each(|side_flow| sides.offer(side_flow));

            let supports = self.supports(point, direction);
            features.material_below += weight * flag(supports[1].has_material);
            features.material_above += weight * flag(supports[2].has_material);
            let (mut fit, mut stack_matches) = (0.0_f32, 0.0_f32);
            for (level, line) in
                supports.iter().enumerate().filter_map(|(level, found)| Some((level, found.parallel?)))
            {
                tracks[level] += weight;
                fit = fit.max(closeness(line.distance_mm, 0.02));
                stack_matches = stack_matches.max(matches(line.flow));
                if level < 2 { &mut below } else { &mut above }.offer(line.flow);
            }
            features.track_fit += weight * fit;
            features.flow_matches_stack += weight * stack_matches;
        }

        [features.track_two_below, features.track_below, features.track_above, features.track_two_above] =
            tracks;
        if run.is_printing() {
            [features.flow_vs_sides, features.flow_vs_below, features.flow_vs_above] = [sides, below, above]
                .map(|nearest| nearest.other.map_or(0.0, |other| flow_contrast(flow, other)));
        } else {
            let [first, last] = self.own.ends(run);
            features.start_clearance =
                self.own.raster.clearance_mm(first.from, first.direction) / CLEARANCE_REACH_MM;
            features.end_clearance =
                self.own.raster.clearance_mm(last.end(), last.direction) / CLEARANCE_REACH_MM;
        }
        middle
    }

    /// Lines that were deleted, and not just muted, lie off the travel that replaced them.
    pub(crate) fn describe_absence(
        &self,
        travel: &Run,
        [before, after]: [Option<&Run>; 2],
        features: &mut RunFeatures,
    ) {
        const ONWARD_MM: [f32; 2] = [0.6, 1.2];
        const INWARD_MM: f32 = 1.2;
        let [first, last] = self.own.ends(travel);
        let onward = |from: Vec2, direction: Vec2| {
            ONWARD_MM.iter().map(|&mm| self.absence(from + direction * mm, direction).0).sum::<f32>() / 2.0
        };
        if let Some(after) = after.filter(|after| after.segments.start == travel.segments.end) {
            features.missing_behind = onward(last.end(), -self.own.ends(after)[0].direction);
        }
        let Some(before) = before.filter(|before| before.segments.end == travel.segments.start) else {
            return;
        };
        features.missing_ahead = onward(first.from, self.own.ends(before)[1].direction);

        // A hatch often ends with a short link along its edge, so the longer of the last two moves gives its direction.
        let last_two = &self.own.segments()
            [before.segments.start.max(before.segments.end.saturating_sub(2))..before.segments.end];
        let Some(hatch) = last_two
            .iter()
            .filter(|line| line.is_printing())
            .max_by(|a, b| a.length_mm.total_cmp(&b.length_mm))
        else {
            return;
        };
        let inward = -hatch.direction * INWARD_MM.min(hatch.length_mm / 2.0);
        for share in [1.0 / 3.0, 0.5, 2.0 / 3.0] {
            let (missing, hole) = self.absence(first.from.lerp(last.end(), share) + inward, hatch.direction);
            features.missing_beside = features.missing_beside.max(missing);
            features.hole_beside += hole / 3.0;
        }
    }

    /// The most and the second most of what other layers print on from `point` that is missing here.
    pub(crate) fn lost_paths(&self, point: Vec2) -> (f32, f32) {
        let mut lost = self.others.map(|other| other.map_or(0.0, |other| self.lost_from(other, point)));
        lost.sort_by(|a, b| b.total_cmp(a));
        (lost[0], lost[1])
    }

    /// Follows the line of `other` that passes `point`, each way, and gives the longer share that is bare here.
    fn lost_from(&self, other: &Sheet, point: Vec2) -> f32 {
        const STEPS: usize = 8;
        const FOLLOWED_MM: f32 = 5.6;
        const MOVES_SEARCHED: usize = 100;
        let mut nearest = None::<(usize, f32)>;
        other.raster.next_to(point, |place, line| {
            let distance_mm = line.offset_from(point).length();
            if distance_mm < nearest.map_or(0.25, |(_, known_mm)| known_mm) {
                nearest = Some((place, distance_mm));
            }
        });
        let Some((start, _)) = nearest else { return 0.0 };
        let segments = other.segments();
        let lost_steps = |stride_mm: f32| {
            let (mut place, mut along_mm) =
                (start, (point - segments[start].from).dot(segments[start].direction));
            let onward = std::iter::from_fn(|| {
                along_mm += stride_mm;
                while !(0.0..=segments[place].length_mm).contains(&along_mm) {
                    let next = if along_mm > 0.0 { place + 1 } else { place.checked_sub(1)? };
                    let line = segments
                        .get(next)
                        .filter(|line| line.is_printing() && next.abs_diff(start) < MOVES_SEARCHED)?;
                    along_mm += if next > place { -segments[place].length_mm } else { line.length_mm };
                    place = next;
                }
                Some((segments[place].at(along_mm), segments[place].direction))
            });
            let is_bare = |&(point, direction): &(Vec2, Vec2)| {
                self.own.raster.support(point, direction).parallel.is_none()
            };
            onward.take(STEPS).take_while(is_bare).count()
        };
        let stride_mm = FOLLOWED_MM / STEPS as f32;
        (lost_steps(stride_mm).max(lost_steps(-stride_mm)) as f32 / STEPS as f32).sqrt()
    }

    /// Zeros if this layer has material at `point`. Else the share of the other layers that have a line along
    /// `direction` there, and whether there is material both below and above.
    fn absence(&self, point: Vec2, direction: Vec2) -> (f32, f32) {
        if self.own.raster.support(point, direction).has_material {
            return (0.0, 0.0);
        }
        let supports = self.supports(point, direction);
        let lines = supports.iter().filter(|support| support.parallel.is_some()).count();
        (lines as f32 / 4.0, flag(supports[1].has_material && supports[2].has_material))
    }
}

/// Of the flows offered, the one most like a run's own: a run is ordinary if anything near it is like it.
#[derive(Clone, Copy)]
struct NearestFlow {
    own: f32,
    other: Option<f32>,
}

impl NearestFlow {
    fn to(own: f32) -> Self {
        Self { own, other: None }
    }

    #[inline]
    fn offer(&mut self, flow: f32) {
        if self.other.is_none_or(|known| (flow - self.own).abs() < (known - self.own).abs()) {
            self.other = Some(flow);
        }
    }
}

//! The second defence: dummy moves at printing speed, made retracted, lifted and if possible beside the part.

use std::f32::consts::TAU;

use fastrand::Rng;
use glam::{DVec3, Vec2, Vec3Swizzles};

use super::area::Area;
use super::course::{Break, Course, Stance};
use super::style::Style;
use super::survey::{Retraction, Survey};

/// The lower is for the last layers, where the file may go no higher.
const LIFTS_MM: [f32; 2] = [0.6, 0.4];
/// The least space between the nozzle and anything printed.
const CLEARANCE_MM: f32 = 0.3;
/// Firmwares hold Z to about this, so asking for more would only make the estimate wrong.
const LIFT_FEED: f64 = 600.0;
const SHORTEST_LEG_MM: f32 = 1.5;
const LEG_S: f32 = 0.8;
const MOST_LEGS: usize = 24;
const TRIES: usize = 24;

pub struct Detour {
    pub lines: Vec<Vec<u8>>,
    pub dummy_moves: u64,
    pub is_above_part: bool,
    pub is_retracted: bool,
}

/// The space for one detour.
struct Space<'a> {
    survey: &'a Survey,
    course: &'a Course,
    area: &'a Area,
    z_mm: f32,
}

/// Points on the bed, each with the feed rate to reach it at.
type Route = Vec<(Vec2, f64)>;

impl Detour {
    /// A detour of about `duration_s` that ends as the machine now stands, if there is room for one.
    pub fn plan(
        survey: &Survey,
        course: &Course,
        place: Break,
        duration_s: f32,
        random: &mut Rng,
    ) -> Option<Self> {
        let stance = &course.stance;
        let tool = survey.tools.get(&stance.tool)?;
        let lift_mm = LIFTS_MM.into_iter().find(|mm| stance.nozzle.z + mm <= survey.ceiling_mm + 1e-4)?;
        let z_mm = stance.nozzle.z + lift_mm;
        // Beside a taller object, only the slicer knows where the hot end and the gantry fit.
        let is_hemmed_in = course.top_mm > z_mm - CLEARANCE_MM;
        let space =
            Space { survey, course, area: if is_hemmed_in { &course.object } else { &tool.area }, z_mm };

        let beside = space.beside_part(duration_s, random);
        let is_above_part = beside.is_none();
        let route = beside.or_else(|| space.above_part(duration_s, random))?;
        let retraction = tool.retraction.filter(|_| place != Break::Retracted);
        Some(Self {
            lines: write(&survey.style, stance, retraction, lift_mm, &route),
            dummy_moves: route.len() as u64 - if is_above_part { 0 } else { 2 },
            is_above_part,
            is_retracted: place == Break::Retracted || retraction.is_some(),
        })
    }
}

impl Space<'_> {
    fn beside_part(&self, duration_s: f32, random: &mut Rng) -> Option<Route> {
        let (home, (feed, speed_mm_s)) = (self.course.stance.nozzle.xy(), self.course.printing);
        let travel_feed = self.survey.travel_feed.unwrap_or(feed);
        let travel_mm_s = speed_mm_s * (travel_feed / feed) as f32;
        let is_bare = |from, to| self.survey.footprint.is_bare_along(from, to);
        (1..=4 * TRIES).find_map(|attempt| {
            let distance_mm = (4.0 + attempt as f32).min(duration_s * travel_mm_s / 4.0);
            let start = home + Vec2::from_angle(TAU * random.f32()) * distance_mm;
            if !is_bare(start, start) || !self.is_open(home, start) {
                return None;
            }
            let legs = self.wander(start, duration_s - 2.0 * distance_mm / travel_mm_s, is_bare, random)?;
            Some([vec![(start, travel_feed)], legs, vec![(home, travel_feed)]].concat())
        })
    }

    fn above_part(&self, duration_s: f32, random: &mut Rng) -> Option<Route> {
        let home = self.course.stance.nozzle.xy();
        let mut legs = self.wander(home, 0.75 * duration_s, |_, _| true, random)?;
        legs.push((home, self.course.printing.0));
        Some(legs)
    }

    /// Random legs at about the printing speed. They end where the way home is clear.
    fn wander(
        &self,
        mut from: Vec2,
        duration_s: f32,
        is_allowed: impl Fn(Vec2, Vec2) -> bool,
        random: &mut Rng,
    ) -> Option<Route> {
        let (home, (feed, speed_mm_s)) = (self.course.stance.nozzle.xy(), self.course.printing);
        let (mut legs, mut left_s) = (Route::new(), duration_s);
        while legs.len() < MOST_LEGS {
            let factor = 0.85 + 0.15 * random.f32();
            let wanted_mm =
                left_s.min(LEG_S.max(duration_s / 8.0) * (0.5 + random.f32())) * speed_mm_s * factor;
            let lengths_mm = (0..TRIES).map(|attempt| wanted_mm * 0.88_f32.powi(attempt as i32));
            let mut ends = (lengths_mm.take_while(|&mm| mm >= SHORTEST_LEG_MM))
                .map(|mm| from + Vec2::from_angle(TAU * random.f32()) * mm);
            let Some(to) =
                ends.find(|&to| self.is_open(from, to) && is_allowed(from, to) && self.is_clear(to, home))
            else {
                break;
            };
            left_s -= from.distance(to) / (speed_mm_s * factor);
            legs.push((to, (feed * f64::from(factor)).ceil()));
            from = to;
        }
        (left_s < 0.6 * duration_s && !legs.is_empty()).then_some(legs)
    }

    fn is_open(&self, from: Vec2, to: Vec2) -> bool {
        self.area.contains(to) && self.is_clear(from, to)
    }

    fn is_clear(&self, from: Vec2, to: Vec2) -> bool {
        self.course.relief.height_along(from, to) <= self.z_mm - CLEARANCE_MM
    }
}

fn write(
    style: &Style,
    stance: &Stance,
    retraction: Option<Retraction>,
    lift_mm: f32,
    route: &Route,
) -> Vec<Vec<u8>> {
    let mut lines = Vec::new();
    // Offsets from the start are rounded, and not steps, so that relative moves add up to exactly nothing.
    let mut offset = DVec3::ZERO;
    let mut go = |to: DVec3, axes: &[u8], feed: f64| {
        let values = if stance.is_relative { to - offset } else { stance.position + to };
        offset = to;
        let words: Vec<_> = axes.iter().map(|&axis| (axis, values[usize::from(axis - b'X')])).collect();
        lines.push(style.line(&words, Some(feed)));
    };
    let lift = style.round(b'Z', lift_mm);
    go(DVec3::new(0.0, 0.0, lift), b"Z", LIFT_FEED);
    for &(point, feed) in route {
        let Vec2 { x, y } = point - stance.nozzle.xy();
        go(DVec3::new(style.round(b'X', x), style.round(b'Y', y), lift), b"XY", feed);
    }
    go(DVec3::ZERO, b"Z", LIFT_FEED);

    let [retract, restore] = match retraction {
        None => return lines,
        Some(Retraction::Firmware) => [b"G10".to_vec(), b"G11".to_vec()],
        Some(Retraction::Extruder { length, feed }) => {
            let values = if stance.is_relative_e { [-length, length] } else { [stance.e - length, stance.e] };
            values.map(|e| style.line(&[(b'E', e)], Some(feed)))
        }
    };
    [vec![retract], lines, vec![restore]].concat()
}

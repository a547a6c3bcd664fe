//! The first defence: printing speeds that keep changing.

use fastrand::Rng;
use glam::{Vec2, Vec3Swizzles};
use layerguard_gcode::Move;

use super::survey::Tool;

/// However much time there is to spend, a speed stays within this factor of the slicer's.
const WIDEST_FACTOR: f32 = 1.3;
const SHORTEST_HOLD_S: f32 = 0.4;
/// A change of speed can leave a mark, so it waits this long for a corner or the end of a line.
const CORNER_WAIT_S: f32 = 3.0;
const CORNER_COSINE: f32 = 0.85;

pub struct Pace {
    random: Rng,
    widest: f32,
    /// Where the speed lies between the slowest and the fastest, from 0 to 1.
    level: f32,
    factor: f32,
    hold_s: f32,
    /// The time lost in the layers that must keep theirs.
    lag_s: f32,
    /// The last printing move's end, heading and speed in the original.
    last: (Vec2, Vec2, f32),
}

impl Pace {
    /// No move is slowed by more than `added_share` of its time, so speeds alone never overrun the budget.
    pub fn new(random: Rng, added_share: f64) -> Self {
        let widest = WIDEST_FACTOR.min(1.0 + added_share as f32);
        Self {
            random,
            widest,
            level: 0.0,
            factor: 1.0,
            hold_s: -CORNER_WAIT_S,
            lag_s: 0.0,
            last: Default::default(),
        }
    }

    /// The feed rate for a printing line that has `feed` in the original. It rises only as far as `tool` is seen to
    /// go elsewhere, and not at all without one. With `slack_s`, the print stays that close to its schedule.
    pub fn feed(&mut self, moves: &[Move], feed: f64, tool: Option<&Tool>, slack_s: Option<f32>) -> f64 {
        let (first, last) = (&moves[0], &moves[moves.len() - 1]);
        let heading = |step: &Move| (step.to - step.from).xy().normalize_or_zero();
        let (end, last_heading, last_speed) = self.last;
        let is_break = first.from.xy() != end || heading(first).dot(last_heading) < CORNER_COSINE;
        let is_due = self.hold_s <= if is_break { 0.0 } else { -CORNER_WAIT_S };
        if is_due {
            (self.level, self.hold_s) =
                (self.random.f32(), SHORTEST_HOLD_S * (1.0 + 3.0 * self.random.f32()));
        }

        let headroom =
            |tool: &Tool| tool.top_speed_mm_s.min(tool.top_flow_mm_s / last.flow()) / last.speed_mm_s;
        let fastest = tool.map_or(1.0, headroom).clamp(1.0, self.widest);
        if is_due || first.speed_mm_s != last_speed || self.factor > fastest {
            // Slowing that no hurrying makes up for takes time from the dummy moves, which mislead more.
            let slowest = 1.0 / fastest.max(self.widest.sqrt());
            self.factor = slowest * (fastest / slowest).powf(self.level);
        }
        let duration_s: f32 = moves.iter().map(Move::duration_s).sum();
        if let Some(slack_s) = slack_s {
            let lost_s = duration_s / self.factor - duration_s;
            let allowed_s = lost_s.clamp((-slack_s - self.lag_s).min(0.0), (slack_s - self.lag_s).max(0.0));
            if allowed_s != lost_s {
                (self.factor, self.hold_s) = (duration_s / (duration_s + allowed_s), -CORNER_WAIT_S);
            }
            self.lag_s += allowed_s;
        }
        self.hold_s -= duration_s;
        self.last = (last.to.xy(), heading(last), last.speed_mm_s);

        // Rounding towards the slicer's own rate keeps within both limits.
        let exact = feed * f64::from(self.factor);
        if exact < feed { exact.ceil().min(feed) } else { exact.floor().max(feed) }
    }
}

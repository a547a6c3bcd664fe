//! Names what lies between the stretches in which a recording follows its file.

use std::ops::Range;

use super::{Following, Gap, GapKind};
use crate::Observation;
use crate::alignment::{Point, Script, frames_to_find};
use crate::motion::Step;

/// Timing that is out by less than this is no departure.
const SLACK_S: f64 = 2.0;
/// A door or a cough can hide the printer for this long.
const HIDDEN_S: f64 = 4.0;
/// End code may move for this much longer than the file shows, because of homing and macros.
const END_CODE_S: f64 = 60.0;
/// Evidence is counted over this many points, about 20 s, and must reach this much for each frame.
const WINDOW: usize = 25;
const LEAST_EVIDENCE: f64 = 0.05;

/// A gap, in frames and in the script's time.
struct Found {
    kind: GapKind,
    frames: Range<usize>,
    script_s: Range<f64>,
}

struct Finder<'a> {
    script: &'a Script<'a>,
    following: &'a Following,
    frames: usize,
}

/// Also returns the share of the script that lies in no gap.
pub fn find(script: &Script, following: &Following, observation: &Observation) -> (Vec<Gap>, f64) {
    let finder = Finder { script, following, frames: observation.frames() };
    let stretches = &following.stretches;
    let mut found = Vec::new();
    if let (Some(first), Some(last)) = (stretches.first(), stretches.last()) {
        found.extend(finder.before(first.first()));
        found.extend(
            stretches.array_windows().filter_map(|[from, to]| finder.between(from.last(), to.first())),
        );
        found.extend(stretches.iter().flat_map(|stretch| finder.faint(&stretch.0)));
        found.extend(finder.after(last.last()));
    } else {
        found.push(Found {
            kind: GapKind::Different,
            frames: 0..finder.frames,
            script_s: script.times_s.clone(),
        });
    }
    found.sort_by_key(|gap| gap.frames.start);
    found.dedup_by(|next, gap| {
        let goes_on = next.kind == gap.kind && next.frames.start <= gap.frames.end;
        if goes_on {
            (gap.frames.end, gap.script_s.end) = (next.frames.end, next.script_s.end.max(gap.script_s.end));
        }
        goes_on
    });

    let mut missing: Vec<&Range<f64>> = found.iter().map(|gap| &gap.script_s).collect();
    missing.sort_by(|a, b| a.start.total_cmp(&b.start));
    let (missing_s, _) = missing.iter().fold((0.0, script.times_s.start), |(sum_s, reached_s), gap| {
        (sum_s + (gap.end - gap.start.max(reached_s)).max(0.0), gap.end.max(reached_s))
    });
    let confirmed = 1.0 - missing_s / (script.times_s.end - script.times_s.start);
    (found.iter().map(|gap| finder.locate(gap, observation)).collect(), confirmed.max(0.0))
}

impl Finder<'_> {
    fn seconds(&self, frames: usize) -> f64 {
        frames as f64 * self.script.frame_s
    }

    fn running_s(&self, frames: &Range<usize>) -> f64 {
        self.seconds(self.following.running(frames.clone()))
    }

    /// Moves that are missing were skipped, unless the printer was busy for a good part of their time.
    fn missing(&self, frames: Range<usize>, script_s: Range<f64>) -> Found {
        let was_busy = self.running_s(&frames) > SLACK_S + 0.4 * (script_s.end - script_s.start);
        Found { kind: if was_busy { GapKind::Different } else { GapKind::Skipped }, frames, script_s }
    }

    fn before(&self, first: Point) -> Option<Found> {
        let (frames, script_s) = (0..first.frame, self.script.times_s.start..first.script_s);
        if script_s.end - script_s.start <= SLACK_S {
            return None;
        }
        let lead_s = self.seconds(first.frame);
        let was_under_way = lead_s - self.running_s(&frames) < SLACK_S
            && lead_s < 2.0 * HIDDEN_S + self.seconds(frames_to_find(self.script));
        Some(if was_under_way {
            Found { kind: GapKind::NotRecorded, frames, script_s }
        } else {
            self.missing(frames, script_s)
        })
    }

    fn between(&self, left: Point, joined: Point) -> Option<Found> {
        let frames = left.frame..joined.frame;
        let (away_s, jump_s) = (self.seconds(frames.len()), joined.script_s - left.script_s);
        let here = left.script_s..left.script_s;
        let (kept_time, was_quiet) =
            ((jump_s - away_s).abs() < SLACK_S, self.running_s(&frames) < away_s / 2.0);
        match jump_s {
            _ if kept_time && away_s < HIDDEN_S => None,
            // At some speeds a motor is all but silent.
            _ if kept_time && was_quiet => {
                Some(Found { kind: GapKind::TooFaint, frames, script_s: left.script_s..joined.script_s })
            }
            SLACK_S.. => Some(self.missing(frames, left.script_s..joined.script_s)),
            _ if jump_s < -SLACK_S => {
                Some(Found { kind: GapKind::Repeated, frames, script_s: joined.script_s..left.script_s })
            }
            _ if was_quiet => Some(Found { kind: GapKind::Paused, frames, script_s: here }),
            _ => Some(Found { kind: GapKind::Extra, frames, script_s: here }),
        }
    }

    fn after(&self, last: Point) -> Option<Found> {
        let (frames, script_s) = (last.frame..self.frames, last.script_s..self.script.times_s.end);
        if script_s.end - script_s.start <= SLACK_S {
            let end_code_s = self.script.timeline.duration_s() - script_s.end + END_CODE_S;
            return (self.running_s(&frames) > end_code_s).then_some(Found {
                kind: GapKind::Extra,
                frames,
                script_s,
            });
        }
        let is_cut_off = self.seconds(frames.len()) < SLACK_S;
        Some(if is_cut_off {
            Found { kind: GapKind::NotRecorded, frames, script_s }
        } else {
            self.missing(frames, script_s)
        })
    }

    /// The search stays on the script where nothing speaks against it. That is not yet a match.
    fn faint(&self, points: &[Point]) -> Vec<Found> {
        let window = |first: usize| {
            let (from, to) = (points[first], points[(first + WINDOW).min(points.len() - 1)]);
            let is_printing = |point: &&Point| self.script.timeline.at(point.script_s).step.is_printing;
            let is_faint = points[first..].iter().take(WINDOW).filter(is_printing).count() > WINDOW / 2
                && to.score - from.score < LEAST_EVIDENCE * (to.frame - from.frame) as f64;
            let (frames, script_s) = (from.frame..to.frame, from.script_s..to.script_s);
            is_faint.then_some(Found { kind: GapKind::TooFaint, frames, script_s })
        };
        (0..points.len()).step_by(WINDOW).filter_map(window).collect()
    }

    fn locate(&self, gap: &Found, observation: &Observation) -> Gap {
        // A gap's edges are good to a frame or two, and should not spill into the layers beside it.
        let inset_s = (2.0 * self.script.frame_s).min((gap.script_s.end - gap.script_s.start) / 2.0);
        let steps = [gap.script_s.start + inset_s, gap.script_s.end - inset_s]
            .map(|at_s| self.script.timeline.at(at_s).step);
        let last_layer = self.script.timeline.steps().iter().rev().find_map(|step| step.layer);
        let layer = |step: &Step| {
            step.layer.or(last_layer.filter(|_| gap.script_s.start > self.script.times_s.start))
        };
        Gap {
            kind: gap.kind,
            layers: steps.map(|step| layer(step).unwrap_or(0)),
            lines: steps.map(|step| step.line),
            recording_s: [gap.frames.start, gap.frames.end]
                .map(|frame| (10.0 * observation.time_s(frame)).round() / 10.0),
        }
    }
}

//! Follows a recording through a file, though the printer's timing is not the plan's.
//!
//! This is a Viterbi search in a beam. It may leave the script at a price, and join it again anywhere, so the
//! result is the stretches that agree. Work for each frame is bounded, whatever the length of the print.

mod script;
mod trail;

pub use script::{PLACES_PER_FRAME, Script};

use self::script::Timing;
use self::trail::{Mark, Trail};

/// Prices, in the log likelihoods that a [`Judge`] gives.
const LEAVING: f64 = 20.0;
const JOINING_NEAR: f64 = 10.0;
const JOINING_ANYWHERE: f64 = 16.0;
const BEAM: f64 = 50.0;
/// A way that has joined must take the lead within this many frames. Else a layer that fits only a little better than
/// its like would repay any price in the end.
const PATIENCE: usize = 100;
const MAX_FOLLOWERS: usize = 300;
const PLACES_TRIED_WHEN_LOST: usize = 1000;
const LAYERS_TRIED: usize = 4;
const FRAMES_PER_MARK: usize = 4;
/// The most places that one frame may advance.
const LONGEST_ADVANCE: usize = 6;

pub trait Judge {
    /// Turns to the next frame.
    fn listen(&mut self, frame: usize);
    /// Positive if the frame is more like the script at `place` than like anything else.
    fn score(&self, place: usize) -> f32;
}

/// A moment of the recording, and where in the script it lies.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub frame: usize,
    pub script_s: f64,
    /// The evidence gathered so far.
    pub score: f64,
}

/// Frames that follow the script without a break. Never empty.
#[derive(Clone, Debug)]
pub struct Stretch(pub Vec<Point>);

#[derive(Clone)]
struct Follower {
    /// The frame at which its stretch begins.
    joined: usize,
    place: usize,
    score: f64,
    trail: Trail,
}

/// The best account of the frames so far that ends away from the script.
struct Stray {
    /// The frame and place of its leaving.
    left_at: (usize, usize),
    score: f64,
    trail: Trail,
}

impl Stretch {
    pub fn first(&self) -> Point {
        self.0[0]
    }

    pub fn last(&self) -> Point {
        self.0[self.0.len() - 1]
    }

    /// Each frame but the last, with the script's times at its start and end.
    pub fn frames(&self) -> impl Iterator<Item = (usize, [f64; 2])> {
        self.0.array_windows().flat_map(|&[from, to]| {
            let pace_s = (to.script_s - from.script_s) / (to.frame - from.frame).max(1) as f64;
            let time_s = move |frame: usize| from.script_s + pace_s * (frame - from.frame) as f64;
            (from.frame..to.frame).map(move |frame| (frame, [time_s(frame), time_s(frame + 1)]))
        })
    }
}

impl Follower {
    fn marked(&self, frame: usize, is_first: bool) -> Trail {
        self.trail.with(Mark { frame, place: self.place, score: self.score, is_first })
    }
}

impl Stray {
    /// Where to try joining, and at what price.
    fn entries(&self, script: &Script, frame: usize, is_lost: bool) -> Vec<(usize, f64)> {
        let (left_frame, left) = self.left_at;
        if script.is_unbroken {
            return Vec::from_iter((left == 0).then_some((0, 0.0)));
        }
        let next_layer = script.layer_starts.partition_point(|&start| start <= left);
        let layers = script.layer_starts.iter().skip(next_layer.saturating_sub(2)).take(LAYERS_TRIED + 2);
        let near = layers.copied().chain([left, left + (frame - left_frame) * PLACES_PER_FRAME]);
        let mut entries: Vec<_> = near.map(|place| (place, JOINING_NEAR)).collect();
        if is_lost {
            // An odd stride never keeps step with the print, so every place gets its turn.
            let stride = script.places().div_ceil(PLACES_TRIED_WHEN_LOST) | 1;
            entries.extend((0..script.places()).step_by(stride).map(|place| (place, JOINING_ANYWHERE)));
        }
        // To begin anywhere but at the start is a departure too, and so is to go on after the end.
        let departs =
            |place: usize| if self.trail.is_empty() { place > 0 } else { left + 1 == script.places() };
        entries.iter_mut().filter(|(place, _)| departs(*place)).for_each(|(_, price)| *price += LEAVING);
        entries.retain(|&(place, _)| place < script.places());
        entries
    }
}

/// How many frames it can take to find a recording's place in the middle of `script`.
pub fn frames_to_find(script: &Script) -> usize {
    script.places().div_ceil(PLACES_TRIED_WHEN_LOST)
}

/// The best way to each place that the next frame can begin at.
struct Arrivals {
    list: Vec<Arrival>,
    /// For each place, where in `list` it was last put.
    slots: Vec<u32>,
}

struct Arrival {
    place: usize,
    score: f64,
    /// The follower that gets here, or `None` for the stray.
    from: Option<usize>,
}

impl Arrivals {
    fn offer(&mut self, arrival: Arrival) {
        match self
            .list
            .get_mut(self.slots[arrival.place] as usize)
            .filter(|rival| rival.place == arrival.place)
        {
            Some(rival) if rival.score < arrival.score => *rival = arrival,
            Some(_) => {}
            None => {
                self.slots[arrival.place] = self.list.len() as u32;
                self.list.push(arrival);
            }
        }
    }

    fn keep_best(&mut self, most: usize, stray_score: f64) {
        let top = self.list.iter().map(|arrival| arrival.score).fold(stray_score, f64::max);
        self.list.retain(|arrival| arrival.score > top - BEAM);
        if self.list.len() > most {
            self.list.select_nth_unstable_by(most, |a, b| b.score.total_cmp(&a.score));
            self.list.truncate(most);
        }
    }
}

pub fn align(script: &Script, frames: usize, judge: &mut impl Judge) -> Vec<Stretch> {
    // With no way back from a wrong turn, more ways must be kept open.
    let (leaving, most) =
        if script.is_unbroken { (f64::INFINITY, 4 * MAX_FOLLOWERS) } else { (LEAVING, MAX_FOLLOWERS) };
    let end = script.places() - 1;
    let mut stray = Stray { left_at: (0, 0), score: 0.0, trail: Trail::default() };
    let mut arrivals = Arrivals { list: Vec::new(), slots: vec![0; script.places()] };
    let (mut followers, mut leader): (Vec<Follower>, Option<Follower>) = (Vec::new(), None);
    for frame in 0..frames {
        for (from, follower) in followers.iter().enumerate().filter(|(_, follower)| follower.place < end) {
            for advance in 0..=LONGEST_ADVANCE {
                let score = follower.score - slip_price(script.timings[follower.place], advance);
                arrivals.offer(Arrival {
                    place: (follower.place + advance).min(end),
                    score,
                    from: Some(from),
                });
            }
        }
        let is_lost = leader.as_ref().is_none_or(|leader| leader.score < stray.score);
        for (place, price) in stray.entries(script, frame, is_lost) {
            arrivals.offer(Arrival { place, score: stray.score - price, from: None });
        }
        judge.listen(frame);
        for arrival in
            arrivals.list.iter_mut().filter(|arrival| script.timings[arrival.place] != Timing::Unknown)
        {
            arrival.score += f64::from(judge.score(arrival.place));
        }
        arrivals.keep_best(most, stray.score);

        let follow = |Arrival { place, score, from }| {
            let trail = from.map_or(&stray.trail, |from| &followers[from].trail).clone();
            let joined = from.map_or(frame, |from| followers[from].joined);
            let follower = Follower { joined, place, score, trail };
            if from.is_none() || frame.is_multiple_of(FRAMES_PER_MARK) {
                Follower { trail: follower.marked(frame, from.is_none()), ..follower }
            } else {
                follower
            }
        };
        followers = arrivals.list.drain(..).map(follow).collect();
        for follower in &followers {
            let score = follower.score - if follower.place == end { 0.0 } else { leaving };
            if score > stray.score {
                stray =
                    Stray { left_at: (frame, follower.place), score, trail: follower.marked(frame, false) };
            }
        }
        leader = followers.iter().max_by(|a, b| a.score.total_cmp(&b.score)).cloned();
        if let Some(leader) =
            leader.as_ref().filter(|leader| leader.score > stray.score && !script.is_unbroken)
        {
            followers
                .retain(|follower| follower.joined <= leader.joined || frame < follower.joined + PATIENCE);
        }
    }
    let leader = leader.filter(|leader| leader.score > stray.score);
    let marks = leader.map_or(stray.trail, |leader| leader.marked(frames - 1, false)).marks();
    let point =
        |mark: &Mark| Point { frame: mark.frame, script_s: script.time_s(mark.place), score: mark.score };
    marks.chunk_by(|_, next| !next.is_first).map(|marks| Stretch(marks.iter().map(point).collect())).collect()
}

fn slip_price(timing: Timing, advance: usize) -> f64 {
    let slip = advance.abs_diff(PLACES_PER_FRAME) as f64;
    match timing {
        Timing::Exact => 2.5 * slip,
        Timing::Loose => 0.25 * slip + 0.1 * slip * slip,
        Timing::Unknown => 0.0,
    }
}

//! The guesses that the decoder keeps open.

use std::ops::Range;

use super::sequence::Motion;
use super::tracker::Tracker;

/// In log likelihoods behind the best guess.
const WIDTH: f32 = 18.0;
const MOST_GUESSES: usize = 150;
const STARTS_KEPT: usize = 8;

/// Frames of one motion.
#[derive(Clone, Debug)]
pub struct Run {
    pub motion: Motion,
    pub frames: Range<usize>,
}

/// That one motion has lasted since a frame. The field takes several frames to bear a guess out, so guesses that
/// differ only in their start are kept side by side.
#[derive(Clone, Copy)]
struct Guess {
    motion: Motion,
    since: usize,
    /// Against the best guess's.
    score: f32,
    tracker: Tracker,
}

pub struct Beam {
    guesses: Vec<Guess>,
    leader: Guess,
    /// Each frame's leading motion, and its start. A change always follows the leader, so these tell the whole way.
    leaders: Vec<(Motion, usize)>,
}

impl Beam {
    pub fn new() -> Self {
        let leader = Guess { motion: Motion::Vertical, since: 0, score: 0.0, tracker: Tracker::UNKNOWN };
        Self { guesses: vec![leader], leader, leaders: Vec::new() }
    }

    /// Takes one frame, in which any of `motions` may start. `score` gives the frame's evidence for a guess.
    pub fn advance(
        &mut self,
        motions: impl Iterator<Item = Motion>,
        mut score: impl FnMut(Motion, &mut Tracker) -> f32,
    ) {
        let (leader, since) = (self.leader, self.leaders.len());
        let start = |motion: Motion| Guess { motion, since, score: -motion.starting_price(), ..leader };
        self.guesses.extend(motions.filter(|&motion| motion != leader.motion).map(start));
        for guess in &mut self.guesses {
            guess.score += score(guess.motion, &mut guess.tracker);
        }
        self.leader = *self.guesses.iter().max_by(|a, b| a.score.total_cmp(&b.score)).unwrap_or(&leader);
        self.leaders.push((self.leader.motion, self.leader.since));
        self.thin_out();
    }

    /// Without a limit for each motion, the later starts of one would crowd out all others. A slow guess pays most at
    /// its start, so it competes without that price.
    fn thin_out(&mut self) {
        self.guesses.iter_mut().for_each(|guess| guess.score -= self.leader.score);
        self.guesses.retain(|guess| guess.score > -WIDTH);
        let motion = |guess: &Guess| {
            (guess.motion == Motion::Vertical, guess.motion.velocity().to_array().map(f32::to_bits))
        };
        self.guesses.sort_unstable_by(|a, b| motion(a).cmp(&motion(b)).then(b.score.total_cmp(&a.score)));
        let alike = self.guesses.chunk_by(|a, b| a.motion == b.motion);
        self.guesses = alike.flat_map(|guesses| guesses.iter().take(STARTS_KEPT)).copied().collect();
        if self.guesses.len() > MOST_GUESSES {
            let promise = |guess: &Guess| guess.score + guess.motion.starting_price();
            self.guesses.select_nth_unstable_by(MOST_GUESSES, |a, b| promise(b).total_cmp(&promise(a)));
            self.guesses.truncate(MOST_GUESSES);
        }
    }

    /// The best account of all the frames.
    pub fn runs(&self) -> Vec<Run> {
        let (mut runs, mut end) = (Vec::new(), self.leaders.len());
        while let Some(&(motion, since)) = self.leaders[..end].last() {
            runs.push(Run { motion, frames: since..end });
            end = since;
        }
        runs.reverse();
        runs
    }
}

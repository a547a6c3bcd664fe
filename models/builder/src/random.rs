//! Seeded draws.

use sha2::{Digest, Sha256};

/// A hash that stays the same across platforms and releases.
pub fn stable_hash(text: &str) -> u64 {
    Sha256::digest(text)[..8].iter().fold(0, |hash, &byte| hash << 8 | u64::from(byte))
}

pub struct Random(fastrand::Rng);

impl Random {
    /// A stream of its own for each `purpose`, so that one item's draws never depend on another's.
    pub fn new(seed: u64, purpose: &str) -> Self {
        Self(fastrand::Rng::with_seed(stable_hash(&format!("{seed}/{purpose}"))))
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.f64() < probability
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.f64()
    }

    pub fn log_between(&mut self, low: f64, high: f64) -> f64 {
        self.between(low.ln(), high.ln()).exp()
    }

    /// A round number, as a person would type it.
    pub fn stepped(&mut self, low: f64, high: f64, step: f64) -> f64 {
        round_to(self.between(low, high), step)
    }

    /// Both ends are included.
    pub fn count(&mut self, low: usize, high: usize) -> usize {
        self.0.u64(low as u64..=high as u64) as usize
    }

    /// Like [`Self::count`], but small counts are likelier. `low` must be at least 1.
    pub fn log_count(&mut self, low: usize, high: usize) -> usize {
        (self.log_between(low as f64, high as f64 + 1.0) as usize).clamp(low, high)
    }

    pub fn sign(&mut self) -> f64 {
        self.pick(&[-1.0, 1.0])
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.count(0, choices.len() - 1)]
    }

    /// Like [`Self::pick`], where there may be nothing to pick.
    pub fn choose<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        (!choices.is_empty()).then(|| self.pick(choices))
    }

    pub fn weighted<T: Copy>(&mut self, choices: &[(T, u32)]) -> T {
        let mut ticket = self.0.u32(..choices.iter().map(|choice| choice.1).sum::<u32>());
        for &(choice, weight) in choices {
            if ticket < weight {
                return choice;
            }
            ticket -= weight;
        }
        unreachable!("the ticket is below the sum of the weights")
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        self.0.shuffle(items);
    }
}

/// The nearest multiple of `step`, free of binary noise when printed.
pub fn round_to(value: f64, step: f64) -> f64 {
    ((value / step).round() * step * 1e6).round() / 1e6
}

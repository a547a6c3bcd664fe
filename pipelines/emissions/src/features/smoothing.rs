//! The Savitzky-Golay filter, for a signal that arrives in pieces.

/// Replaces each sample with the centre of a cubic fitted to its neighbours. The signal's ends are repeated.
pub struct Smoother {
    weights: Vec<f32>,
    pending: Vec<f32>,
}

impl Smoother {
    /// A filter that reaches `reach_s` to each side, and at least two samples.
    pub fn new(reach_s: f64, rate_hz: f64) -> Self {
        let reach = ((reach_s * rate_hz).round() as i32).max(2);
        let m = reach as f32;
        let scale = 3.0 / ((2.0 * m + 3.0) * (2.0 * m + 1.0) * (2.0 * m - 1.0));
        let weight = |k: i32| scale * (3.0 * m * m + 3.0 * m - 1.0 - 5.0 * (k * k) as f32);
        Self { weights: (-reach..=reach).map(weight).collect(), pending: Vec::new() }
    }

    /// Appends to `smoothed` every sample whose neighbours have all arrived.
    pub fn push(&mut self, samples: &[f32], smoothed: &mut Vec<f32>) {
        if let ([], [first, ..]) = (self.pending.as_slice(), samples) {
            self.pending.resize(self.weights.len() / 2, *first);
        }
        self.pending.extend_from_slice(samples);
        let ready = (self.pending.len() + 1).saturating_sub(self.weights.len());
        let start = smoothed.len();
        smoothed.resize(start + ready, 0.0);
        for (shift, weight) in self.weights.iter().enumerate().take(self.pending.len()) {
            for (sum, sample) in smoothed[start..].iter_mut().zip(&self.pending[shift..]) {
                *sum += weight * sample;
            }
        }
        self.pending.drain(..ready);
    }

    /// Appends the signal's last samples.
    pub fn finish(&mut self, smoothed: &mut Vec<f32>) {
        if let Some(&last) = self.pending.last() {
            self.push(&vec![last; self.weights.len() / 2], smoothed);
        }
    }
}

//! Cuts a section's runs into the sequences that the Bi-LSTM reads.

use std::ops::Range;

const MAX_SCORED_RUNS: usize = 58;
const CONTEXT_RUNS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Window {
    /// The runs that the model reads.
    pub runs: Range<usize>,
    /// Those that this window answers for. The rest are context.
    pub scored: Range<usize>,
}

/// Windows of one length, so that they batch with no padding, which between them score each run once.
pub fn windows(runs: usize) -> impl ExactSizeIterator<Item = Window> + Clone {
    let count = runs.div_ceil(MAX_SCORED_RUNS);
    let length = runs.min(runs.div_ceil(count.max(1)) + 2 * CONTEXT_RUNS);
    (0..count).map(move |window| {
        let scored = window * runs / count..(window + 1) * runs / count;
        let start = scored.start.saturating_sub(CONTEXT_RUNS).min(runs - length);
        Window { runs: start..start + length, scored }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_run_is_scored_once_inside_a_window_of_the_common_length() {
        for runs in 0..500 {
            let all: Vec<Window> = windows(runs).collect();
            assert!(all.iter().flat_map(|window| window.scored.clone()).eq(0..runs));
            for window in &all {
                assert_eq!(window.runs.len(), all[0].runs.len());
                assert!(window.runs.start <= window.scored.start && window.scored.end <= window.runs.end);
                assert!(window.runs.end <= runs);
            }
        }
    }
}

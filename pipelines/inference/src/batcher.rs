//! Gathers the calls of many threads into batches for one session.
//!
//! There is no timer. The calls that arrive while one batch runs make up the next, so a lone call starts at
//! once and batches grow with the load.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};

use crate::ModelError;
use crate::session::{Outputs, Rows};

/// A limit that a failure lowered doubles again after this many good batches, as the shortage may be over.
const BATCHES_BEFORE_GROWING: u32 = 256;

pub struct Batcher {
    // Fields drop in this order: closing the channel ends the thread, which is then joined.
    calls: Sender<Call>,
    _thread: Joined,
}

struct Call {
    values: Vec<f32>,
    row_shape: Vec<usize>,
    reply: Sender<Result<Outputs, ModelError>>,
}

/// Waits for the thread, so that its GPU memory is free by the time the batcher is gone.
struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        // Its callers have already heard of a panic.
        let _ = self.0.take().map(JoinHandle::join);
    }
}

impl Batcher {
    /// `run` gets at most `max_values` values at a time, or one row if that is larger.
    pub fn start(
        max_values: usize,
        run: impl FnMut(Rows) -> Result<Outputs, ModelError> + Send + 'static,
    ) -> Self {
        let (calls, waiting) = channel();
        let server = Server { run: Box::new(run), max_values, limit: max_values, good_batches: 0 };
        Self { calls, _thread: Joined(Some(thread::spawn(move || server.serve(&waiting)))) }
    }

    /// Blocks until `rows`, which must not be empty, have been scored.
    pub fn run(&self, rows: Rows) -> Result<Outputs, ModelError> {
        self.enqueue(rows).recv().unwrap_or(Err(ModelError::BatcherStopped))
    }

    fn enqueue(&self, rows: Rows) -> Receiver<Result<Outputs, ModelError>> {
        let (reply, result) = channel();
        // If the thread is gone the call is dropped, and `result` reports that.
        let _ =
            self.calls.send(Call { values: rows.values.to_vec(), row_shape: rows.row_shape.to_vec(), reply });
        result
    }
}

type Run = dyn FnMut(Rows) -> Result<Outputs, ModelError> + Send;

struct Server {
    run: Box<Run>,
    max_values: usize,
    /// The most values in the next batch.
    limit: usize,
    good_batches: u32,
}

impl Server {
    fn serve(mut self, waiting: &Receiver<Call>) {
        while let Ok(first) = waiting.recv() {
            // The Bi-LSTM has no padding mask, so only windows of one length can share a batch.
            let mut by_shape = BTreeMap::<_, Vec<_>>::new();
            for call in [first].into_iter().chain(waiting.try_iter()) {
                by_shape.entry(call.row_shape.clone()).or_default().push(call);
            }
            for (row_shape, calls) in by_shape {
                self.answer(&row_shape, &calls);
            }
        }
    }

    fn answer(&mut self, row_shape: &[usize], calls: &[Call]) {
        let values = calls.iter().map(|call| call.values.as_slice()).collect::<Vec<_>>().concat();
        let all = Rows { values: &values, row_shape };
        let outputs = self.run_in_batches(all);
        let mut start = 0;
        for call in calls {
            let end = start + call.values.len() / all.width();
            let share = |output: &Vec<f32>| {
                let width = output.len() / all.count();
                output[start * width..end * width].to_vec()
            };
            let reply = outputs.as_ref().map(|outputs| outputs.iter().map(share).collect());
            // A caller never stops waiting.
            let _ = call.reply.send(reply.map_err(Clone::clone));
            start = end;
        }
    }

    fn run_in_batches(&mut self, mut rest: Rows) -> Result<Outputs, ModelError> {
        let mut outputs = Outputs::new();
        while !rest.values.is_empty() {
            let (scored, batch_outputs) = self.run_first_batch(rest)?;
            outputs.resize(batch_outputs.len(), Vec::new());
            outputs.iter_mut().zip(batch_outputs).for_each(|(output, part)| output.extend(part));
            rest.values = &rest.values[scored..];
        }
        Ok(outputs)
    }

    /// Returns how many values were scored. ONNX Runtime has no error code for a failed allocation, so any
    /// batch that fails is halved, and only a failure of one row is final.
    fn run_first_batch(&mut self, rows: Rows) -> Result<(usize, Outputs), ModelError> {
        let mut limit = self.limit;
        loop {
            let count = (limit / rows.width()).clamp(1, rows.count());
            let values = &rows.values[..count * rows.width()];
            match (self.run)(Rows { values, ..rows }) {
                Ok(outputs) => {
                    self.note_good_batch(limit);
                    return Ok((values.len(), outputs));
                }
                Err(cause) if count == 1 => return Err(cause),
                Err(_) => limit = values.len() / 2,
            }
        }
    }

    fn note_good_batch(&mut self, limit: usize) {
        if limit < self.limit {
            tracing::warn!(bytes = limit * size_of::<f32>(), "a batch failed and a smaller one ran");
            (self.limit, self.good_batches) = (limit, 0);
        }
        self.good_batches += 1;
        if self.good_batches == BATCHES_BEFORE_GROWING {
            (self.limit, self.good_batches) = (self.max_values.min(self.limit * 2), 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Reply = Receiver<Result<Outputs, ModelError>>;

    /// A batcher on a model that negates its input, and fails any batch that `fails` picks.
    struct Bench {
        batcher: Batcher,
        /// The shape of each batch that the model was given.
        batches: Receiver<Vec<usize>>,
        release: Sender<()>,
    }

    /// Keeps the model busy until it is released.
    const HOLD: Rows = Rows { values: &[f32::MAX], row_shape: &[] };

    impl Bench {
        fn new(max_values: usize, mut fails: impl FnMut(Rows) -> bool + Send + 'static) -> Self {
            let ((record, batches), (release, released)) = (channel(), channel());
            let batcher = Batcher::start(max_values, move |rows| {
                record.send([&[rows.count()][..], rows.row_shape].concat()).unwrap();
                if rows.values == HOLD.values {
                    released.recv().unwrap();
                } else if fails(rows) {
                    return Err(ModelError::Session("out of memory".into()));
                }
                Ok(vec![negated(rows.values)])
            });
            Self { batcher, batches, release }
        }

        /// Makes all `calls` while the model is busy.
        fn run_together(&self, calls: &[Rows]) -> Vec<Result<Outputs, ModelError>> {
            let _held = self.batcher.enqueue(HOLD);
            self.batches.recv().unwrap();
            let replies: Vec<Reply> = calls.iter().map(|&rows| self.batcher.enqueue(rows)).collect();
            self.release.send(()).unwrap();
            replies.iter().map(|reply| reply.recv().unwrap()).collect()
        }

        fn expect_own_results(&self, calls: &[Rows]) {
            for (call, result) in calls.iter().zip(self.run_together(calls)) {
                assert_eq!(result.unwrap(), [negated(call.values)]);
            }
        }

        fn batches(&self) -> Vec<Vec<usize>> {
            self.batches.try_iter().collect()
        }
    }

    fn negated(values: &[f32]) -> Vec<f32> {
        values.iter().map(|value| -value).collect()
    }

    fn numbers(count: u16) -> Vec<f32> {
        (0..count).map(f32::from).collect()
    }

    #[test]
    fn waiting_calls_of_one_shape_share_a_batch() {
        let (bench, values) = (Bench::new(1000, |_| false), numbers(30));
        bench.expect_own_results(&[
            Rows { values: &values[..6], row_shape: &[3, 2] },
            Rows { values: &values[6..10], row_shape: &[2, 2] },
            Rows { values: &values[10..22], row_shape: &[3, 2] },
            Rows { values: &values[22..], row_shape: &[2, 2] },
        ]);
        assert_eq!(bench.batches(), [[3, 2, 2], [3, 3, 2]]);
    }

    #[test]
    fn no_batch_exceeds_the_limit_unless_one_row_does() {
        let (bench, values) = (Bench::new(9, |_| false), numbers(40));
        bench.expect_own_results(&[
            Rows { values: &values[..2], row_shape: &[2] },
            Rows { values: &values[2..20], row_shape: &[2] },
            Rows { values: &values[20..], row_shape: &[10] },
        ]);
        assert_eq!(bench.batches(), [[4, 2], [4, 2], [2, 2], [1, 10], [1, 10]]);
    }

    #[test]
    fn a_batch_that_does_not_fit_is_halved_and_the_limit_recovers() {
        let mut failures_left = 2;
        let short_of_memory = move |_: Rows| {
            failures_left -= 1;
            failures_left >= 0
        };
        let (bench, values) = (Bench::new(8, short_of_memory), numbers(8));
        let call = [Rows { values: &values, row_shape: &[1] }];
        bench.expect_own_results(&call);
        assert_eq!(bench.batches().concat(), [8, 1, 4, 1, 2, 1, 2, 1, 2, 1, 2, 1]);

        let has_recovered = |_| {
            bench.expect_own_results(&call);
            bench.batches() == [[8, 1]]
        };
        assert!((0..2 * BATCHES_BEFORE_GROWING).any(has_recovered));
    }

    #[test]
    fn a_lasting_failure_reaches_every_caller_and_does_not_shrink_later_batches() {
        let (bench, values) = (Bench::new(100, |rows| rows.width() == 2), numbers(6));
        let (failing, sound) =
            (Rows { values: &values, row_shape: &[2] }, Rows { values: &values, row_shape: &[3] });
        let results = bench.run_together(&[failing, sound, failing]);
        assert!(matches!(results[..], [Err(ModelError::Session(_)), Ok(_), Err(ModelError::Session(_))]));
        assert_eq!(bench.batches(), [[6, 2], [3, 2], [1, 2], [2, 3]]);
    }

    #[test]
    fn a_panic_leaves_no_caller_waiting() {
        let batcher = Batcher::start(1, |_| panic!("as the test intends"));
        for _ in 0..2 {
            assert!(matches!(batcher.run(HOLD), Err(ModelError::BatcherStopped)));
        }
    }
}

//! A place in one file's stream of steps, with a view of what lies ahead.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use crate::step::Step;

const BATCHES_IN_FLIGHT: usize = 4;

pub(crate) struct Cursor {
    receiver: Receiver<Vec<Step>>,
    steps: Vec<Step>,
    head: usize,
}

impl Cursor {
    pub fn channel() -> (SyncSender<Vec<Step>>, Self) {
        let (sender, receiver) = sync_channel(BATCHES_IN_FLIGHT);
        (sender, Self { receiver, steps: Vec::new(), head: 0 })
    }

    /// Makes sure that [`Self::ahead`] holds `count` steps, or all that are left.
    pub fn fill(&mut self, count: usize) {
        while self.steps.len() - self.head < count
            && let Ok(batch) = self.receiver.recv()
        {
            if 2 * self.head > self.steps.len() {
                self.steps.drain(..self.head);
                self.head = 0;
            }
            self.steps.extend(batch);
        }
    }

    pub fn ahead(&self) -> &[Step] {
        &self.steps[self.head..]
    }

    /// The last step is never passed, so there is always one after [`Self::fill`].
    pub fn head(&self) -> &Step {
        &self.steps[self.head]
    }

    pub fn advance(&mut self, steps: usize) {
        self.head += steps;
    }

    pub fn head_mut(&mut self) -> &mut Step {
        &mut self.steps[self.head]
    }
}

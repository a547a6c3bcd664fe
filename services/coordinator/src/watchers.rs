//! Wakes only the watchers that an event concerns, so that a thousand of them do not each ask the ledger
//! about every event.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

use crate::error::Result;
use crate::ledger::Ledger;

#[derive(Default)]
pub(crate) struct Watchers(Mutex<State>);

#[derive(Default)]
struct State {
    /// By job, and under `None` for all jobs. Dropping a sender wakes its receivers.
    sleepers: HashMap<Option<String>, watch::Sender<()>>,
    last_event: Option<i64>,
}

impl Watchers {
    /// Ends at the first event after this call, not after the first poll.
    pub(crate) fn next_event(&self, job_id: Option<&str>) -> impl Future<Output = ()> + use<> {
        let mut receiver = self.state().sleepers.entry(job_id.map(str::to_owned)).or_default().subscribe();
        async move {
            let _ = receiver.changed().await;
        }
    }

    pub(crate) async fn wake_for_new_events(&self, ledger: &Ledger) -> Result<()> {
        let mut reader = ledger.read().await?;
        let known = self.state().last_event;
        let Some(mut after) = known else {
            let last_event = Some(reader.last_event().await?);
            *self.state() = State { sleepers: HashMap::new(), last_event };
            return Ok(());
        };
        loop {
            let events = reader.changed_jobs(after).await?;
            let mut state = self.state();
            if events.is_empty() {
                state.sleepers.retain(|_, sender| !sender.is_closed());
                return Ok(());
            }
            state.sleepers.remove(&None);
            for (seq, job_id) in events {
                state.sleepers.remove(&Some(job_id));
                after = seq;
            }
            state.last_event = Some(after);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

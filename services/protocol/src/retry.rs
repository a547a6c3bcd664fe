//! When to repeat a call to a coordinator.

use std::error::Error;
use std::io;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use tonic::{Code, Status};

use crate::Cause;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Whether the same call may succeed later: the coordinator is busy or away, or the connection broke.
pub fn is_transient(status: &Status) -> bool {
    match status.code() {
        _ if causes(status).any(is_tls_refusal) => false,
        Code::Unavailable | Code::ResourceExhausted | Code::DeadlineExceeded => true,
        // A broken HTTP/2 connection shows as any of these, depending on the moment.
        Code::Unknown | Code::Cancelled | Code::Internal => Cause::of(status).is_none(),
        _ => false,
    }
}

/// The coordinator's own words, or else the root cause of the broken connection.
pub fn describe(status: &Status) -> String {
    match causes(status).last() {
        Some(root) => format!("no answer from the coordinator: {root}"),
        None => status.message().to_owned(),
    }
}

fn causes(status: &Status) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(status.source(), |&cause| cause.source())
}

/// rustls reports an untrusted certificate, or a peer that does not speak TLS, as invalid data.
fn is_tls_refusal(cause: &(dyn Error + 'static)) -> bool {
    cause.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::InvalidData)
}

/// Pauses that double. They are partly random, so that clients that failed together do not return together.
#[derive(Default)]
pub struct Backoff {
    /// When the failures began, and the last pause.
    failing: Option<(Instant, Duration)>,
}

impl Backoff {
    pub fn is_failing(&self) -> bool {
        self.failing.is_some()
    }

    /// Whether to try again after `status`, given that calls may fail for as long as `patience`.
    pub fn allows(&self, status: &Status, patience: Duration) -> bool {
        is_transient(status) && self.failing.map_or(Duration::ZERO, |(since, _)| since.elapsed()) < patience
    }

    pub async fn pause(&mut self) {
        let (since, pause) = match self.failing {
            Some((since, pause)) => (since, LONGEST_PAUSE.min(2 * pause)),
            None => (Instant::now(), FIRST_PAUSE),
        };
        self.failing = Some((since, pause));
        sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
    }

    pub fn reset(&mut self) {
        self.failing = None;
    }
}

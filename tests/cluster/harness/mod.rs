//! Starts a service for one test, and takes it away again.
//!
//! Tests are blocking code. They wait on conditions, never for a length of time.

mod api;
mod cluster;
mod port;
mod process;
mod proxy;
mod servers;
#[allow(dead_code)]
#[path = "../../e2e/support.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::Runtime;
use walkdir::WalkDir;

pub use self::api::{Api, assert_refused, call, header};
pub use self::cluster::{ADMIN_TOKEN, Backend, Cluster, ENDLESS_LEASE, METRICS, StalledWorker};
pub use self::port::Port;
pub use self::process::{Process, tethered};
pub use self::proxy::{Direction, Proxy};
pub use self::servers::{BUCKET, Minio, S3_ENVIRONMENT, installed};
pub use self::support::{CLEAN, Outcome, SABOTAGED, Sandbox, repository};

/// Only ends a call that would otherwise hang.
const PATIENCE: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// Makes two tests of each `fn(Backend)`: the conformance suite.
macro_rules! on_both_backends {
    ($($test:ident),* $(,)?) => {
        mod one_machine {
            $(#[test]
            fn $test() {
                super::$test($crate::harness::Backend::OneMachine);
            })*
        }
        mod factory {
            $(#[test]
            fn $test() {
                super::$test($crate::harness::Backend::Factory);
            })*
        }
    };
}

#[track_caller]
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    RUNTIME
        .block_on(async { tokio::time::timeout(PATIENCE, future).await })
        .expect("gave up waiting for a call")
}

/// Calls `probe` until it gives something.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let mut found = None;
    support::wait_until(what, POLL_INTERVAL, || {
        found = probe();
        found.is_some()
    });
    found.unwrap()
}

#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    support::wait_until(what, POLL_INTERVAL, condition);
}

/// The files under `folder` that contain `bytes`. Files may come and go meanwhile.
pub fn files_holding(folder: &Path, bytes: &[u8]) -> Vec<PathBuf> {
    let holds = |path: &PathBuf| {
        std::fs::read(path).is_ok_and(|content| memchr::memmem::find(&content, bytes).is_some())
    };
    WalkDir::new(folder).into_iter().filter_map(|entry| Some(entry.ok()?.into_path())).filter(holds).collect()
}

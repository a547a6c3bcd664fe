//! Scans several files at once, within a memory budget, and hands over the results in input order.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use chrono::{DateTime, Utc};
use layerguard_detect::{Profile, Report, Reports, Scanner};
use rayon::ThreadPool;

use crate::input;
use crate::targets::Target;

/// Enough that threads find work while the file at the head of the line is still running.
const FILES_PER_THREAD: usize = 4;
const BYTES_PER_THREAD: u64 = 24 << 20;
const WAITING_INTERVAL: Duration = Duration::from_millis(200);

pub struct Scan {
    pub started_at: DateTime<Utc>,
    pub finished_at: DateTime<Utc>,
    pub reports: Reports,
}

pub enum Event<'a> {
    Scanned(&'a Target, Box<Scan>),
    /// Sent a few times a second while the next result is not ready.
    Waiting,
}

/// Calls `handle` on this thread, and stops at its first error.
///
/// Files and their shards share `pool`, so a file that runs alone gets every thread.
pub fn scan_in_order<'a>(
    scanner: &Scanner,
    profile: &Profile,
    pool: &ThreadPool,
    targets: &'a [Target],
    mut handle: impl FnMut(Event<'a>) -> Result<()>,
) -> Result<()> {
    let max_files = FILES_PER_THREAD * pool.current_num_threads();
    let max_bytes = BYTES_PER_THREAD * pool.current_num_threads() as u64;
    // A stream could be any size and can block, so it runs alone, as does a file over the budget.
    let weight = |target: &Target| target.size.unwrap_or(u64::MAX).clamp(1, max_bytes);

    pool.in_place_scope_fifo(|scope| {
        let mut waiting = targets.iter().peekable();
        let mut running = VecDeque::new();
        let mut bytes = 0;
        loop {
            while let Some(target) =
                waiting.next_if(|next| running.len() < max_files && bytes + weight(next) <= max_bytes)
            {
                let (sender, receiver) = mpsc::channel();
                // The receiver is gone only when the run has been given up.
                scope.spawn_fifo(move |_| drop(sender.send(scan(scanner, profile, target))));
                running.push_back((target, receiver));
                bytes += weight(target);
            }
            let Some((target, receiver)) = running.pop_front() else { return Ok(()) };
            let scan = loop {
                match receiver.recv_timeout(WAITING_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) => handle(Event::Waiting)?,
                    scan => break scan?,
                }
            };
            bytes -= weight(target);
            handle(Event::Scanned(target, Box::new(scan)))?;
        }
    })
}

fn scan(scanner: &Scanner, profile: &Profile, target: &Target) -> Scan {
    let started_at = Utc::now();
    let reports = try_scan(scanner, profile, target).unwrap_or_else(|cause| Report::failed(cause).into());
    Scan { started_at, finished_at: Utc::now(), reports }
}

fn try_scan(scanner: &Scanner, profile: &Profile, target: &Target) -> Result<Reports> {
    let file = input::open(target.usable()?).map_err(|cause| anyhow!("cannot open the file: {cause}"))?;
    let scanned = catch_unwind(AssertUnwindSafe(|| scanner.scan_plates(file, profile)));
    Ok(scanned.map_err(|_| anyhow!("the scanner failed on this file, which is a bug"))??)
}

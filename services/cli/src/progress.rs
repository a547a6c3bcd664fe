//! A progress bar on standard error, if that is a terminal and the run is long.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::targets::Target;

const SHOWN_AFTER: Duration = Duration::from_secs(1);
const TEMPLATE: &str =
    "{spinner} {elapsed_precise} {wide_bar} {msg}, {decimal_bytes} of {decimal_total_bytes}";

pub struct Progress {
    bar: ProgressBar,
    shown: bool,
    files_done: usize,
    files: usize,
}

impl Progress {
    pub fn new(targets: &[Target]) -> Self {
        let bytes = targets.iter().filter_map(|target| target.size).sum();
        let bar = ProgressBar::with_draw_target(Some(bytes), ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(TEMPLATE).expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        Self { bar, shown: false, files_done: 0, files: targets.len() }
    }

    pub fn advance(&mut self, done: &Target) {
        self.files_done += 1;
        self.bar.inc(done.size.unwrap_or(0));
        self.refresh();
    }

    pub fn refresh(&mut self) {
        if !self.shown && self.bar.elapsed() >= SHOWN_AFTER {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
            self.shown = true;
        }
        self.bar.set_message(format!("{} of {} files", self.files_done, self.files));
        self.bar.tick();
    }

    /// Takes the bar off the screen while `print` runs.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }
}

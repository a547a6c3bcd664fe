//! Tests of the gateway. curl plays the slicer, as PrusaSlicer and OrcaSlicer are built on its library.

mod fake_host;
mod holding;
mod hosts;
mod octoprint;
mod refusing;
mod retries;
mod shop;

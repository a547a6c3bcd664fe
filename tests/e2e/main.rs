//! Tests of the real `layerguard` binary. They share one executable, because each link is slow.

mod baseline;
mod check_device;
#[path = "../samples/containers.rs"]
mod containers;
mod diff;
mod emissions;
mod features;
mod folders;
mod formats;
mod harden;
mod lake;
mod lake_samples;
#[path = "../samples/plates.rs"]
mod plates;
mod policy;
mod report;
mod runtime;
mod scan;
mod shape;
mod slicer;
mod sql;
mod sql_queries;
mod support;
mod watchlist;

//! Tests of the real `layerguard` binary. They share one executable, because each link is slow.

mod features;
mod folders;
mod lake;
mod runtime;
mod scan;
mod sql;
mod support;

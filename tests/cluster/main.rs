//! Tests of the service, on real `layerguard` processes, PostgreSQL and MinIO. They share one executable,
//! because each link is slow. `scripts/install-servers` installs what they need.

#[macro_use]
mod harness;

mod admin;
#[path = "../analytics/mod.rs"]
mod analytics;
mod clients;
#[path = "../samples/containers.rs"]
mod containers;
mod faults;
mod gateway;
mod jobs;
mod operating;
mod review;
mod scheduling;
mod security;
mod stored;
mod watchlist;

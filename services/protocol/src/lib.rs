//! The gRPC API, package `layerguard.v1`, and how clients connect to it.
//!
//! [`v1`] is generated from `proto/`. [`connect`] gives the [`Connection`] that every client uses.
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! use layerguard_protocol::{ConnectOptions, connect, v1};
//!
//! let server = connect(&ConnectOptions::new("http://127.0.0.1:7420", "TOKEN"))?;
//! let jobs = server.jobs().list_jobs(v1::ListJobsRequest::default()).await?;
//! # Ok(())
//! # }
//! ```

mod cause;
mod connect;
mod convert;
pub mod retry;

pub use cause::{CAUSE_TRAILER, Cause};
pub use connect::{
    CONNECTION_WINDOW_BYTES, ConnectError, ConnectOptions, Connection, STREAM_WINDOW_BYTES, Transport,
    connect,
};
pub use convert::{
    ConvertError, from_duration, from_timestamp, if_given, join_devices, short_name, to_duration,
    to_timestamp,
};

#[allow(clippy::all)]
pub mod v1 {
    tonic::include_proto!("layerguard.v1");
}

/// The encoded `FileDescriptorSet` of the API, for reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// The size of the pieces in which uploads, inputs and outputs are sent.
pub const CHUNK_BYTES: usize = 1 << 20;

/// The largest message: a model pack, or a job with very many findings.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// The response header of `WatchJobs` that holds the cursor at which the stream starts.
pub const CURSOR_HEADER: &str = "layerguard-cursor";

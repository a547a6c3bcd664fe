//! Stores scan results as the Parquet tables `jobs`, `layers` and `findings`, and queries them.
//!
//! A [`Writer`] publishes [`Job`]s in batches that appear whole or not at all. A [`Lake`] answers
//! read-only SQL over the published batches.
//!
//! ```no_run
//! # async fn example() -> Result<(), layerguard_lake::LakeError> {
//! let lake = layerguard_lake::Lake::open("lake".as_ref())?;
//! let rows = lake.query("SELECT verdict, count(*) FROM jobs GROUP BY verdict").await?;
//! # Ok(())
//! # }
//! ```

mod error;
mod files;
mod job;
mod layout;
mod query;
mod tables;
mod writer;

pub use error::LakeError;
pub use files::write_parquet;
pub use job::Job;
pub use layout::{FORMAT_VERSION, Lake};
pub use writer::Writer;

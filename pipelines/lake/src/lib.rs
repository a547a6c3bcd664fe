//! Stores scan results as the Parquet tables `jobs`, `layers` and `findings`, and queries them. A service
//! adds `decisions` and `deliveries`.
//!
//! Files lie in a [`Store`], and a file counts only while a list of [`DataFile`]s names it. A service keeps
//! that list in its ledger and calls [`encode`], [`plan_merges`], [`merge`], [`export_day`] and [`Session`]
//! itself. A [`Lake`] does the same with a list that lies in the store.
//!
//! ```no_run
//! # use layerguard_lake::{Lake, LakeError, Store, StoreConfig};
//! # async fn example() -> Result<(), LakeError> {
//! let store = Store::open(&StoreConfig::at("s3://factory/lake")).await?;
//! let rows = Lake::query(&store, "SELECT verdict, count(*) FROM jobs GROUP BY verdict").await?;
//! # Ok(())
//! # }
//! ```

mod compaction;
mod error;
mod files;
mod job;
mod merge;
mod record;
mod sql;
mod standalone;
mod store;
mod tables;
mod writer;

pub use compaction::plan_merges;
pub use error::LakeError;
pub use files::{DataFile, EncodedFile, encode, encode_records, write_parquet};
pub use job::Job;
pub use merge::{export_day, merge};
pub use record::{Decision, Delivery, Record};
pub use sql::{CATALOG, FileTable, Restrictions, Rows, SCHEMA, Session, runtime_env};
pub use standalone::{FORMAT_VERSION, Lake, claim_for_service};
pub use store::{ByteStream, Object, ObjectWriter, Store, StoreConfig, StoreError};
pub use tables::Table;
pub use writer::Writer;

//! Encodes Parquet.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use arrow::datatypes::SchemaRef;
use arrow::record_batch::RecordBatch;
use bytes::Bytes;
use chrono::NaiveDate;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::error::LakeError;
use crate::job::Job;
use crate::record::Record;
use crate::store::{Store, StoreError};
use crate::tables::{Contents, Table};

/// A row group is held in memory until it is full.
const ROW_GROUP_ROWS: usize = 128 * 1024;
/// What `File::create` asks for. The umask narrows it.
const DEFAULT_MODE: u32 = 0o666;

/// A Parquet file in a store. It never changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataFile {
    pub table: Table,
    /// The [`Job::day`] of every row. Queries skip files by it, so it must be right.
    pub day: NaiveDate,
    pub key: String,
    /// Exact: readers find the footer by it.
    pub size_bytes: u64,
    pub rows: u64,
}

impl DataFile {
    pub const FOLDER: &str = "data";

    /// No two attempts share a key, so a late one can never overwrite what is published.
    pub fn new_key(table: Table, day: NaiveDate) -> String {
        format!("{}/{day}/{}-{}.parquet", Self::FOLDER, table.name(), uuid::Uuid::now_v7())
    }
}

/// A Parquet file in memory.
#[derive(Clone, Debug)]
pub struct EncodedFile {
    pub table: Table,
    pub rows: u64,
    pub bytes: Bytes,
}

impl EncodedFile {
    pub async fn put(self, store: &Store, day: NaiveDate, key: String) -> Result<DataFile, StoreError> {
        let size_bytes = self.bytes.len() as u64;
        store.put(&key, self.bytes).await?;
        Ok(DataFile { table: self.table, day, key, size_bytes, rows: self.rows })
    }
}

/// The rows of jobs that finished on one day, in the order of [`Table::OF_SCANS`]. A file with no rows is valid,
/// but need not be stored.
pub fn encode(jobs: &[Job]) -> Result<[EncodedFile; 3], LakeError> {
    let [jobs, layers, findings] =
        Table::OF_SCANS.map(|table| encode_table(table, Contents { jobs, records: &[] }));
    Ok([jobs?, layers?, findings?])
}

/// As [`encode`], for records of one day.
pub fn encode_records(records: &[Record]) -> Result<[EncodedFile; 2], LakeError> {
    let [decisions, deliveries] = [Table::Decisions, Table::Deliveries]
        .map(|table| encode_table(table, Contents { jobs: &[], records }));
    Ok([decisions?, deliveries?])
}

fn encode_table(table: Table, contents: Contents) -> Result<EncodedFile, LakeError> {
    let rows = table.rows(contents);
    let mut writer = ArrowWriter::try_new(Vec::new(), rows.schema(), Some(properties()))?;
    writer.write(&rows)?;
    Ok(EncodedFile { table, rows: rows.num_rows() as u64, bytes: writer.into_inner()?.into() })
}

pub(crate) fn properties() -> WriterProperties {
    WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_max_row_group_row_count(Some(ROW_GROUP_ROWS))
        .build()
}

/// Streams `batches` into a zstd Parquet file and returns the number of rows. On any error, `path` is
/// left as it was.
pub fn write_parquet<E: From<LakeError>>(
    path: &Path,
    schema: SchemaRef,
    batches: impl IntoIterator<Item = Result<RecordBatch, E>>,
) -> Result<usize, E> {
    let failed = |cause: io::Error| LakeError::Io { path: path.to_owned(), cause };
    let draft = draft_in(path.parent().unwrap_or(path)).map_err(failed)?;
    let mut writer =
        ArrowWriter::try_new(draft.as_file(), schema, Some(properties())).map_err(LakeError::from)?;
    let mut rows = 0;
    for batch in batches {
        let batch = batch?;
        writer.write(&batch).map_err(|cause| failed(cause.into()))?;
        rows += batch.num_rows();
    }
    writer.close().map_err(|cause| failed(cause.into()))?;
    draft.as_file().sync_all().map_err(failed)?;
    draft.persist(path).map_err(|cause| failed(cause.error))?;
    Ok(rows)
}

/// A hidden file that is deleted unless it is renamed.
pub(crate) fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().permissions(Permissions::from_mode(DEFAULT_MODE)).tempfile_in(folder)
}

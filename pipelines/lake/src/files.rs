//! Writes files so that a reader sees the whole file or none, even after a power cut.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use arrow::datatypes::SchemaRef;
use arrow::record_batch::RecordBatch;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;

use crate::error::{AtPath, LakeError};

/// A row group is held in memory until it is full.
const ROW_GROUP_ROWS: usize = 128 * 1024;
/// What `File::create` asks for. The umask narrows it.
const DEFAULT_MODE: u32 = 0o666;

/// Streams `batches` into a zstd Parquet file and returns the number of rows. On any error, `path` is
/// left as it was.
pub fn write_parquet<E: From<LakeError>>(
    path: &Path,
    schema: SchemaRef,
    batches: impl IntoIterator<Item = Result<RecordBatch, E>>,
) -> Result<usize, E> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_max_row_group_row_count(Some(ROW_GROUP_ROWS))
        .build();
    let mut rows = 0;
    write_atomically(path, |file| -> Result<(), E> {
        let mut writer = ArrowWriter::try_new(file, schema, Some(properties)).at(path)?;
        for batch in batches {
            let batch = batch?;
            writer.write(&batch).at(path)?;
            rows += batch.num_rows();
        }
        writer.close().at(path)?;
        Ok(())
    })?;
    Ok(rows)
}

/// Lets `write` fill a hidden file beside `path`, then renames that file to `path`.
pub(crate) fn write_atomically<E: From<LakeError>>(
    path: &Path,
    write: impl FnOnce(&File) -> Result<(), E>,
) -> Result<(), E> {
    let folder = path.parent().unwrap_or(path);
    let draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(DEFAULT_MODE))
        .tempfile_in(folder)
        .at(path)?;
    write(draft.as_file())?;
    draft.as_file().sync_all().at(path)?;
    draft.persist(path).at(path)?;
    Ok(())
}

/// Makes the names in `folder` durable.
pub(crate) fn sync_folder(folder: &Path) -> Result<(), LakeError> {
    File::open(folder).and_then(|folder| folder.sync_all()).at(folder)
}

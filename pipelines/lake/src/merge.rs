//! Merges Parquet files, holding a few row groups in memory at a time.

use chrono::NaiveDate;
use futures::TryStreamExt;
use parquet::arrow::ArrowWriter;
use tokio::task::spawn_blocking;

use crate::error::LakeError;
use crate::files::{DataFile, properties};
use crate::sql::{Rows, Session};
use crate::store::Store;
use crate::tables::Table;

/// Writes the rows of those `files` that belong to `table` and `day` to the new object `key`, and fails
/// unless it finds as many rows as they declare.
///
/// The inputs are left alone. Swap them for the result in one step, and delete them only when no query
/// that began before the swap can still be running.
pub async fn merge(
    store: &Store,
    table: Table,
    day: NaiveDate,
    files: &[DataFile],
    key: String,
) -> Result<DataFile, LakeError> {
    let (size_bytes, rows) = rewrite(store, table, day, files, &[], &key).await?;
    Ok(DataFile { table, day, key, size_bytes, rows })
}

/// Copies a day's rows to `closed/TABLE/day=DAY/data.parquet`, for readers such as pyarrow and DuckDB.
///
/// `files` must hold all of the day's files. Each table's copy replaces the last in one step, so call this
/// again if the day gains a late job. Layerguard itself never reads the copies.
pub async fn export_day(store: &Store, day: NaiveDate, files: &[DataFile]) -> Result<(), LakeError> {
    // Jobs go last, so that a reader who sees a job also sees its layers and findings.
    let is_used = |table: &Table| {
        Table::OF_SCANS.contains(table) || files.iter().any(|file| file.table == *table && file.day == day)
    };
    for table in Table::ALL.into_iter().rev().filter(is_used) {
        let key = format!("closed/{}/day={day}/data.parquet", table.name());
        // Readers take `day` from the folder's name, and pyarrow refuses to find it in the file as well.
        rewrite(store, table, day, files, &["day"], &key).await?;
    }
    Ok(())
}

/// Returns the new object's size and rows.
async fn rewrite(
    store: &Store,
    table: Table,
    day: NaiveDate,
    files: &[DataFile],
    dropped_columns: &[&str],
    key: &str,
) -> Result<(u64, u64), LakeError> {
    let files: Vec<_> = files.iter().filter(|file| file.table == table && file.day == day).cloned().collect();
    let declared: u64 = files.iter().map(|file| file.rows).sum();
    let Rows { schema, mut batches, .. } =
        Session::read_in_order(store, table, files, dropped_columns).await?;

    let mut object = store.writer(key).await?;
    let mut parquet = ArrowWriter::try_new(Vec::new(), schema, Some(properties()))?;
    let mut rows = 0;
    while let Some(batch) = batches.try_next().await? {
        rows += batch.num_rows() as u64;
        parquet = spawn_blocking(move || parquet.write(&batch).map(|()| parquet)).await??;
        if !parquet.inner().is_empty() {
            object.write(std::mem::take(parquet.inner_mut()).into()).await?;
        }
    }
    if rows != declared {
        let cause = format!("they hold {rows} rows and should hold {declared}");
        return Err(LakeError::Damaged { file: format!("the files of {} on {day}", table.name()), cause });
    }
    object.write(spawn_blocking(move || parquet.into_inner()).await??.into()).await?;
    Ok((object.finish().await?, rows))
}

//! The list of the lake's Parquet files.

use chrono::NaiveDate;
use layerguard_lake::{DataFile, Table};

use super::session::args;
use super::{Reader, Txn};
use crate::clock::micros;
use crate::error::{Error, Result};

/// A day whose closed copy is missing or out of date.
pub(crate) struct OpenDay {
    pub day: NaiveDate,
    last_job_id: String,
}

impl Reader<'_> {
    /// One statement, so that it holds all of a job's rows or none, and each row once.
    pub(crate) async fn lake_files(&mut self) -> Result<Vec<DataFile>> {
        let sql =
            "SELECT object_key, table_name, day, size_bytes, row_count FROM lake_files ORDER BY object_key";
        let rows: Vec<(String, String, String, i64, i64)> = self.all(sql, args![]).await?;
        rows.into_iter()
            .map(|(key, table, day, size_bytes, rows)| {
                Ok(DataFile {
                    table: Table::from_name(&table)
                        .ok_or_else(|| Error::record(format!("the table {table}")))?,
                    day: day.parse().map_err(Error::record)?,
                    key,
                    size_bytes: size_bytes.cast_unsigned(),
                    rows: rows.cast_unsigned(),
                })
            })
            .collect()
    }

    pub(crate) async fn open_days_before(&mut self, day: NaiveDate) -> Result<Vec<OpenDay>> {
        let sql = "SELECT day, last_job_id FROM open_days WHERE day < $1 ORDER BY day";
        let rows: Vec<(String, String)> = self.all(sql, args![day.to_string()]).await?;
        rows.into_iter()
            .map(|(day, last_job_id)| Ok(OpenDay { day: day.parse().map_err(Error::record)?, last_job_id }))
            .collect()
    }
}

impl Txn<'_> {
    /// `id` is new each time, so that a day which is being closed meanwhile stays open.
    pub(super) async fn list_new_rows(&mut self, id: &str, files: &[DataFile]) -> Result<()> {
        for file in files {
            self.list_file(file).await?;
            let sql = "INSERT INTO open_days (day, last_job_id) VALUES ($1, $2)
                       ON CONFLICT (day) DO UPDATE SET last_job_id = $2";
            self.execute(sql, args![file.day.to_string(), id]).await?;
        }
        Ok(())
    }

    async fn list_file(&mut self, file: &DataFile) -> Result<()> {
        let sql = "INSERT INTO lake_files (object_key, table_name, day, size_bytes, row_count)
                   VALUES ($1, $2, $3, $4, $5)";
        let values = args![&file.key, file.table.name(), file.day.to_string(), file.size_bytes, file.rows];
        self.execute(sql, values).await.map(drop)
    }

    /// Commits the swap of `inputs` for `merged`, unless another merge has taken one of them. Says which.
    pub(crate) async fn commit_merge(mut self, inputs: &[DataFile], merged: &DataFile) -> Result<bool> {
        let config = &self.ledger.config;
        let delete_at =
            self.now.saturating_add(micros(config.retention.replaced_files.max(config.sql.time_limit)));
        for input in inputs {
            if self.execute("DELETE FROM lake_files WHERE object_key = $1", args![&input.key]).await? == 0 {
                return Ok(false);
            }
            self.discard(&input.key, delete_at).await?;
        }
        self.list_file(merged).await?;
        self.commit().await.map(|()| true)
    }

    /// The day stays open if it has gained a job since it was read.
    pub(crate) async fn close_day(&mut self, open: &OpenDay) -> Result<()> {
        let sql = "DELETE FROM open_days WHERE day = $1 AND last_job_id = $2";
        self.execute(sql, args![open.day.to_string(), &open.last_job_id]).await.map(drop)
    }
}

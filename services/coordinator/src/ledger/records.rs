//! Rows of `decisions` and `deliveries` on their way to the lake.
//!
//! A row is added in the transaction that makes it true, and removed in the one that lists its file. So it
//! reaches SQL exactly once, whoever is killed in between.

use layerguard_lake::{DataFile, Record};

use super::session::{args, from_json, to_json};
use super::{Reader, Txn, new_id};
use crate::error::Result;

impl Reader<'_> {
    /// The oldest few, each with its id.
    pub(crate) async fn unpublished_records(&mut self) -> Result<Vec<(String, Record)>> {
        let rows: Vec<(String, String)> =
            self.all("SELECT id, record FROM records ORDER BY id LIMIT 200", args![]).await?;
        rows.into_iter().map(|(id, record)| Ok((id, from_json(&record)?))).collect()
    }
}

impl Txn<'_> {
    pub(crate) async fn add_record(&mut self, record: Record) -> Result<()> {
        let sql = "INSERT INTO records (id, record) VALUES ($1, $2)";
        self.execute(sql, args![new_id(), to_json(&record)]).await.map(drop)
    }

    /// Commits the swap of records for their files, unless another coordinator has taken one. Says which.
    pub(crate) async fn commit_records(mut self, ids: &[String], files: &[DataFile]) -> Result<bool> {
        for id in ids {
            if self.execute("DELETE FROM records WHERE id = $1", args![id]).await? == 0 {
                return Ok(false);
            }
        }
        self.list_new_rows(&new_id(), files).await?;
        self.commit().await.map(|()| true)
    }
}

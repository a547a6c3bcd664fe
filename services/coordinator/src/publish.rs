//! Gives jobs, decisions and deliveries their rows.
//!
//! A worker writes the rows of one job. Every other job that shares the scan, at the time or later, and
//! every job of a dead scan, is settled here from the report in the ledger.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::NaiveDate;
use futures::future::try_join_all;
use layerguard_detect::Reports;
use layerguard_lake::{DataFile, EncodedFile, Record};
use layerguard_protocol::from_timestamp;
use layerguard_protocol::v1::{self, Verdict};

use crate::clock::{self, Micros};
use crate::error::{Error, Result};
use crate::service::Service;

/// How long an answer waits for its rows.
const PUBLISHING_PATIENCE: Duration = Duration::from_secs(3);

impl Service {
    /// Writes a job's tables, which stay invisible until the ledger lists them.
    pub(crate) async fn stage_tables(
        &self,
        tables: Vec<EncodedFile>,
        finished_at: Micros,
    ) -> Result<Vec<DataFile>> {
        self.stage(tables, clock::datetime(finished_at).date_naive()).await
    }

    async fn stage(&self, tables: Vec<EncodedFile>, day: NaiveDate) -> Result<Vec<DataFile>> {
        let puts = tables.into_iter().filter(|file| file.rows > 0).map(|file| {
            let key = DataFile::new_key(file.table, day);
            file.put(&self.store, day, key)
        });
        Ok(try_join_all(puts).await?)
    }

    /// Finishes a job if its scan has ended. Safe when several coordinators try at once.
    #[tracing::instrument(skip(self))]
    pub(crate) async fn settle(&self, job_id: &str) -> Result<()> {
        let Some((job, report)) = self.ledger.read().await?.unsettled_job(job_id).await? else {
            return Ok(());
        };
        let began_at = clock::now();
        let rows = job.clone().into_rows(Reports::decode(&report).map_err(Error::record)?);
        let (verdict, finished_at) =
            (rows.reports.worst().verdict.into(), rows.finished_at.timestamp_micros());
        let tables = tokio::task::spawn_blocking(move || layerguard_lake::encode(&[rows])).await??;
        let files = self.stage_tables(tables.into(), finished_at).await?;

        let mut txn = self.ledger.write().await?;
        txn.check_not_swept(began_at)?;
        let published = txn.publish(job_id, finished_at, &files).await?;
        txn.commit().await?;
        if published {
            self.note_finished(&job, verdict);
        }
        Ok(())
    }

    /// Moves the ledger's records into the lake. Safe when several coordinators try at once.
    pub(crate) async fn publish_records(&self) -> Result<()> {
        let _turn = self.records_turn.lock().await;
        loop {
            let unpublished = self.ledger.read().await?.unpublished_records().await?;
            if unpublished.is_empty() {
                return Ok(());
            }
            let (began_at, mut ids, mut files) = (clock::now(), Vec::new(), Vec::new());
            let mut days = BTreeMap::<_, Vec<Record>>::new();
            for (id, record) in unpublished {
                ids.push(id);
                days.entry(record.day()).or_default().push(record);
            }
            for (day, records) in days {
                files.extend(self.stage(layerguard_lake::encode_records(&records)?.into(), day).await?);
            }
            let txn = self.ledger.write().await?;
            txn.check_not_swept(began_at)?;
            if !txn.commit_records(&ids, &files).await? {
                try_join_all(files.iter().map(|file| self.store.delete(&file.key))).await?;
            }
        }
    }

    /// Lets a caller find its own record in SQL. The record is safe already, so a failure only leaves it to
    /// the background.
    pub(crate) async fn publish_records_soon(&self) {
        let _ = tokio::time::timeout(PUBLISHING_PATIENCE, self.publish_records()).await;
    }

    pub(crate) fn note_finished(&self, job: &v1::Job, verdict: Verdict) {
        let submitted_at = from_timestamp(job.submitted_at).unwrap_or_default();
        let seconds = (clock::datetime(clock::now()) - submitted_at).as_seconds_f64().max(0.0);
        tracing::info!(verdict = verdict.as_str_name(), reused = job.reused, seconds, "job finished");
        self.metrics.job_finished(verdict, seconds);
        self.metrics.verdicts_reused.inc_by(job.reused.into());
    }

    /// Deletes objects that the ledger has refused to name. After any other failure the commit may have
    /// gone through, so they are left to the sweep.
    pub(crate) async fn deleting_if_refused<T>(&self, keys: &[String], recorded: Result<T>) -> Result<T> {
        if let Err(Error::Refused(..)) = recorded {
            for key in keys {
                let _ = self.store.delete(key).await;
            }
        }
        recorded
    }
}

//! Files that wait for their clearance or for their host, after their senders have been answered.

use std::time::Duration;

use layerguard_protocol::Cause;
use layerguard_protocol::v1::{DueDelivery, Job, JobState, ReviewState};

use super::session::args;
use super::{Reader, Txn};
use crate::clock::micros;
use crate::error::Result;

/// The pause after a failure doubles from a second up to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

impl Reader<'_> {
    /// At most one for each printer, and none for a printer that has a transfer.
    pub(crate) async fn due_parcels(&mut self) -> Result<Vec<DueDelivery>> {
        // Most wait for a reviewer, and are left out here without the cost of a clearance.
        let sql = "SELECT p.job_id, p.printer, p.file_name, p.sha256 FROM parcels p
                   WHERE p.due_at <= $1 AND p.printer NOT IN (SELECT printer FROM transfers)
                   AND NOT EXISTS (SELECT 1 FROM reviews r WHERE r.sha256 = p.sha256 AND r.printer = p.printer
                                   AND r.review IN ($2, $3))
                   ORDER BY p.due_at";
        let held = args![self.now, ReviewState::Waiting as i32, ReviewState::Rejected as i32];
        let rows: Vec<(String, String, String, String)> = self.all(sql, held).await?;
        let mut due: Vec<DueDelivery> = Vec::new();
        for (job_id, printer, file_name, sha256) in rows {
            if due.iter().any(|earlier| earlier.printer == printer) {
                continue;
            }
            match self.clearance(&sha256, &printer, None).await {
                Ok(clearance) if clearance.cleared => {
                    due.push(DueDelivery { job_id, printer, file_name, sha256 })
                }
                Err(error) if error.cause() != Cause::UnknownPrinter => return Err(error),
                _ => {}
            }
        }
        Ok(due)
    }

    pub(super) async fn is_parcel_due(&mut self, job: &Job, file_name: &str) -> Result<bool> {
        let sql =
            "SELECT 1 FROM parcels WHERE sha256 = $1 AND printer = $2 AND file_name = $3 AND due_at <= $4";
        self.exists(sql, args![&job.sha256, &job.printer, file_name, self.now]).await
    }

    pub(super) async fn has_parcel(&mut self, job: &Job) -> Result<bool> {
        let sql = "SELECT 1 FROM parcels WHERE sha256 = $1 AND printer = $2";
        self.exists(sql, args![&job.sha256, &job.printer]).await
    }
}

impl Txn<'_> {
    pub(crate) async fn queue_parcel(
        &mut self,
        job_id: &str,
        file_name: &str,
        printers: Option<&[String]>,
    ) -> Result<()> {
        let job = self.job_without_plates(job_id, printers).await?;
        if job.state() == JobState::Cancelled {
            return Ok(());
        }
        let sql =
            "INSERT INTO parcels (sha256, printer, file_name, job_id, due_at) VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT (sha256, printer, file_name) DO UPDATE SET job_id = $4, due_at = $5";
        self.execute(sql, args![job.sha256, job.printer, file_name, job_id, self.now]).await.map(drop)
    }

    pub(super) async fn remove_parcel(&mut self, job: &Job, file_name: &str) -> Result<()> {
        let sql = "DELETE FROM parcels WHERE sha256 = $1 AND printer = $2 AND file_name = $3";
        self.execute(sql, args![&job.sha256, &job.printer, file_name]).await.map(drop)
    }

    /// Otherwise a cancelled job's file would be delivered when another job clears the same bytes.
    pub(super) async fn withdraw_parcel(&mut self, job_id: &str) -> Result<()> {
        self.execute("DELETE FROM parcels WHERE job_id = $1", args![job_id]).await.map(drop)
    }

    /// Says whether `failure` differs from the one before.
    pub(super) async fn postpone_parcel(
        &mut self,
        job: &Job,
        file_name: &str,
        failure: &str,
    ) -> Result<bool> {
        let sql = "SELECT failures, last_failure FROM parcels WHERE sha256 = $1 AND printer = $2 AND file_name = $3";
        let row: Option<(i32, String)> = self.first(sql, args![&job.sha256, &job.printer, file_name]).await?;
        let (failures, last_failure) = row.unwrap_or_default();
        let pause = Duration::from_secs(2_u64.saturating_pow(failures.unsigned_abs())).min(LONGEST_PAUSE);
        let sql = "UPDATE parcels SET failures = failures + 1, last_failure = $4, due_at = $5
                   WHERE sha256 = $1 AND printer = $2 AND file_name = $3";
        self.execute(sql, args![&job.sha256, &job.printer, file_name, failure, self.now + micros(pause)])
            .await?;
        Ok(failure != last_failure)
    }

    /// A parcel lasts as long as its upload.
    pub(super) async fn forget_expired_parcels(&mut self) -> Result<()> {
        let sql =
            "DELETE FROM parcels WHERE NOT EXISTS (SELECT 1 FROM uploads u WHERE u.sha256 = parcels.sha256)";
        self.execute(sql, args![]).await.map(drop)
    }
}

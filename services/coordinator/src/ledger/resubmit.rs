//! New jobs for stored uploads: retries and rescans.

use std::collections::HashSet;

use layerguard_protocol::Cause;
use layerguard_protocol::v1::{self, JobState, Priority};

use super::session::args;
use super::{Txn, new_id};
use crate::error::{Error, Result};

#[derive(Default)]
pub(crate) struct Resubmitted {
    pub job_ids: Vec<String>,
    /// The SHA-256 and the printer of each job whose upload or printer is gone.
    pub skipped: HashSet<(String, String)>,
}

impl Txn<'_> {
    /// Retrying a job twice does nothing.
    pub(crate) async fn retry_job(&mut self, actor: &str, id: &str, tally: &mut Resubmitted) -> Result<()> {
        let job = self.job_record(id, None).await?.job;
        if !job.dead {
            return Err(Error::refused(
                Cause::JobNotDead,
                format!("job {id} did not end in a failure of the service"),
            ));
        }
        if self.execute("UPDATE jobs SET retried = 1 WHERE id = $1 AND retried = 0", args![id]).await? == 0 {
            return Ok(());
        }
        let detail = match self.digest_for_another_job(&job, tally).await? {
            Some(_) => format!("as job {}", self.repeat(&job, job.priority, tally).await?),
            None => "skipped: its upload or printer is gone".to_owned(),
        };
        self.audit(actor, "job.retry", id, &detail).await
    }

    pub(crate) async fn rescan_job(&mut self, job: &v1::Job, tally: &mut Resubmitted) -> Result<()> {
        if job.state() == JobState::Cancelled {
            return Ok(());
        }
        let Some(digest) = self.digest_for_another_job(job, tally).await? else { return Ok(()) };
        // `|| ''` keeps the planner from going through all of the printer's jobs.
        let sql = "SELECT 1 FROM scans s JOIN jobs j ON j.scan_id = s.id
                   WHERE s.sha256 = $1 AND s.config_digest = $2 AND s.state IN ('open', 'done')
                   AND j.printer || '' = $3 AND j.state <> $4";
        if !self.exists(sql, args![&job.sha256, digest, &job.printer, JobState::Cancelled as i32]).await? {
            self.repeat(job, Priority::Low.into(), tally).await?;
        }
        Ok(())
    }

    /// The digest that a new job would get, if the upload and the printer are still there.
    async fn digest_for_another_job(
        &mut self,
        job: &v1::Job,
        tally: &mut Resubmitted,
    ) -> Result<Option<String>> {
        match self.pin(&job.printer).await {
            Ok(pin) if self.upload_key(&job.sha256).await?.is_some() => Ok(Some(pin.config_digest)),
            Ok(_) | Err(Error::Refused(Cause::UnknownPrinter, _)) => {
                tally.skipped.insert((job.sha256.clone(), job.printer.clone()));
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    async fn repeat(&mut self, job: &v1::Job, priority: i32, tally: &mut Resubmitted) -> Result<String> {
        let v1::Job { file_name, size_bytes, sha256, printer, order_id, labels, .. } = job.clone();
        let idempotency_key = String::new();
        let header = v1::SubmitHeader {
            file_name,
            size_bytes,
            sha256,
            idempotency_key,
            printer,
            order_id,
            labels,
            priority,
        };
        let id = new_id();
        self.create_job(&id, &header, &job.submitter, &job.id).await?;
        tally.job_ids.push(id.clone());
        Ok(id)
    }
}

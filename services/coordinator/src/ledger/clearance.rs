//! May these bytes print on this printer now?

use layerguard_protocol::v1::{self, ClearanceReason, DecisionKind, JobState, Verdict};

use super::Reader;
use super::conditions::Conditions;
use super::pins::Pin;
use super::session::args;
use crate::error::Result;

impl Reader<'_> {
    pub(crate) async fn clearance(
        &mut self,
        sha256: &str,
        printer: &str,
        visible_printers: Option<&[String]>,
    ) -> Result<v1::CheckClearanceResponse> {
        let Pin { config_digest, .. } = self.pin(printer).await?;
        let sql = "SELECT id, state, verdict FROM scans
                   WHERE sha256 = $1 AND config_digest = $2 AND state <> 'abandoned'
                   ORDER BY state = 'dead', created_at DESC LIMIT 1";
        let scan: Option<(String, String, i32)> = self.first(sql, args![sha256, &config_digest]).await?;
        let decision = self.last_decision(sha256, printer).await?.map(|(_, decision)| decision);
        let mut answer = v1::CheckClearanceResponse { config_digest, decision, ..Default::default() };
        let last = |kind| answer.decision.clone().filter(|decision| decision.kind() == kind);
        let (release, rejection) = (last(DecisionKind::Release), last(DecisionKind::Reject));

        let reason = match scan {
            Some((scan_id, state, verdict)) => {
                answer.verdict = verdict;
                answer.job_id = self.job_of_scan(&scan_id, printer, visible_printers).await?;
                match (state.as_str(), answer.verdict(), release) {
                    ("open", ..) => ClearanceReason::Pending,
                    ("done", Verdict::Pass, _) => ClearanceReason::Passed,
                    // Compared here too, since a scan that another printer's job asked for records no lapse.
                    ("done", Verdict::Review | Verdict::Block, Some(release))
                        if self.new_since(&release.job_id, &scan_id).await?.is_none() =>
                    {
                        ClearanceReason::Released
                    }
                    _ => ClearanceReason::NotPassed,
                }
            }
            None if self.was_scanned(sha256).await? => ClearanceReason::Stale,
            None => ClearanceReason::NeverScanned,
        };
        answer.set_reason(if rejection.is_some() { ClearanceReason::Rejected } else { reason });
        answer.cleared = matches!(answer.reason(), ClearanceReason::Passed | ClearanceReason::Released);
        Ok(answer)
    }

    async fn was_scanned(&mut self, sha256: &str) -> Result<bool> {
        self.exists("SELECT 1 FROM scans WHERE sha256 = $1 AND state = 'done'", args![sha256]).await
    }

    /// The latest that the caller may see, on this printer if there is one. Empty if there is none.
    async fn job_of_scan(
        &mut self,
        scan_id: &str,
        printer: &str,
        visible: Option<&[String]>,
    ) -> Result<String> {
        // `|| ''` keeps the planner from going through all of the printers' jobs.
        let mut conditions = Conditions::on_printers_in("j.printer || ''", visible);
        conditions.add(
            "j.scan_id = ? AND j.state <> ? ORDER BY j.printer = ? DESC, j.seq DESC LIMIT 1",
            args![scan_id, JobState::Cancelled as i32, printer],
        );
        let job = self.jobs_where(&conditions.sql, conditions.args).await?.pop();
        Ok(job.map(|record| record.job.id).unwrap_or_default())
    }
}

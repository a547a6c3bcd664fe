//! Decisions on flagged bytes: who may make which, and their history.

use layerguard_lake::Record;
use layerguard_protocol::v1::{self, Alarm, DecisionKind, JobState, Verdict};
use layerguard_protocol::{Cause, short_name};
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, FromRow, Row};

use super::conditions::Conditions;
use super::jobs::JobRecord;
use super::reviews::Review;
use super::session::args;
use super::{Reader, Txn, new_id};
use crate::clock::{Micros, datetime, timestamp};
use crate::error::{Error, Result};
use crate::novelty;

/// The columns of `decisions d`, named so that they can stand beside a job's.
macro_rules! decision_columns {
    () => {
        "d.seq AS d_seq, d.id AS d_id, d.kind AS d_kind, d.job_id AS d_job_id, d.sha256 AS d_sha256,
         d.printer AS d_printer, d.reviewer AS d_reviewer, d.reason AS d_reason, d.alarm AS d_alarm,
         d.ended_decision_id AS d_ended_decision_id, d.decided_at AS d_decided_at"
    };
}
pub(super) use decision_columns;

/// A decision and its number. `None` when an outer join found none.
pub(super) struct DecisionRecord(pub Option<(i64, v1::Decision)>);

impl FromRow<'_, AnyRow> for DecisionRecord {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        let Some(seq) = row.try_get("d_seq")? else { return Ok(Self(None)) };
        let decision = v1::Decision {
            id: row.try_get("d_id")?,
            kind: row.try_get("d_kind")?,
            job_id: row.try_get("d_job_id")?,
            sha256: row.try_get("d_sha256")?,
            printer: row.try_get("d_printer")?,
            reviewer: row.try_get("d_reviewer")?,
            reason: row.try_get("d_reason")?,
            alarm: row.try_get("d_alarm")?,
            ended_decision_id: row.try_get("d_ended_decision_id")?,
            decided_at: Some(timestamp(row.try_get("d_decided_at")?)),
        };
        Ok(Self(Some((seq, decision))))
    }
}

impl Reader<'_> {
    /// Newest first, each with its number. With `sha256`, only those on these bytes.
    pub(crate) async fn decisions(
        &mut self,
        sha256: Option<&str>,
        printers: Option<&[String]>,
        before: i64,
        limit: u32,
    ) -> Result<Vec<(i64, v1::Decision)>> {
        let mut conditions = Conditions::on_printers_in("d.printer", printers);
        if let Some(sha256) = sha256 {
            conditions.add("d.sha256 = ?", args![sha256]);
        }
        conditions.add("d.seq < ? ORDER BY d.seq DESC LIMIT ?", args![before, limit]);
        let sql = format!("SELECT {} FROM decisions d WHERE {}", decision_columns!(), conditions.sql);
        let records: Vec<DecisionRecord> = self.all(AssertSqlSafe(sql), conditions.args).await?;
        Ok(records.into_iter().filter_map(|record| record.0).collect())
    }

    pub(super) async fn last_decision(
        &mut self,
        sha256: &str,
        printer: &str,
    ) -> Result<Option<(i64, v1::Decision)>> {
        Ok(self.decisions(Some(sha256), Some(&[printer.to_owned()]), i64::MAX, 1).await?.pop())
    }

    /// Whether the token has submitted these bytes, to any printer.
    pub(crate) async fn has_submitted(&mut self, token: &v1::Token, sha256: &str) -> Result<bool> {
        let sql =
            "SELECT 1 FROM scans s JOIN jobs j ON j.scan_id = s.id WHERE s.sha256 = $1 AND j.submitter = $2";
        self.exists(sql, args![sha256, &token.name]).await
    }

    /// The first thing that a scan found beyond the findings of a job, in words.
    pub(super) async fn new_since(&mut self, job_id: &str, scan_id: &str) -> Result<Option<String>> {
        let seen_scan_id: String =
            self.value("SELECT scan_id FROM jobs WHERE id = $1", args![job_id]).await?;
        if seen_scan_id == scan_id {
            return Ok(None);
        }
        Ok(novelty::first_new(&self.plates(&seen_scan_id).await?, &self.plates(scan_id).await?))
    }

    /// Refuses to release on old findings when the scan that counts now has others.
    async fn check_not_superseded(&mut self, job: &v1::Job, review: &Review) -> Result<()> {
        let config_digest = self.pin(&job.printer).await?.config_digest;
        let scan_id = match self.live_scan(&job.sha256, &config_digest).await? {
            Some(scan) if scan.is_done => scan.id,
            _ => self.value("SELECT scan_id FROM jobs WHERE seq = $1", args![review.flagged_seq]).await?,
        };
        let Some(new) = self.new_since(&job.id, &scan_id).await? else { return Ok(()) };
        let sql = "SELECT id FROM jobs WHERE scan_id = $1 AND printer || '' = $2 AND state = $3
                   ORDER BY seq DESC LIMIT 1";
        let values = args![scan_id, &job.printer, JobState::Finished as i32];
        let advice = match self.optional::<String>(sql, values).await? {
            Some(id) => format!("review job {id} instead"),
            None => "submit the file again or rescan it, and review that job".to_owned(),
        };
        Err(Error::refused(
            Cause::JobSuperseded,
            format!("another scan of these bytes found {new}; {advice}"),
        ))
    }

    async fn check_allowed(
        &mut self,
        reviewer: &v1::Token,
        request: &v1::DecideRequest,
        job: &v1::Job,
        review: &Review,
    ) -> Result<()> {
        let is_awaited =
            |standing: &v1::Decision| ["", &standing.id].contains(&&*request.revoked_decision_id);
        let lifts_hold = match (request.kind(), review.standing()) {
            (DecisionKind::Revoke, None) => {
                let detail = "no release or rejection stands for these bytes on this printer";
                return Err(Error::refused(Cause::NothingToRevoke, detail));
            }
            (DecisionKind::Revoke, Some(standing)) if is_awaited(standing) => {
                standing.kind() == DecisionKind::Reject
            }
            (_, Some(standing)) => return Err(already_decided(standing)),
            (kind, None) => kind == DecisionKind::Release,
        };
        if lifts_hold && self.has_submitted(reviewer, &job.sha256).await? {
            let detail = format!("the token {:?} submitted these bytes; ask another reviewer", reviewer.name);
            return Err(Error::refused(Cause::OwnSubmission, detail));
        }
        if request.kind() == DecisionKind::Release {
            self.check_not_superseded(job, review).await?;
        }
        Ok(())
    }
}

impl Txn<'_> {
    pub(crate) async fn decide(
        &mut self,
        reviewer: &v1::Token,
        printers: Option<&[String]>,
        request: &v1::DecideRequest,
    ) -> Result<v1::DecideResponse> {
        let JobRecord { seq, job, .. } = self.job_record(&request.job_id, printers).await?;
        check_decidable(&job, request.kind())?;
        let mut review = self.review_of(&job).await?;
        let repeated = review.decision.as_ref().filter(|(_, last)| is_repeat(last, reviewer, request));
        if let Some((_, last)) = repeated {
            return Ok(v1::DecideResponse { decision: Some(last.clone()), job: Some(job), replayed: true });
        }
        // During a rollout, a coordinator that keeps no queue may have finished the job.
        if review.flagged_seq == 0 {
            review.flagged_seq = seq;
        }
        self.check_allowed(reviewer, request, &job, &review).await?;

        let v1::DecideRequest { kind, alarm, reason, .. } = request.clone();
        let decision =
            v1::Decision { kind, alarm, reason, reviewer: reviewer.name.clone(), ..Default::default() };
        let decision = self.append_decision(&mut review, &job, decision).await?;
        let action = format!("review.{}", kind_name(&decision));
        self.audit(&reviewer.name, &action, &job.id, &decision.reason).await?;
        let job = self.job_record(&job.id, None).await?.job;
        Ok(v1::DecideResponse { decision: Some(decision), job: Some(job), replayed: false })
    }

    /// Ends a release that does not cover the findings of a job that has just finished.
    pub(super) async fn lapse_if_outdated(
        &mut self,
        review: &mut Review,
        finished: &JobRecord,
    ) -> Result<()> {
        if let Some(release) = review.standing().filter(|decision| decision.kind() == DecisionKind::Release)
            && let Some(new) = self.new_since(&release.job_id, &finished.scan_id).await?
        {
            let reason = format!("a later scan found something new: {new}");
            let lapse = v1::Decision { kind: DecisionKind::Lapse.into(), reason, ..Default::default() };
            self.append_decision(review, &finished.job, lapse).await?;
        }
        Ok(())
    }

    /// Completes `decision`, and gives it to the history, the watchers and the lake together.
    async fn append_decision(
        &mut self,
        review: &mut Review,
        job: &v1::Job,
        decision: v1::Decision,
    ) -> Result<v1::Decision> {
        let seq = self.record_event(&job.id, JobState::Finished).await?;
        let decision = v1::Decision {
            id: new_id(),
            job_id: job.id.clone(),
            sha256: job.sha256.clone(),
            printer: job.printer.clone(),
            ended_decision_id: review.standing().map(|ended| ended.id.clone()).unwrap_or_default(),
            decided_at: Some(timestamp(self.now)),
            ..decision
        };
        let sql = "INSERT INTO decisions (seq, id, kind, job_id, sha256, printer, reviewer, reason, alarm,
                                          ended_decision_id, decided_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)";
        let v1::Decision {
            id,
            kind,
            job_id,
            sha256,
            printer,
            reviewer,
            reason,
            alarm,
            ended_decision_id,
            ..
        } = &decision;
        let values = args![
            seq,
            id,
            *kind,
            job_id,
            sha256,
            printer,
            reviewer,
            reason,
            *alarm,
            ended_decision_id,
            self.now
        ];
        self.execute(sql, values).await?;
        self.add_record(lake_row(seq, &decision, job, self.now)).await?;
        review.decision = Some((seq, decision.clone()));
        self.save_review(review, seq).await?;
        Ok(decision)
    }
}

/// Any finished job of the bytes will do for a revocation, which accepts no findings.
fn check_decidable(job: &v1::Job, kind: DecisionKind) -> Result<()> {
    let why = match job.verdict() {
        Verdict::Unspecified => return Err(Error::job_not_finished(job)),
        _ if kind == DecisionKind::Revoke => return Ok(()),
        Verdict::Review | Verdict::Block => return Ok(()),
        Verdict::Pass => "passed, so there is nothing to decide",
        Verdict::Error => "is an error: the file was not read to its end, and can never be released",
    };
    Err(Error::refused(Cause::NotFlagged, format!("job {} {why}", job.id)))
}

fn is_repeat(last: &v1::Decision, reviewer: &v1::Token, request: &v1::DecideRequest) -> bool {
    (&last.reviewer, &last.job_id, last.kind, last.alarm, &last.reason)
        == (&reviewer.name, &request.job_id, request.kind, request.alarm, &request.reason)
}

fn already_decided(standing: &v1::Decision) -> Error {
    let verb = if standing.kind() == DecisionKind::Release { "released" } else { "rejected" };
    let detail = format!(
        "{:?} has {verb} these bytes on this printer (decision {}); to change that, revoke it first",
        standing.reviewer, standing.id
    );
    Error::refused(Cause::AlreadyDecided, detail)
}

fn kind_name(decision: &v1::Decision) -> String {
    short_name(decision.kind().as_str_name(), "DECISION_KIND_")
}

fn lake_row(seq: i64, decision: &v1::Decision, job: &v1::Job, at: Micros) -> Record {
    Record::Decision(layerguard_lake::Decision {
        id: decision.id.clone(),
        number: seq.cast_unsigned(),
        job_id: job.id.clone(),
        decided_at: datetime(at),
        kind: kind_name(decision),
        reviewer: layerguard_protocol::if_given(&decision.reviewer).cloned(),
        reason: decision.reason.clone(),
        true_alarm: (decision.alarm() != Alarm::Unspecified).then(|| decision.alarm() == Alarm::True),
        ended_decision_id: layerguard_protocol::if_given(&decision.ended_decision_id).cloned(),
        printer: job.printer.clone(),
        file_name: job.file_name.clone(),
        sha256: job.sha256.clone(),
        verdict: short_name(job.verdict().as_str_name(), "VERDICT_"),
        submitter: job.submitter.clone(),
    })
}

//! `layerguard review`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use layerguard_protocol::v1::{self, DecisionKind};
use layerguard_protocol::{Connection, from_timestamp};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::client::{Client, Patience, answer, pages, refusal};
use crate::listing::{Listing, Record, cell, enum_name, time};
use crate::remote::Remote;
use crate::verdicts::print;
use crate::verdicts::tally::Tally;

/// The columns of a decision that fit on a terminal. JSON has them all.
const TABLE_COLUMNS: [&str; 7] =
    ["decided_at", "decision", "job_id", "printer", "reviewer", "alarm", "reason"];

/// Release or reject the files that the service has flagged
#[derive(clap::Args)]
#[command(
    after_help = "A decision holds for the job's bytes on the job's printer, and never changes its verdict."
)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[arg(long, global = true, value_enum, default_value_t = Listing::Text)]
    format: Listing,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum Command {
    /// List what waits for a decision, longest first
    #[command(visible_alias = "queue")]
    List {
        #[arg(long, value_name = "NAME")]
        printer: Option<String>,
        /// The most entries to show
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: u32,
    },
    /// Show a job's findings, and the decisions on its bytes
    Show { job: String },
    /// Save a job's file, for `layerguard report` or `layerguard diff`
    Download {
        job: String,
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    /// Let a job's bytes print on its printer in spite of its findings
    Release(Judgement),
    /// Keep a job's bytes off its printer, whatever a later scan says
    Reject(Judgement),
    /// Withdraw the release or rejection of a job's bytes
    Revoke(Grounds),
    /// List decisions, newest first
    History {
        /// Only those on this job's bytes and printer
        job: Option<String>,
        /// The most decisions to show
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: u32,
    },
}

#[derive(clap::Args)]
struct Grounds {
    /// The job's id, as `review list` shows it
    job: String,
    /// Why; it stays on record
    #[arg(long, value_name = "TEXT")]
    reason: String,
    #[command(flatten)]
    patience: Patience,
}

#[derive(clap::Args)]
struct Judgement {
    #[command(flatten)]
    grounds: Grounds,
    #[command(flatten)]
    alarm: Alarm,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Alarm {
    /// What the scan found is really there, whether or not it was meant
    #[arg(long)]
    true_alarm: bool,
    /// The scan was wrong
    #[arg(long)]
    false_alarm: bool,
}

pub async fn run(Args { command, format, remote }: Args) -> Result<()> {
    let connection = remote.connect()?;
    let (kind, grounds, alarm) = match command {
        Command::List { printer, limit } => return list(&connection, printer, limit, format).await,
        Command::Show { job } => return show(&connection, job, format).await,
        Command::Download { job, output } => return download(&connection, job, output).await,
        Command::History { job, limit } => return history(&connection, job, limit, format).await,
        Command::Release(Judgement { grounds, alarm }) => (DecisionKind::Release, grounds, alarm.into()),
        Command::Reject(Judgement { grounds, alarm }) => (DecisionKind::Reject, grounds, alarm.into()),
        Command::Revoke(grounds) => (DecisionKind::Revoke, grounds, v1::Alarm::Unspecified),
    };
    let Grounds { job: job_id, reason, patience } = grounds;
    let request =
        v1::DecideRequest { job_id, kind: kind.into(), reason, alarm: alarm.into(), ..Default::default() };
    let decide = async || connection.reviews().decide(request.clone()).await;
    let decided = answer(Client::new(connection.clone(), &patience).retry(decide).await)?;

    let (job, decision) = (decided.job.unwrap_or_default(), decided.decision.unwrap_or_default());
    let outcome = match job.review() {
        v1::ReviewState::Released => "RELEASED",
        v1::ReviewState::Rejected => "REJECTED",
        _ => "REVOKED",
    };
    let printer = if job.printer.is_empty() { "the default profile" } else { &job.printer };
    let sequel = if job.review() == v1::ReviewState::Waiting { "; it is back in the queue" } else { "" };
    let text = format!("{outcome} {} on {printer}{sequel}", job.file_name);
    Ok(format.say(&text, decision_record(&decision))?)
}

async fn list(connection: &Connection, printer: Option<String>, limit: u32, format: Listing) -> Result<()> {
    let printer = printer.unwrap_or_default();
    let mut total = 0;
    let entries = pages(limit, async |page_size, page_token| {
        let request = v1::ListReviewQueueRequest { printer: printer.clone(), page_size, page_token };
        let page = answer(connection.reviews().list_review_queue(request).await)?;
        total = page.total;
        Ok((page.entries, page.next_page_token))
    })
    .await?;
    let unshown = total.saturating_sub(entries.len() as u64);
    format.print(entries.into_iter().map(|entry| {
        let job = entry.job.unwrap_or_default();
        let back_after = job.decision.as_ref().map(kind);
        let mut record = vec![
            ("job_id", json!(job.id)),
            ("waiting_since", time(from_timestamp(entry.waiting_since))),
            ("verdict", enum_name(job.verdict().as_str_name(), "VERDICT_")),
            ("printer", json!(job.printer)),
            ("submitter", json!(job.submitter)),
            ("back_after", json!(back_after)),
            ("file_name", json!(job.file_name)),
        ];
        if format == Listing::Jsonl {
            record.extend([
                ("sha256", json!(job.sha256)),
                ("order_id", json!(job.order_id)),
                ("own_submission", json!(entry.own_submission)),
            ]);
        }
        record
    }))?;
    if unshown > 0 && format == Listing::Text {
        writeln!(io::stdout(), "and {unshown} more; raise --limit to see them")?;
    }
    Ok(())
}

async fn get_job(connection: &Connection, job_id: String) -> Result<v1::Job> {
    Ok(answer(connection.jobs().get_job(v1::GetJobRequest { job_id }).await)?.job.unwrap_or_default())
}

async fn show(connection: &Connection, job_id: String, format: Listing) -> Result<()> {
    let job = get_job(connection, job_id).await?;
    ensure!(job.has_ended(), "job {} has no verdict yet", job.id);
    let as_text = format == Listing::Text;

    print::verdicts(format.into(), job.file_name.as_ref(), &job, &mut Tally::default())?;
    if as_text {
        let review = cell(&enum_name(job.review().as_str_name(), "REVIEW_STATE_"));
        let [printer, submitter] = [&job.printer, &job.submitter].map(|text| cell(&json!(text)));
        writeln!(
            io::stdout(),
            "\nPrinter: {printer}\nSubmitter: {submitter}\nReview: {review}\n\nDecisions:"
        )?;
    }
    history(connection, Some(job.id), u32::MAX, format).await
}

/// The file appears only once it is whole and has the job's hash.
async fn download(connection: &Connection, job_id: String, output: PathBuf) -> Result<()> {
    let job = get_job(connection, job_id.clone()).await?;
    let mut chunks = answer(connection.inspection().read_upload(v1::ReadUploadRequest { job_id }).await)?;
    let cannot_write = || format!("cannot write {}", output.display());
    let mut draft =
        tempfile::NamedTempFile::new_in(output.parent().unwrap_or(&output)).with_context(cannot_write)?;
    let mut hasher = Sha256::new();
    while let Some(v1::ReadUploadResponse { chunk }) = chunks.message().await.map_err(refusal)? {
        hasher.update(&chunk);
        draft.write_all(&chunk).with_context(cannot_write)?;
    }
    ensure!(hex::encode(hasher.finalize()) == job.sha256, "the stored file is not the one that was scanned");
    draft.persist_noclobber(&output).map(drop).map_err(|failure| failure.error).with_context(cannot_write)
}

async fn history(connection: &Connection, job: Option<String>, limit: u32, format: Listing) -> Result<()> {
    let job_id = job.unwrap_or_default();
    let decisions = pages(limit, async |page_size, page_token| {
        let request = v1::ListDecisionsRequest { job_id: job_id.clone(), page_size, page_token };
        let page = answer(connection.reviews().list_decisions(request).await)?;
        Ok((page.decisions, page.next_page_token))
    })
    .await?;
    Ok(format.print(decisions.iter().map(|decision| {
        let mut record = decision_record(decision);
        record.retain(|(name, _)| format == Listing::Jsonl || TABLE_COLUMNS.contains(name));
        record
    }))?)
}

impl From<Alarm> for v1::Alarm {
    fn from(alarm: Alarm) -> Self {
        if alarm.true_alarm { Self::True } else { Self::False }
    }
}

/// "released by ada: the pause is meant".
pub fn summary(decision: &v1::Decision) -> String {
    let v1::Decision { reviewer, reason, .. } = decision;
    match decision.kind() {
        DecisionKind::Release => format!("released by {reviewer}: {reason}"),
        DecisionKind::Reject => format!("rejected by {reviewer}: {reason}"),
        DecisionKind::Revoke => format!("a decision was revoked by {reviewer}: {reason}"),
        DecisionKind::Lapse => format!("its release lapsed, as {reason}"),
        DecisionKind::Unspecified => reason.clone(),
    }
}

fn kind(decision: &v1::Decision) -> serde_json::Value {
    enum_name(decision.kind().as_str_name(), "DECISION_KIND_")
}

pub fn decision_record(decision: &v1::Decision) -> Record {
    vec![
        ("decision_id", json!(decision.id)),
        ("decided_at", time(from_timestamp(decision.decided_at))),
        ("decision", kind(decision)),
        ("job_id", json!(decision.job_id)),
        ("sha256", json!(decision.sha256)),
        ("printer", json!(decision.printer)),
        ("reviewer", json!(decision.reviewer)),
        ("alarm", enum_name(decision.alarm().as_str_name(), "ALARM_")),
        ("reason", json!(decision.reason)),
        ("ended_decision_id", json!(decision.ended_decision_id)),
    ]
}

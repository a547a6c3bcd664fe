//! `layerguard job`

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use layerguard_protocol::{from_timestamp, v1};
use serde_json::json;

use crate::client::{Client, Patience, answer, pages};
use crate::filter::Filter;
use crate::listing::{Listing, Record, cell, enum_name, object, time};
use crate::remote::Remote;
use crate::review;
use crate::verdicts::print;
use crate::verdicts::tally::Tally;

/// The columns that fit on a terminal. JSON has them all.
const TABLE_COLUMNS: [&str; 8] =
    ["job_id", "submitted_at", "state", "verdict", "review", "printer", "order_id", "file_name"];

/// List, follow and cancel the service's jobs
#[derive(clap::Args)]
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
    /// Show a job as it is now
    Get { id: String },
    /// Wait for a job's verdict, with the output and exit status of `submit`
    Wait {
        id: String,
        #[command(flatten)]
        patience: Patience,
    },
    /// List jobs, newest first
    List {
        /// The most jobs to show
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: u32,
        #[command(flatten)]
        filter: Filter,
    },
    /// End a job that has no verdict yet
    Cancel { id: String },
    /// Print a line for each change of state and each decision, of one job or of all
    Watch {
        id: Option<String>,
        /// Start after the line that had this cursor; 0 is the beginning of history
        #[arg(long)]
        cursor: Option<String>,
        /// Go on after the job's verdict, while it waits for a reviewer
        #[arg(long, requires = "id")]
        until_decided: bool,
        #[command(flatten)]
        patience: Patience,
    },
}

pub async fn run(Args { command, format, remote }: Args) -> Result<ExitCode> {
    let connection = remote.connect()?;
    let mut jobs = connection.jobs();
    match command {
        Command::Get { id } => {
            show(format, answer(jobs.get_job(v1::GetJobRequest { job_id: id }).await)?.job)?
        }
        Command::Cancel { id } => {
            show(format, answer(jobs.cancel_job(v1::CancelJobRequest { job_id: id }).await)?.job)?;
        }
        Command::Wait { id, patience } => return wait(&Client::new(connection, &patience), id, format).await,
        Command::List { limit, filter } => {
            let filter = Some(v1::JobFilter::from(filter));
            let found = pages(limit, async |page_size, page_token| {
                let request = v1::ListJobsRequest { filter: filter.clone(), page_size, page_token };
                answer(jobs.list_jobs(request).await).map(|page| (page.jobs, page.next_page_token))
            })
            .await?;
            show(format, found)?;
        }
        Command::Watch { id, cursor, until_decided, patience } => {
            let request = v1::WatchJobsRequest {
                job_id: id.unwrap_or_default(),
                cursor: cursor.unwrap_or_default(),
                until_decided,
            };
            let print_change = |change: v1::WatchJobsResponse| {
                let mut record = record(change.job.unwrap_or_default(), format);
                record.insert(0, ("cursor", json!(change.cursor)));
                let mut cells: Vec<_> = record.iter().map(|(_, value)| cell(value)).collect();
                if let Some(decision) = &change.decision {
                    cells.push(format!("({})", review::summary(decision)));
                    record.push(("decision", object(review::decision_record(decision))));
                }
                Ok(format.say(&cells.join("  "), record)?)
            };
            Client::new(connection, &patience).watch(request, print_change).await?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn wait(client: &Client, id: String, format: Listing) -> Result<ExitCode> {
    let job = client.ended(v1::Job { id, ..Default::default() }).await?;

    let mut tally = Tally::default();
    print::verdicts(format.into(), job.file_name.as_ref(), &job, &mut tally)?;
    Ok(tally.exit_code())
}

fn show(format: Listing, jobs: impl IntoIterator<Item = v1::Job>) -> Result<()> {
    Ok(format.print(jobs.into_iter().map(|job| record(job, format)))?)
}

fn record(job: v1::Job, format: Listing) -> Record {
    let mut record = vec![
        ("job_id", json!(job.id)),
        ("submitted_at", time(from_timestamp(job.submitted_at))),
        ("started_at", time(from_timestamp(job.started_at))),
        ("finished_at", time(from_timestamp(job.finished_at))),
        ("state", enum_name(job.state().as_str_name(), "JOB_STATE_")),
        ("verdict", enum_name(job.verdict().as_str_name(), "VERDICT_")),
        ("review", enum_name(job.review().as_str_name(), "REVIEW_STATE_")),
        ("error", json!(job.error)),
        ("printer", json!(job.printer)),
        ("submitter", json!(job.submitter)),
        ("order_id", json!(job.order_id)),
        ("labels", json!(job.labels)),
        ("priority", enum_name(job.priority().as_str_name(), "PRIORITY_")),
        ("file_name", json!(job.file_name)),
        ("size_bytes", json!(job.size_bytes)),
        ("sha256", json!(job.sha256)),
        ("config_digest", json!(job.config_digest)),
        ("model_version", json!(job.model_version)),
        ("device", json!(job.device)),
        ("reused", json!(job.reused)),
        ("dead", json!(job.dead)),
        ("source_job_id", json!(job.source_job_id)),
    ];
    record.retain(|(name, _)| format == Listing::Jsonl || TABLE_COLUMNS.contains(name));
    record
}

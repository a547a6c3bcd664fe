//! `layerguard admin rescan` and `layerguard admin retry`

use anyhow::Result;
use layerguard_protocol::v1;
use serde_json::json;

use super::Admin;
use crate::client::answer;
use crate::filter::Filter;
use crate::listing::Listing;
use crate::terminal::count;

/// Scan stored uploads that have no verdict under the active configuration, at low priority
#[derive(clap::Args)]
pub struct Rescan {
    #[command(flatten)]
    filter: Filter,
}

/// Make a new job for each job that a failure of the service ended
#[derive(clap::Args)]
pub struct Retry {
    /// The dead jobs [default: all that have not been retried]
    #[arg(value_name = "ID")]
    job_ids: Vec<String>,
}

pub async fn rescan(mut admin: Admin, args: Rescan, format: Listing) -> Result<()> {
    let queued = answer(admin.rescan(v1::RescanRequest { filter: Some(args.filter.into()) }).await)?;
    print(format, &queued.job_ids, queued.skipped)
}

pub async fn retry(mut admin: Admin, args: Retry, format: Listing) -> Result<()> {
    let queued = answer(admin.retry_jobs(v1::RetryJobsRequest { job_ids: args.job_ids }).await)?;
    print(format, &queued.job_ids, queued.skipped)
}

fn print(format: Listing, job_ids: &[String], skipped: u64) -> Result<()> {
    let mut text = format!("queued {}", count(job_ids.len(), "job"));
    if skipped > 0 {
        text += &format!("; skipped {skipped} whose upload has expired or whose printer was deleted");
    }
    Ok(format.say(&text, vec![("job_ids", json!(job_ids)), ("skipped", json!(skipped))])?)
}

//! The options that choose jobs.

use chrono::{DateTime, Utc};
use clap::ValueEnum;
use layerguard_protocol::{to_timestamp, v1};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters (all that are given must match)")]
pub struct Filter {
    #[arg(long, value_enum)]
    state: Option<State>,
    #[arg(long, value_enum)]
    verdict: Option<Verdict>,
    /// Where the job's bytes stand with reviewers
    #[arg(long, value_enum)]
    review: Option<Review>,
    /// The token that submitted the file
    #[arg(long, value_name = "NAME")]
    submitter: Option<String>,
    /// Any part of the file's name
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    #[arg(long, value_name = "NAME")]
    printer: Option<String>,
    #[arg(long, value_name = "ID")]
    order_id: Option<String>,
    #[arg(long, value_name = "HEX")]
    sha256: Option<String>,
    /// May be repeated
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = label)]
    labels: Vec<(String, String)>,
    /// Submitted at or after this time, such as 2026-03-01T06:00:00Z, or this long ago, such as 8h
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<DateTime<Utc>>,
    /// Submitted before this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<DateTime<Utc>>,
    /// Ended by a failure of the service, and not yet retried
    #[arg(long)]
    dead: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum State {
    Queued = v1::JobState::Queued as isize,
    Running = v1::JobState::Running as isize,
    Finished = v1::JobState::Finished as isize,
    Cancelled = v1::JobState::Cancelled as isize,
}

#[derive(Clone, Copy, ValueEnum)]
enum Verdict {
    Pass = v1::Verdict::Pass as isize,
    Review = v1::Verdict::Review as isize,
    Block = v1::Verdict::Block as isize,
    Error = v1::Verdict::Error as isize,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
enum Review {
    Waiting = v1::ReviewState::Waiting as isize,
    Released = v1::ReviewState::Released as isize,
    Rejected = v1::ReviewState::Rejected as isize,
    PassedLater = v1::ReviewState::PassedLater as isize,
}

impl From<Filter> for v1::JobFilter {
    fn from(filter: Filter) -> Self {
        Self {
            state: filter.state.map_or(0, |state| state as i32),
            verdict: filter.verdict.map_or(0, |verdict| verdict as i32),
            printer: filter.printer.unwrap_or_default(),
            order_id: filter.order_id.unwrap_or_default(),
            sha256: filter.sha256.unwrap_or_default(),
            labels: filter.labels.into_iter().collect(),
            submitted_after: filter.since.map(to_timestamp),
            submitted_before: filter.until.map(to_timestamp),
            dead: filter.dead,
            review: filter.review.map_or(0, |review| review as i32),
            submitter: filter.submitter.unwrap_or_default(),
            file_name_contains: filter.name.unwrap_or_default(),
        }
    }
}

pub fn label(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("expected KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

fn time(text: &str) -> Result<DateTime<Utc>, &'static str> {
    let ago = || {
        Utc::now().checked_sub_signed(chrono::Duration::from_std(humantime::parse_duration(text).ok()?).ok()?)
    };
    text.parse().ok().or_else(ago).ok_or("expected a time such as 2026-03-01T06:00:00Z, or an age such as 8h")
}

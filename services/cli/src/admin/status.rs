//! `layerguard admin status`

use std::io::{self, Write};

use anyhow::Result;
use layerguard_protocol::{from_duration, from_timestamp, v1};
use serde_json::json;

use super::Admin;
use crate::client::answer;
use crate::listing::{Listing, object, time};

pub async fn run(mut admin: Admin, format: Listing) -> Result<()> {
    let status = answer(admin.get_queue_status(v1::GetQueueStatusRequest {}).await)?;
    let mut queue = vec![
        ("queued_jobs", json!(status.queued_jobs)),
        ("running_jobs", json!(status.running_jobs)),
        ("dead_jobs", json!(status.dead_jobs)),
        ("waiting_tasks", json!(status.waiting_tasks)),
        ("leased_tasks", json!(status.leased_tasks)),
        ("oldest_job_age_s", json!(from_duration(status.oldest_job_age).map(|age| age.as_secs()))),
        ("waiting_reviews", json!(status.waiting_reviews)),
        ("lake_files", json!(status.lake_files)),
    ];
    let workers = status.workers.into_iter().map(|worker| {
        vec![
            ("worker", json!(worker.id)),
            ("engine", json!(worker.engine)),
            ("device", json!(worker.device)),
            ("leased_tasks", json!(worker.leased_tasks)),
            ("seen_at", time(from_timestamp(worker.seen_at))),
        ]
    });
    if format == Listing::Jsonl {
        queue.push(("workers", workers.map(object).collect()));
        return Ok(format.print([queue])?);
    }
    format.print([queue])?;
    if workers.len() == 0 {
        return Ok(writeln!(io::stdout(), "\nNo worker has been heard from in the last minute.")?);
    }
    writeln!(io::stdout())?;
    Ok(format.print(workers)?)
}
